"""Span scores, and the log-likelihoods of gold spans under them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.span_extractor import BoundaryScores

_extract_boundary_scores = BoundaryScores()


class SpanScores(NamedTuple):
    """`core.inference.decoding.Scores`, as tensors."""

    start: Tensor
    end: Tensor
    lengths: Tensor
    spans: Tensor | None = None


def compute_boundary_log_likelihoods(scores: SpanScores, labels: Tensor) -> Tensor:
    """Return the start and end scores at `labels`, with shape (num_questions, 2)."""
    return _extract_boundary_scores(torch.stack([scores.start, scores.end], dim=-1), labels.unsqueeze(1)).squeeze(1)


def compute_joint_log_likelihoods(scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
    """Return the log probability of each label under one softmax over no answer and all spans: (num_questions, 1).

    The softmax covers spans of up to `max_answer_length` tokens, or up to the longest label if that is longer. With
    `scores.spans` it covers the spans scored there, and a longer label is truncated to their width.
    """
    gold_starts, gold_offsets = labels[:, 0], labels[:, 1] - labels[:, 0]
    width = max(max_answer_length, int(gold_offsets.max()) + 1) if scores.spans is None else scores.spans.size(2)
    gold_offsets = gold_offsets.clamp(max=width - 1)
    # The terms that depend on both boundaries.
    joint_scores = scores.lengths[torch.arange(width, device=labels.device).clamp(max=len(scores.lengths) - 1)]
    gold_joint_scores = joint_scores[gold_offsets]
    if scores.spans is not None:
        joint_scores = joint_scores + scores.spans[:, 1:]
        question_indices = torch.arange(len(labels), device=labels.device)
        gold_joint_scores = gold_joint_scores + scores.spans[question_indices, gold_starts, gold_offsets]
    gold_spans = torch.stack([gold_starts, gold_starts + gold_offsets], dim=1)
    gold_scores = compute_boundary_log_likelihoods(scores, gold_spans).sum(-1) + gold_joint_scores * (gold_starts > 0)
    # Shape: (num_questions, passage_length - 1, width)
    end_scores = nn.functional.pad(scores.end[:, 1:], (0, width - 1), value=masking.MASK_VALUE).unfold(1, width, 1)
    scores_by_start = scores.start[:, 1:] + (end_scores + joint_scores).logsumexp(dim=-1)
    null_scores = scores.start[:, :1] + scores.end[:, :1]
    return (gold_scores - torch.cat([null_scores, scores_by_start], dim=1).logsumexp(dim=-1)).unsqueeze(1)
