"""Comparison of spans across the windows of a long document, and selection of further windows to read."""

from collections.abc import Sequence

import numpy as np

from squad2_plugins.core.features.preprocessing import NO_LABEL, Example, WindowFeatures
from squad2_plugins.core.inference.decoding import ScoredSpan

RETRIEVAL_WEIGHT = 0.7
"""A span's log probability falls by this much for each point that its window's BM25 score is below the highest."""

_SECOND_PASS_RETRIEVAL_WEIGHT = 0.3
"""Lower than `RETRIEVAL_WEIGHT`, because the best lexical matches are by then known to contain no likely answer."""

_SECOND_PASS_PENALTY = 1.5
"""Subtracted from the log-odds of answering in the second pass, so that reading more gives no more false answers."""

_MIN_LIKELY_EVIDENCE = 0.5
"""For the sum of a span's two log-odds. The shipped model abstains slightly below it."""

_SECOND_PASS_SIZE = 2
"""The number of windows that the second pass considers, as a multiple of `WindowConfig.most`."""


class WindowRanking:
    """One question's retrieval scores over a document that has several windows."""

    def __init__(self, example: Example) -> None:
        self._example = example
        scores = example.document.index.score(example.features[0].question, expand=False)
        self._score_gaps = scores.max() - scores

    def adjust_spans(
        self, features: Sequence[WindowFeatures], window_spans: Sequence[list[ScoredSpan]], second_pass: bool = False
    ) -> list[list[ScoredSpan]]:
        """Return `window_spans` with each window's retrieval score applied as a prior."""
        weight = _SECOND_PASS_RETRIEVAL_WEIGHT if second_pass else RETRIEVAL_WEIGHT
        adjusted = []
        for window_features, spans in zip(features, window_spans, strict=True):
            gap = self._score_gaps.item(self._example.document.window_indices[window_features.window])
            if second_pass:
                spans = [span.with_penalty(_SECOND_PASS_PENALTY) for span in spans]
            adjusted.append([span._replace(log_probability=span.log_probability - weight * gap) for span in spans])
        return adjusted

    def select_second_pass(self, spans: Sequence[ScoredSpan]) -> list[WindowFeatures]:
        """Return the unread windows closest in meaning to the question, unless the best of `spans` is likely.

        The condition does not use the threshold, so the candidates are the same at every threshold.
        """
        document, first_pass = self._example.document, self._example.features
        max_windows = document.window_config.most
        has_likely_answer = spans and spans[0].span_log_odds + spans[0].answerable_log_odds >= _MIN_LIKELY_EVIDENCE
        if max_windows is None or len(first_pass) == len(document.windows) or has_likely_answer:
            return []
        scores = document.index.score(first_pass[0].question)
        read_windows = {window_features.window for window_features in first_pass}
        ranking = np.argsort(-scores, kind="stable")[: _SECOND_PASS_SIZE * max_windows]
        return [
            first_pass[0]._replace(window=document.windows[index], label=NO_LABEL)
            for index in ranking
            if document.windows[index] not in read_windows
        ]
