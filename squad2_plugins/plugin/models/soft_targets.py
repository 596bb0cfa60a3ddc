"""Log-likelihoods for training with a teacher's soft targets, and with one softmax over several windows."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from squad2_plugins.core.features.batching import plan_batches
from squad2_plugins.core.features.preprocessing import NO_ANSWER, SoftTarget, WindowFeatures
from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.span_scores import SpanScores


def _select_rows(scores: SpanScores, rows: Tensor, is_conditional: Tensor) -> SpanScores:
    """Return the scores at `rows`. Where `is_conditional`, exclude no answer and normalize again."""
    is_excluded = is_conditional.unsqueeze(1) & (torch.arange(scores.start.size(1), device=rows.device) == 0)
    start, end = (
        torch.where(is_conditional.unsqueeze(1), masking.log_softmax(boundary, ~is_excluded), boundary)
        for boundary in (scores.start[rows], scores.end[rows])
    )
    return SpanScores(start, end, scores.lengths, None if scores.spans is None else scores.spans[rows])


def _compute_shared_offset(null_log_likelihoods: Tensor) -> Tensor:
    """Return the term that converts a log probability in the first window to one in a softmax over all windows.

    The argument has shape (num_windows, num_factors). In the shared softmax, no answer has logit 0 and a span has its
    log-odds against its own window's no answer, so the normalizer is 1 + sum_w (1 / p_w(no answer) - 1).
    """
    log_totals = -null_log_likelihoods
    maximum = log_totals.max(dim=0).values.detach()
    total = (log_totals - maximum).exp().sum(dim=0) - (len(log_totals) - 1) * (-maximum).exp()
    return log_totals[0] - maximum - total.log()


def compute_target_log_likelihoods(
    features: Sequence[WindowFeatures],
    score_windows: Callable[[list[WindowFeatures]], SpanScores],
    compute_log_likelihoods: Callable[[SpanScores, Tensor], Tensor],
    max_tokens: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the arguments of a `SpanLoss` with one row per target: log-likelihoods, answerability and weights."""
    windows = list(features)
    targets = [
        (window_index, target)
        for window_index, feature in enumerate(features)
        for target in feature.targets or [SoftTarget(feature.label, 1.0)]
    ]
    target_count = len(targets)
    # The null label of each window in a shared softmax is appended to `targets`, to be scored in the same pass.
    null_indices: dict[int, slice] = {}
    for window_index, feature in enumerate(features):
        if feature.competing_windows:
            group = [window_index, *range(len(windows), len(windows) + len(feature.competing_windows))]
            windows += [feature._replace(window=window) for window in feature.competing_windows]
            null_indices[window_index] = slice(len(targets), len(targets) + len(group))
            targets += [(index, SoftTarget(NO_ANSWER, 0.0)) for index in group]

    parts, order = [], []
    for window_indices in plan_batches(windows, max_tokens):
        scores = score_windows([windows[index] for index in window_indices])
        rows_by_window = {window_index: row for row, window_index in enumerate(window_indices)}
        batch = [
            (index, rows_by_window[window_index], target.is_conditional, target.label)
            for index, (window_index, target) in enumerate(targets)
            if window_index in rows_by_window
        ]
        indices, rows, is_conditional, labels = (
            torch.tensor(column, device=scores.start.device) for column in zip(*batch, strict=True)
        )
        parts.append(compute_log_likelihoods(_select_rows(scores, rows, is_conditional), labels))
        order.append(indices)
    # Shape: (num_targets + num_null_labels, num_factors)
    log_likelihoods = torch.cat(parts)[torch.cat(order).argsort()]
    device = log_likelihoods.device

    offsets = [log_likelihoods.new_zeros(log_likelihoods.size(1))]
    offsets += [_compute_shared_offset(log_likelihoods[indices]) for indices in null_indices.values()]
    offset_rows = {window_index: row for row, window_index in enumerate(null_indices, 1)}
    targets = targets[:target_count]
    target_offset_rows = [0 if target.is_conditional else offset_rows.get(index, 0) for index, target in targets]
    return (
        log_likelihoods[:target_count] + torch.stack(offsets)[target_offset_rows],
        torch.tensor([target.label != NO_ANSWER for _, target in targets], device=device),
        torch.tensor([target.weight for _, target in targets], device=device),
    )
