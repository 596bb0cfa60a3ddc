"""Grouping of window features into batches under a token budget."""

from collections.abc import Iterator, Sequence

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.tokenizer import Tokens

MAX_TOKENS = 16384
CPU_BATCH_TOKENS = 2048
"""Small enough that a batch's tensors fit in one core's cache, and large enough to amortize each LSTM step."""

_MAX_PADDING_TOKENS = 1200
"""Above this much padding, another network call costs less than the padding."""


def group_by_window(features: Sequence[WindowFeatures]) -> dict[Tokens, list[int]]:
    groups: dict[Tokens, list[int]] = {}
    for index, feature in enumerate(features):
        groups.setdefault(feature.window, []).append(index)
    return groups


def plan_batches(features: Sequence[WindowFeatures], max_tokens: int = MAX_TOKENS) -> Iterator[list[int]]:
    """Yield batches of indices into `features`, with similar window lengths and about `max_tokens` padded tokens.

    A window's questions stay in one batch, up to four times `max_tokens`, so that the window is encoded once.
    """
    batch: list[int] = []
    padding_count = padded_length = 0
    max_padding = min(_MAX_PADDING_TOKENS, max_tokens // 8)
    for window, group in sorted(group_by_window(features).items(), key=lambda item: -len(item[0])):
        max_group_size = max(4 * max_tokens // len(window), 1)
        for first in range(0, len(group), max_group_size):
            indices = group[first : first + max_group_size]
            padding_count += (padded_length - len(window)) * len(indices)
            if batch and ((len(batch) + len(indices)) * padded_length > max_tokens or padding_count > max_padding):
                yield batch
                batch = []
            if not batch:
                padding_count, padded_length = 0, len(window)
            batch += indices
    if batch:
        yield batch
