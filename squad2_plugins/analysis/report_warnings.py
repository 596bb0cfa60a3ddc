"""Warnings about inputs that affect the validity of the scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from squad2_plugins.analysis.bootstrap import MIN_PASSAGES
from squad2_plugins.analysis.comparison import Comparison
from squad2_plugins.analysis.systems import SystemResult
from squad2_plugins.core.formatting import format_count
from squad2_plugins.core.records import Record

_MIN_RELIABLE_PASSAGES = 50


class ReportWarning(NamedTuple):
    text: str
    ids: list[str]


def collect_warnings(comparison: Comparison) -> list[ReportWarning]:
    warnings = []
    if ids := comparison.dataset.duplicate_ids:
        text = f"{format_count(len(ids), 'id')} shared by several questions; every question is counted."
        warnings.append(ReportWarning(text, ids))
    for name, system in comparison.systems.items():
        system_warnings = _iter_system_warnings(comparison.dataset.records, system)
        warnings += [ReportWarning(f"{name}: {text}", ids) for text, ids in system_warnings]
    num_passages = len(comparison.dataset.passage_lengths)
    if comparison.systems and num_passages < MIN_PASSAGES:
        text = f"No intervals: they need at least {MIN_PASSAGES} passages, and this set has {num_passages}."
        warnings.append(ReportWarning(text, []))
    elif comparison.systems and num_passages < _MIN_RELIABLE_PASSAGES:
        warnings.append(ReportWarning(f"With only {num_passages} passages, the intervals tend to be too narrow.", []))
    return warnings


def _iter_system_warnings(records: Sequence[Record], system: SystemResult) -> Iterator[tuple[str, list[str]]]:
    if system.is_matched_by_order:
        yield "the predictions have no ids, so they were matched to the questions in order.", []
    if ids := system.missing_ids:
        yield f"{format_count(len(ids), 'question')} missing from the predictions, scored as wrong.", ids
    if ids := system.extra_ids:
        yield f"{format_count(len(ids), 'extra prediction')} with an unknown or repeated id, not scored.", ids
    pairs = [(record, prediction) for record, prediction in zip(records, system.predictions, strict=True) if prediction]
    # An offset that does not match the passage suggests that the predictions were made for another file.
    if ids := [
        str(record.id)
        for record, prediction in pairs
        if prediction.start is not None and not record.context.startswith(prediction.answer, prediction.start)
    ]:
        yield f"{format_count(len(ids), 'answer')} not at the given offset in the passage, scored as text.", ids
    for key in ("score", "no_answer_probability"):
        ids = [str(record.id) for record, prediction in pairs if getattr(prediction, key) is None]
        if 0 < len(ids) < len(pairs):
            yield f'{format_count(len(ids), "prediction")} without "{key}", so its plots are omitted.', ids
