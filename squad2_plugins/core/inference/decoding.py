"""Decoding of the network's scores into each window's best spans."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.literals import expand_to_literals
from squad2_plugins.core.text.token_features import STOP, hash_word
from squad2_plugins.core.text.tokenizer import Tokens

_LIMIT_MARGIN = 1
"""A span that is within this many tokens of the length limit counts as having reached it."""

_MAX_EXTENSION_FACTOR = 4
"""A sentence of over this many times the limit is probably a list or a table, and is not returned whole."""

_MAX_DUPLICATE_SPANS = 100
"""Bounds the search for distinct candidates in a window where many spans widen to the same one."""

_CONDITION_KEYS = frozenset(map(hash_word, ("if", "when", "whenever", "provided")))
_EXCEPTION_KEYS = frozenset(map(hash_word, ("unless", "except")))


class Scores(NamedTuple):
    """In log space, span (i, j) scores `start[i] + end[j] + lengths[j - i]` and no answer `start[0] + end[0]`.

    The last element of `lengths` applies to all longer spans. The field names are the ONNX output names.
    """

    start: np.ndarray
    end: np.ndarray
    lengths: np.ndarray
    spans: np.ndarray | None = None
    """Optional, of shape (num_questions, passage_length, width): `spans[q, i, j - i]` is added to the score of span
    (i, j), and spans of more than `width` tokens are impossible."""


class ScoredSpan(NamedTuple):
    """A candidate and its evidence, which is relative to its own window and so comparable across documents."""

    log_probability: float
    span_log_odds: float
    """The log-odds of this span against no answer."""
    answerable_log_odds: float
    """The log-odds of any span against no answer."""
    start: int
    end: int

    def with_penalty(self, penalty: float) -> ScoredSpan:
        """Return the span with the log-odds of all spans against no answer lowered by `penalty`."""
        answerable_log_odds = self.answerable_log_odds - penalty
        span_log_odds = self.span_log_odds - penalty
        log_probability = span_log_odds - float(np.logaddexp(answerable_log_odds, 0))
        return ScoredSpan(log_probability, span_log_odds, answerable_log_odds, self.start, self.end)


def decode_spans(
    features: Sequence[WindowFeatures], scores: Scores, max_answer_length: int, top_k: int, extend_spans: bool = False
) -> list[list[ScoredSpan]]:
    """Return each window's best distinct spans, best first.

    Spans are scored up to `max_answer_length` tokens. With `extend_spans`, one that this limit truncated is then
    completed, as is a condition that lacks its exception. Every span is widened to whole literals, such as numbers and
    addresses. None of this changes its scores.
    """
    band = _compute_span_band(features, scores, max_answer_length)
    _, width, passage_length = band.shape
    band = band.reshape(len(features), -1)
    max_scores = band.max(axis=1)
    band -= max_scores[:, None]
    # Scores are now relative to the best span's. The lower bound keeps `exp` from producing subnormal numbers.
    span_totals = np.log(np.exp(np.maximum(band, -60.0)).sum(axis=1))
    null_scores = scores.start[:, 0] + scores.end[:, 0] - max_scores
    totals = zip(
        span_totals.tolist(), null_scores.tolist(), np.logaddexp(span_totals, null_scores).tolist(), strict=True
    )

    may_truncate = extend_spans and scores.spans is None and passage_length > width
    long_span_scores = (_bound_long_span_scores(scores, width) - max_scores).tolist() if may_truncate else []

    results = []
    for index, (span_total, null_score, normalizer) in enumerate(totals):
        window, span_scores = features[index].window, band[index]
        spans: dict[tuple[int, int], ScoredSpan] = {}
        for _ in range(top_k + _MAX_DUPLICATE_SPANS):
            best = int(span_scores.argmax())
            score = span_scores.item(best)
            if not score > -np.inf:
                break
            span_scores[best] = -np.inf
            extra_length, first = divmod(best, passage_length)
            last = first + extra_length
            if may_truncate and (extra_length + 1 >= width - _LIMIT_MARGIN or long_span_scores[index] >= score):
                first, last = _extend_span(scores, index, window, first, last, width)
            if extend_spans and window.words["key"].item(first) in _CONDITION_KEYS:
                last = _include_exception(window, first, last, _MAX_EXTENSION_FACTOR * max_answer_length)
            offsets = expand_to_literals(window.text, window.starts.item(first), window.ends.item(last))
            spans.setdefault(
                offsets, ScoredSpan(score - normalizer, score - null_score, span_total - null_score, *offsets)
            )
            if len(spans) == top_k:
                break
        results.append(list(spans.values()))
    return results


def _compute_span_band(features: Sequence[WindowFeatures], scores: Scores, max_answer_length: int) -> np.ndarray:
    """Return scores of shape (num_questions, width, passage_length); [q, k, i] is for the tokens i to i + k."""
    passage_length = scores.start.shape[1] - 1
    width = min(max_answer_length, passage_length, passage_length if scores.spans is None else scores.spans.shape[2])
    window_lengths = np.array([len(feature.window) for feature in features])
    end = np.full((len(features), passage_length + width - 1), -np.inf, dtype=np.float32)
    np.copyto(end[:, :passage_length], scores.end[:, 1:], where=np.arange(passage_length) < window_lengths[:, None])
    band = np.add(sliding_window_view(end, passage_length, axis=1), scores.start[:, None, 1:], order="C")
    band += scores.lengths[np.arange(width).clip(max=len(scores.lengths) - 1), None]
    if scores.spans is not None:
        band += scores.spans[:, 1:, :width].transpose(0, 2, 1)
    return band


def _bound_long_span_scores(scores: Scores, width: int) -> np.ndarray:
    """Return, for each window, an upper bound on the scores of its spans of more than `width` tokens."""
    best_starts = np.maximum.accumulate(scores.start[:, 1:-width], axis=1)
    length_score = scores.lengths[min(width, len(scores.lengths) - 1) :].max()
    return (best_starts + scores.end[:, 1 + width :]).max(axis=1) + length_score


def _get_sentence_bounds(window: Tokens, first: int, last: int) -> tuple[int, int]:
    """Return the token range of the sentences that contain the tokens `first` to `last`, without the final stop."""
    low, stop = window.get_sentence_range(first, last + 1)
    return low, stop - (window.words["shape"].item(stop - 1) == STOP)


def _extend_span(scores: Scores, index: int, window: Tokens, first: int, last: int, width: int) -> tuple[int, int]:
    """Complete the span `first` to `last` within its sentence, if the length limit `width` truncated it.

    That is so if the span reaches the limit, or if a span that contains it and exceeds the limit scores higher.
    """
    low, high = _get_sentence_bounds(window, first, last)
    if high - low <= width or last >= high:
        return first, last
    start, end = scores.start[index, 1:], scores.end[index, 1:]
    new_first, new_last = low + int(start[low : first + 1].argmax()), last + int(end[last:high].argmax())

    def score_span(first: int, last: int) -> float:
        return start[first] + end[last] + scores.lengths[min(last - first, len(scores.lengths) - 1)]

    reaches_limit = last - first + 1 >= width - _LIMIT_MARGIN and high - new_first > width
    if not (
        reaches_limit or (new_last - new_first >= width and score_span(new_first, new_last) >= score_span(first, last))
    ):
        return first, last
    # End scores are unreliable at lengths that the model rarely trained on, so the sentence's end is preferred.
    return new_first, high - 1 if high - new_first <= _MAX_EXTENSION_FACTOR * width else new_last


def _include_exception(window: Tokens, first: int, last: int, max_length: int) -> int:
    """Return the last token of the condition `first` to `last`: its sentence's last, if an exception follows it."""
    low, high = _get_sentence_bounds(window, first, last)
    # After a leading condition comes the main clause, which any exception belongs to.
    has_exception = first > low and not _EXCEPTION_KEYS.isdisjoint(window.words["key"][last + 1 : high].tolist())
    return high - 1 if has_exception and high - first <= max_length else last


def merge_window_spans(window_spans: Iterable[list[ScoredSpan]], top_k: int) -> list[ScoredSpan]:
    """Return the best distinct spans of one question's windows."""
    distinct: dict[tuple[int, int], ScoredSpan] = {}
    for span in sorted(chain.from_iterable(window_spans), key=lambda span: -span.log_probability):
        distinct.setdefault((span.start, span.end), span)
    return list(distinct.values())[:top_k]
