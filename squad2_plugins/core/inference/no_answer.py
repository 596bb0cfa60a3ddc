"""The decision between answering and abstaining, and the confidence in it."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.inference.answer import Answer, Candidate
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.scripts import is_non_latin, is_non_latin_question

Weights = tuple[float, float, float]


def get_null_features(span: ScoredSpan) -> Weights:
    return span.span_log_odds, span.answerable_log_odds, 1.0


def get_span_features(span: ScoredSpan) -> Weights:
    """Return the features of beta calibration: log p and -log(1 - p)."""
    return span.log_probability, -math.log(max(-math.expm1(span.log_probability), 1e-6)), 1.0


def apply_sigmoid(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(min(-log_odds, 700.0)))


def _compute_logistic(weights: Weights, features: Weights) -> float:
    return apply_sigmoid(weights[0] * features[0] + weights[1] * features[1] + weights[2] * features[2])


def _get_decline_reason(record: Record) -> str | None:
    subject = "question" if is_non_latin_question(record.question) else "text" if is_non_latin(record.context) else None
    return subject and f"The {subject} is not in Latin script, and the reader supports English only."


@dataclass(frozen=True, kw_only=True)
class NoAnswerCalibration:
    """Three logistic regressions on the best span's evidence, and a threshold.

    The defaults give the published rule (abstain when no answer outscores the best span) and the raw probabilities.
    The field names are keys of `reader.json`, and their order is the layout of the model's `stored_decision`.
    """

    threshold: float = 0.5
    no_answer_weights: Weights = (-1.0, 0.0, 0.0)
    null_score_weights: Weights = (0.0, -1.0, 0.0)
    span_score_weights: Weights = (1.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        if not isinstance(self.threshold, int | float) or not 0 <= self.threshold <= 1:
            raise InputError(f"no_answer_threshold must be a number from 0 to 1, got {self.threshold!r}")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> NoAnswerCalibration:
        weights = {name: tuple(value) for name, value in fields.items() if name != "threshold"}
        return cls(threshold=fields["threshold"], **weights)

    def compute_no_answer_probability(self, best: ScoredSpan | None) -> float:
        return 1.0 if best is None else _compute_logistic(self.no_answer_weights, get_null_features(best))

    def should_abstain(self, best: ScoredSpan | None) -> bool:
        return best is None or self.compute_no_answer_probability(best) > self.threshold

    def compute_score(self, best: ScoredSpan | None) -> float:
        """Return the probability that the result for a question with this best span, or its abstention, is correct."""
        if best is None:
            return 1.0
        if self.should_abstain(best):
            return _compute_logistic(self.null_score_weights, get_null_features(best))
        return self.compute_span_score(best)

    def compute_span_score(self, span: ScoredSpan) -> float:
        return _compute_logistic(self.span_score_weights, get_span_features(span))

    def build_answer(self, record: Record, spans: list[ScoredSpan]) -> Answer:
        if not spans:
            return Answer(record.id, "", None, None, 1.0, 1.0, (), _get_decline_reason(record))
        candidates = tuple(
            Candidate(record.context[span.start : span.end], span.start, span.end, self.compute_span_score(span))
            for span in spans
        )
        best = spans[0]
        text, start, end = (
            ("", None, None) if self.should_abstain(best) else (candidates[0].answer, best.start, best.end)
        )
        no_answer_probability = self.compute_no_answer_probability(best)
        return Answer(record.id, text, start, end, self.compute_score(best), no_answer_probability, candidates)
