"""A teacher's answers, and their conversion to soft targets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import (
    NO_ANSWER,
    NO_LABEL,
    Example,
    SoftTarget,
    WindowFeatures,
    get_gold_spans,
    get_window_label,
    select_training_windows,
)
from squad2_plugins.core.formats.files import open_bytes
from squad2_plugins.core.formats.json_rows import read_jsonl_rows
from squad2_plugins.core.formats.shapes import add_error_location
from squad2_plugins.core.formatting import format_path, format_value
from squad2_plugins.core.records import GoldAnswer, Record

_MIN_TARGET_WEIGHT = 0.005
"""A target costs one row of the loss whatever its weight, so lighter ones are dropped."""

_MIN_PSEUDO_LABEL_PROBABILITY = 0.6
"""Augmentation uses an unlabelled question if the teacher gives its best span at least this probability."""


class TeacherLabel(NamedTuple):
    span_probabilities: dict[tuple[int, int], float]
    """For each candidate's character span, its probability given that there is an answer."""
    no_answer_probability: float


def _parse_label(line: object, record: Record) -> TeacherLabel:
    match line:
        case {"candidates": list(candidates), "no_answer_probability": int() | float() as probability} if (
            0 <= probability <= 1
        ):
            pass
        case _:
            raise InputError(f'expected "candidates" and "no_answer_probability" (0 to 1), got {format_value(line)}')
    scores: dict[tuple[int, int], float] = {}
    for candidate in candidates:
        match candidate:
            case {"answer": str(text), "start": int(start), "end": int(end), "score": int() | float() as score} if (
                0 <= score <= 1 and start >= 0 and record.context[start:end] == text
            ):
                scores[start, end] = score
            case _:
                raise InputError(
                    f"expected a span of the question's context with a score from 0 to 1, got {format_value(candidate)}"
                    "; if the question file has changed, label it again"
                )
    total = sum(scores.values())
    return TeacherLabel({span: score / total for span, score in scores.items() if score}, probability)


def read_teacher_labels(path: str, records: Sequence[Record]) -> dict[str | int, TeacherLabel]:
    """Read the lines of `squad2 answer` that belong to `records`, by id. Omit those without a candidate."""
    records_by_id = {record.id: record for record in records}
    labels: dict[str | int, TeacherLabel] = {}
    has_lines = False
    try:
        if len(records_by_id) < len(records):
            raise InputError("a teacher needs unique question ids, and the question file repeats some")
        with open_bytes(Path(path)) as stream:
            for location, line in read_jsonl_rows(stream):
                has_lines = True
                try:
                    match line:
                        case InputError():
                            raise line
                        case {"id": str() | int() as id}:
                            if id in records_by_id:
                                labels[id] = _parse_label(line, records_by_id[id])
                        case _:
                            raise InputError(f'expected a line of `squad2 answer` with "id", got {format_value(line)}')
                except InputError as error:
                    raise add_error_location(location, error) from None
        if has_lines and not labels:
            raise InputError("no id matches a question; expected the output of `squad2 answer` for the source's path")
    except InputError as error:
        raise add_error_location(f"teacher_path {format_path(Path(path))}", error) from None
    return {id: label for id, label in labels.items() if label.span_probabilities}


def _build_targets(
    feature: WindowFeatures, label: TeacherLabel, teacher_weight: float, null_weight: float, conditional_weight: float
) -> tuple[SoftTarget, ...]:
    """Mix the window's label with the teacher's distribution. The label also receives the spans outside the window."""
    weights = {(feature.label, False): 1 - teacher_weight}

    def add_weight(target_label: tuple[int, int], is_conditional: bool, weight: float) -> None:
        key = target_label, is_conditional and target_label != NO_ANSWER
        weights[key] = weights.get(key, 0.0) + teacher_weight * weight

    add_weight(NO_ANSWER, False, null_weight)
    for span, probability in label.span_probabilities.items():
        span_label = get_window_label(feature.window, [span])
        span_label = feature.label if span_label in (NO_ANSWER, NO_LABEL) else span_label
        add_weight(span_label, False, probability * (1 - null_weight - conditional_weight))
        add_weight(span_label, True, probability * conditional_weight)
    weights = {key: weight for key, weight in weights.items() if weight >= _MIN_TARGET_WEIGHT}
    total = sum(weights.values())
    return tuple(SoftTarget(target, weight / total, conditional) for (target, conditional), weight in weights.items())


def select_distillation_windows(
    example: Example, label: TeacherLabel, teacher_weight: float, trust_abstentions: bool
) -> list[tuple[Example, WindowFeatures]]:
    """Return the training windows of `example` with soft targets. Without a gold span, the teacher's best replaces it.

    Without `trust_abstentions`, a gold label decides whether there is an answer. For an unlabelled question, the
    teacher's no-answer probability then goes to conditional targets, which teach the span and not the decision.
    """
    record = example.record
    null_weight = label.no_answer_probability if trust_abstentions else 0.0
    conditional_weight = 0.0
    labelled_example = example
    if record.golds == ():
        teacher_weight *= trust_abstentions
    elif not get_gold_spans(record, example.document):
        teacher_weight = 1.0
        if record.golds is None and not trust_abstentions:
            conditional_weight = label.no_answer_probability
        (start, end), probability = max(label.span_probabilities.items(), key=lambda item: item[1])
        record = replace(record, golds=(GoldAnswer(record.context[start:end], (start, end)),))
        if not (spans := get_gold_spans(record, example.document)):
            return []
        features = [feature._replace(label=get_window_label(feature.window, spans)) for feature in example.features]
        labelled_example = Example(record, example.document, features)
        is_confident = probability * (1 - label.no_answer_probability) >= _MIN_PSEUDO_LABEL_PROBABILITY
        example = labelled_example if is_confident else replace(example, record=replace(record, golds=None))
    features = select_training_windows(labelled_example)
    if teacher_weight:
        weights = teacher_weight, null_weight, conditional_weight
        features = [feature._replace(targets=_build_targets(feature, label, *weights)) for feature in features]
    return [(example, feature) for feature in features]
