"""The JSON data of the page's question browser."""

from functools import cache
from typing import Any

from squad2_plugins.analysis.comparison import Comparison
from squad2_plugins.analysis.predictions import Prediction
from squad2_plugins.analysis.systems import Outcome, SystemResult, get_gold_texts
from squad2_plugins.core.formats.alignment import Aligner, CharacterSpan
from squad2_plugins.core.records import Record


def build_browser_data(comparison: Comparison) -> dict[str, Any]:
    """Return the data that `browser.js` unpacks. To keep the page small, rows are lists and passages are deduplicated.

    Spans are in code points.
    """
    dataset = comparison.dataset
    passage_indices = {context: index for index, context in enumerate(dataset.passage_lengths)}
    outcome_indices = {outcome: index for index, outcome in enumerate(Outcome)}
    get_aligner = cache(Aligner)

    def serialize_answers(system: SystemResult) -> list[list[Any]]:
        rows = zip(dataset.records, system.predictions, system.answer_metrics, system.outcomes, strict=True)
        return [
            [
                outcome_indices[outcome],
                round(100 * metrics.f1),
                *_serialize_prediction(prediction, record, get_aligner(record.context)),
            ]
            for record, prediction, metrics, outcome in rows
        ]

    return {
        "passages": list(passage_indices),
        "questions": [
            [str(record.id), record.question, question_type, passage_indices[record.context], *_serialize_golds(record)]
            for record, question_type in zip(dataset.records, dataset.question_types, strict=True)
        ],
        "outcomes": [{"key": outcome.key, "label": outcome.value, "isError": outcome.is_error} for outcome in Outcome],
        "systems": [
            {"name": name, "answers": serialize_answers(system)} for name, system in comparison.systems.items()
        ],
    }


def _get_gold_spans(record: Record) -> list[CharacterSpan]:
    return list(dict.fromkeys(gold.span for gold in record.golds or () if gold.span))


def _serialize_golds(record: Record) -> tuple[list[str] | None, list[CharacterSpan]]:
    return None if record.golds is None else list(dict.fromkeys(get_gold_texts(record))), _get_gold_spans(record)


def _serialize_prediction(prediction: Prediction | None, record: Record, aligner: Aligner) -> list[Any]:
    """Return the text, span and score. Without `prediction.start`, the span is the occurrence nearest the gold span."""
    if prediction is None:
        return [None, None, None]
    start_hint = prediction.start
    if start_hint is None:
        start_hint = next((start for start, _ in _get_gold_spans(record)), None)
    score = None if prediction.score is None else round(prediction.score, 2)
    return [prediction.answer, aligner.locate_answer(prediction.answer, start_hint), score]
