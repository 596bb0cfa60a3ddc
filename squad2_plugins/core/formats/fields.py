"""Normalization of field names, and conversion of field values."""

import re
from functools import lru_cache
from typing import Any

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_value

Fields = dict[str, Any]

MAX_NAME_CHARACTERS = 100

# Each canonical name with its synonyms, in order of precedence.
_SYNONYMS = {
    "context": ("context", "passage", "paragraph", "document", "contexts", "passages", "text"),
    "question": ("question", "question_text", "query"),
    "id": ("id", "qid", "question_id"),
    "answers": ("answers", "answer", "answer_text", "answers_text"),
    "answer_start": ("answer_start", "answers_answer_start", "answer_starts"),
    "is_impossible": ("is_impossible", "impossible", "unanswerable"),
    "ctxs": ("ctxs", "positive_ctxs"),
}
# The canonical names of all fields that `shapes` and `labels` read from a row.
ROW_FIELD_NAMES = {*_SYNONYMS, "title", "qas", "questions", "paragraphs", "data", "annotations", "detected_answers"}


def normalize_name(name: str) -> str:
    """Convert to snake case: `Answer Start`, `answerStart` and `answer-start:` all become `answer_start`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:MAX_NAME_CHARACTERS]))).lower()


@lru_cache(maxsize=1024)
def canonicalize_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the canonical name of each key of an object or column of a table."""
    normalized = [normalize_name(str(name)) for name in names]
    canonical = normalized.copy()
    for canonical_name, synonyms in _SYNONYMS.items():
        if synonym := next((name for name in synonyms if name in normalized), None):
            canonical = [
                canonical_name if old == synonym else new for old, new in zip(normalized, canonical, strict=True)
            ]
    # A flattened SQuAD file names its answer `text`.
    if "answer_start" in canonical and "answers" not in canonical:
        canonical = ["answers" if name == "text" else name for name in canonical]
    return tuple(canonical)


def canonicalize_fields(value: object, expected: str) -> Fields:
    """Return the object `value` with canonical keys. `expected` describes it for the error message."""
    if not isinstance(value, dict):
        raise InputError(f"expected {expected}, got {format_value(value)}")
    keys = tuple(value)
    names = canonicalize_names(keys)
    return value if names == keys else dict(zip(names, value.values(), strict=True))


def ensure_list(value: object) -> list[Any]:
    """Wrap a single item in a list. `None` becomes an empty list."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def require_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f'"{name}" must be a string, got {format_value(value)}')
    return value


def format_scalar(value: object) -> str:
    """Return the text of a value that an exporter may have converted to a number. Null and NaN are blank."""
    if isinstance(value, float):
        return f"{value:.15g}" if value == value else ""
    return "" if value is None else str(value)
