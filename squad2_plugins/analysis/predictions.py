"""Reading of a system's predictions from JSON Lines or from the official `{id: text}` format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import Fields
from squad2_plugins.core.formats.files import read_bytes
from squad2_plugins.core.formats.json_rows import read_json_rows
from squad2_plugins.core.formats.shapes import add_error_location, read_id
from squad2_plugins.core.formatting import format_value

# The answer's key in the output of this package, allennlp-models and Hugging Face.
_ANSWER_KEYS = ("answer", "best_span_str", "prediction_text")
_EXPECTED_FORMAT = 'one {"id": ..., "answer": ...} per line, or one object {id: answer}'


@dataclass(frozen=True, slots=True)
class Prediction:
    id: str | int | None
    answer: str
    """Empty when the system abstains."""
    start: int | None = None
    score: float | None = None
    """The probability that `answer`, including an empty one, is an exact match."""
    no_answer_probability: float | None = None
    best_candidate: str = ""
    """The answer that the system would give with abstention disabled."""


def read_predictions(path: str | PathLike[str]) -> list[Prediction]:
    """Return every prediction in the file `path`, in order, including those with duplicate ids."""
    predictions: list[Prediction] = []
    with _prefix_errors(str(path)):
        data = read_bytes(Path(path))
        for location, value in read_json_rows(data):
            with _prefix_errors(location):
                if isinstance(value, InputError):
                    raise value
                is_official = not location and _is_official_format(value)
                predictions.extend(_parse_official_format(data) if is_official else _parse_row(value))
        if not predictions:
            raise InputError(f"contains no predictions; expected {_EXPECTED_FORMAT}")
    return predictions


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise add_error_location(location, error) from None


def _is_official_format(value: object) -> bool:
    return isinstance(value, dict) and not value.keys() & {"id", "answers", "data", *_ANSWER_KEYS}


def _parse_official_format(data: bytes) -> Iterator[Prediction]:
    # Parsed as pairs, since a dict would keep only the last answer of a duplicate id.
    for question_id, answer in json.loads(data, object_pairs_hook=_PairPreservingDict).pairs:
        yield Prediction(question_id, _parse_answer_text(answer, f"the answer to {format_value(question_id)}"))


class _PairPreservingDict(dict[str, Any]):
    """A JSON object that also keeps its (key, value) pairs, including those with duplicate keys."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _parse_row(value: object) -> Iterator[Prediction]:
    if isinstance(value, dict) and isinstance(value.get("answers"), list) and not value.keys() & _ANSWER_KEYS:
        value = value["answers"]
    if isinstance(value, list):
        for item_number, item in enumerate(value, 1):
            with _prefix_errors(f"item {item_number}"):
                yield _parse_prediction(item)
    else:
        yield _parse_prediction(value)


def _parse_prediction(row: object) -> Prediction:
    if not isinstance(row, dict) or not row.keys() & _ANSWER_KEYS:
        is_question_file = isinstance(row, dict) and row.keys() & {"data", "context"}
        hint = ". Is this the question file?" if is_question_file else ""
        raise InputError(f"expected {_EXPECTED_FORMAT}, got {format_value(row)}{hint}")
    key = next(key for key in _ANSWER_KEYS if key in row)
    return Prediction(
        id=read_id(row.get("id")),
        answer=_parse_answer_text(row[key], f'"{key}"'),
        start=_parse_start(row.get("start")),
        score=_parse_probability(row, "score"),
        no_answer_probability=_parse_probability(row, "no_answer_probability"),
        best_candidate=_parse_best_candidate(row.get("candidates")),
    )


def _parse_answer_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f'{name} must be a string ("" for no answer), got {format_value(value)}')
    return value


def _parse_start(value: Any) -> int | None:
    # pandas writes 42.0 for an integer column that contains nulls.
    if value is not None and (type(value) not in (int, float) or value % 1 != 0):
        raise InputError(f'"start" must be an integer or null, got {format_value(value)}')
    return None if value is None or value < 0 else int(value)


def _parse_probability(row: Fields, key: str) -> float | None:
    value = row.get(key)
    if value is not None and (type(value) not in (int, float) or not 0 <= value <= 1):
        raise InputError(f'"{key}" must be a probability from 0 to 1 or null, got {format_value(value)}')
    return value


def _parse_best_candidate(candidates: object) -> str:
    match candidates:
        case None | []:
            return ""
        case [{"answer": str(answer)}, *_]:
            return answer
    raise InputError(f'"candidates" must be a list of objects with a string "answer", got {format_value(candidates)}')
