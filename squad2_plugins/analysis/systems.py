"""Matching of one system's predictions to the questions, and their evaluation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from squad2_plugins.analysis.predictions import Prediction
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.metrics import AnswerMetrics, compute_answer_metrics
from squad2_plugins.core.formatting import format_count
from squad2_plugins.core.records import Record


class Outcome(Enum):
    """The mutually exclusive categories of a system's result on a question. The lower-cased names are JSON keys."""

    RIGHT_ANSWER = "Right answer"
    RIGHT_ABSTENTION = "Right abstention"
    PARTIAL_SPAN = "Partly right span"
    WRONG_SPAN = "Wrong span"
    FALSE_ABSTENTION = "False abstention"
    FALSE_ANSWER = "False answer"
    MISSING = "Missing"

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def is_error(self) -> bool:
        return self not in (Outcome.RIGHT_ANSWER, Outcome.RIGHT_ABSTENTION)


@dataclass(frozen=True)
class SystemResult:
    """`predictions`, `answer_metrics` and `outcomes` have one entry per question, in question order."""

    name: str
    predictions: list[Prediction | None]
    answer_metrics: list[AnswerMetrics]
    outcomes: list[Outcome]
    missing_ids: list[str]
    """The ids of the questions without a prediction. They score 0."""
    extra_ids: list[str]
    """The ids of the predictions that match no question."""
    is_matched_by_order: bool


def get_gold_texts(record: Record) -> list[str]:
    return [gold.text for gold in record.golds or ()]


def evaluate_system(name: str, records: Sequence[Record], predictions: Sequence[Prediction]) -> SystemResult:
    is_matched_by_order = all(prediction.id is None for prediction in predictions)
    if is_matched_by_order and len(predictions) != len(records):
        raise InputError(
            f"{name}: got {format_count(len(predictions), 'prediction')} without ids for "
            f'{format_count(len(records), "question")}; add an "id" to each, or give one per question, in order'
        )
    matched, extra_ids = (list(predictions), []) if is_matched_by_order else _match_by_id(records, predictions)
    if not any(matched):
        raise InputError(
            f"{name}: no prediction id (such as {predictions[0].id!r}) matches a question id "
            f"(such as {records[0].id!r}); specify the question file that these predictions were made for"
        )
    pairs = list(zip(records, matched, strict=True))
    answer_metrics = [_score_prediction(record, prediction) for record, prediction in pairs]
    return SystemResult(
        name=name,
        predictions=list(matched),
        answer_metrics=answer_metrics,
        outcomes=[
            _classify_outcome(metrics) if prediction else Outcome.MISSING
            for metrics, prediction in zip(answer_metrics, matched, strict=True)
        ],
        missing_ids=[str(record.id) for record, prediction in pairs if not prediction],
        extra_ids=extra_ids,
        is_matched_by_order=is_matched_by_order,
    )


def _match_by_id(
    records: Sequence[Record], predictions: Sequence[Prediction]
) -> tuple[list[Prediction | None], list[str]]:
    """Return each record's prediction, and the ids of the unmatched predictions. Ids are compared as strings.

    Records with the same id are assigned its predictions in order or, if it has only one, all share it.
    """
    predictions_by_id: defaultdict[str, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        predictions_by_id["(no id)" if prediction.id is None else str(prediction.id)].append(prediction)
    record_counts: Counter[str] = Counter()
    matched: list[Prediction | None] = []
    for record in records:
        key = str(record.id)
        candidates = predictions_by_id.get(key, [])
        index = 0 if len(candidates) == 1 else record_counts[key]
        matched.append(candidates[index] if index < len(candidates) else None)
        record_counts[key] += 1
    return matched, [key for key, candidates in predictions_by_id.items() for _ in candidates[record_counts[key] :]]


def _score_prediction(record: Record, prediction: Prediction | None) -> AnswerMetrics:
    if prediction is None:
        # Incorrect on every metric. Scored as an abstention, it would reward a truncated predictions file.
        return AnswerMetrics(exact=0.0, f1=0.0, answerable=bool(record.golds), answered=not record.golds)
    return compute_answer_metrics(prediction.answer, get_gold_texts(record))


def _classify_outcome(metrics: AnswerMetrics) -> Outcome:
    if metrics.exact:
        return Outcome.RIGHT_ANSWER if metrics.answerable else Outcome.RIGHT_ABSTENTION
    if not metrics.answerable:
        return Outcome.FALSE_ANSWER
    if not metrics.answered:
        return Outcome.FALSE_ABSTENTION
    return Outcome.PARTIAL_SPAN if metrics.f1 else Outcome.WRONG_SPAN
