"""The second stage: a verifier reads the first model's best sentences, for the questions that it is unsure about.

The gates and the fusion use both models' raw probabilities, so recalibrating either model changes neither.
benchmarks/fit_verifier.py fits the constants.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from squad2_plugins.core.features.preprocessing import NO_LABEL, Example
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import BatchMapFunction, InferenceConfig, ScoreFunction
from squad2_plugins.core.inference.sentence_excerpts import TokenRange, build_excerpt, select_excerpt_ranges
from squad2_plugins.core.text.tokenizer import Tokens

CANDIDATE_COUNT = 16
"""The number of spans that each stage contributes."""

TWO_STAGE_CALIBRATION = NoAnswerCalibration(
    no_answer_weights=(-0.17, -0.85, 0.09),
    null_score_weights=(0.13, -1.14, 0.07),
    span_score_weights=(1.28, 0.5, 1.19),
)
"""The calibration of a model that `squad2 calibrate --verifier` has not fitted."""

# The first model's answer is accepted above both of these, and its abstention below the third.
_ACCEPT_EXPECTED_OVERLAP = 0.7
_ACCEPT_LOG_ODDS = 1.5
_REJECT_LOG_ODDS = -2.0

_ANSWERABLE_WEIGHTS = (0.71, 0.36, -0.08)
"""For the verifier's compressed log-odds of any answer, the first model's log-odds, and a constant."""
_SPAN_WEIGHTS = (0.65, 0.6)
"""For a span's log probability under the verifier and under the first model, given that there is an answer."""
_MIN_PRIOR = 0.01
"""Added to the first model's span probabilities, so that it cannot veto a span."""


def compute_expected_overlap(spans: Sequence[ScoredSpan]) -> float:
    """Return the character-level F1 that the best of `spans` has in expectation, if their probabilities are right.

    Unlike the best span's probability, it stays high when the candidates differ only by an article or a modifier.
    """
    best = spans[0]
    return sum(
        math.exp(span.log_probability)
        * max(2 * (min(span.end, best.end) - max(span.start, best.start)), 0)
        / (span.end - span.start + best.end - best.start)
        for span in spans[:CANDIDATE_COUNT]
    )


def needs_verification(spans: Sequence[ScoredSpan], calibration: NoAnswerCalibration) -> bool:
    if not spans:
        return False
    log_odds = spans[0].answerable_log_odds
    if log_odds < _REJECT_LOG_ODDS:
        # A threshold near 1 returns even this span, so it should be the verifier's.
        return not calibration.should_abstain(spans[0])
    return log_odds < _ACCEPT_LOG_ODDS or compute_expected_overlap(spans) < _ACCEPT_EXPECTED_OVERLAP


def fuse_spans(
    proposed: Sequence[ScoredSpan], verified: Sequence[ScoredSpan], use_verifier_null: bool = True
) -> list[ScoredSpan]:
    """Combine both models' spans, each sorted best first, to one distribution over spans and no answer."""
    log_odds = proposed[0].answerable_log_odds
    log_answerable = -float(np.logaddexp(0, -log_odds))
    priors = {(span.start, span.end): math.exp(min(span.log_probability - log_answerable, 0)) for span in proposed}
    verifier_scores = {(span.start, span.end): span.span_log_odds - span.answerable_log_odds for span in verified}
    # Spans that were only requested for a large top_k come last, and change no other span's score.
    core_offsets = dict.fromkeys([*verifier_scores, *list(priors)[:CANDIDATE_COUNT]])
    extra_offsets = [offsets for offsets in priors if offsets not in core_offsets]
    for span in proposed[CANDIDATE_COUNT:]:
        priors[span.start, span.end] = 0.0
    lowest_score = min(*verifier_scores.values(), math.log(_MIN_PRIOR))
    all_offsets = [*core_offsets, *extra_offsets]
    features = [
        (verifier_scores.get(offsets, lowest_score), math.log(priors.get(offsets, 0.0) + _MIN_PRIOR))
        for offsets in all_offsets
    ]
    scores = np.dot(features, _SPAN_WEIGHTS)
    scores -= np.logaddexp.reduce(scores[: len(core_offsets)])

    if use_verifier_null:
        # Checkpoints differ severalfold in the scale of their logits, which the compression evens out.
        compressed = math.asinh(verified[0].answerable_log_odds / 2)
        log_odds = float(np.dot((compressed, log_odds, 1.0), _ANSWERABLE_WEIGHTS))
    log_answerable = -float(np.logaddexp(0, -log_odds))
    spans = [
        ScoredSpan(score + log_answerable, score + log_odds, log_odds, *offsets)
        for score, offsets in zip(scores.tolist(), all_offsets, strict=True)
    ]
    return sorted(spans, key=lambda span: -span.log_probability)


def _crosses_gap(span: ScoredSpan, tokens: Tokens, ranges: Sequence[TokenRange]) -> bool:
    return any(
        span.start < tokens.ends[stop - 1] and span.end > tokens.starts[first]
        for (_, stop), (first, _) in pairwise(ranges)
    )


@dataclass(frozen=True)
class Verifier:
    """The second model. If it cannot abstain, it only chooses the span, and the first model decides."""

    score_function: ScoreFunction
    config: InferenceConfig
    can_abstain: bool = True

    def verify_spans(
        self,
        examples: Sequence[Example],
        example_spans: Sequence[list[ScoredSpan]],
        calibration: NoAnswerCalibration,
        map_batches: BatchMapFunction = map,
    ) -> list[list[ScoredSpan]]:
        """Return `example_spans`, with those of each uncertain example replaced by both models' fused spans."""
        ranges_by_index, features = {}, []
        for index, (example, spans) in enumerate(zip(examples, example_spans, strict=True)):
            if needs_verification(spans, calibration):
                tokens, first_window = example.document.tokens, example.features[0]
                ranges = select_excerpt_ranges(tokens, first_window.question, spans[:CANDIDATE_COUNT])
                ranges_by_index[index] = ranges
                features.append(first_window._replace(window=build_excerpt(tokens, ranges), label=NO_LABEL))

        config = replace(self.config, top_k=CANDIDATE_COUNT)
        excerpt_spans = config.find_window_spans(features, self.score_function, map_batches)
        results = list(example_spans)
        for (index, ranges), spans in zip(ranges_by_index.items(), excerpt_spans, strict=True):
            if verified := [span for span in spans if not _crosses_gap(span, examples[index].document.tokens, ranges)]:
                results[index] = fuse_spans(results[index], verified, self.can_abstain)
        return results
