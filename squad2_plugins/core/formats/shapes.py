"""Extraction of the questions from a parsed value, whose keys identify its schema."""

from collections.abc import Iterator
from typing import NamedTuple

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import (
    ROW_FIELD_NAMES,
    Fields,
    canonicalize_fields,
    ensure_list,
    format_scalar,
    require_text,
)
from squad2_plugins.core.formats.literals import parse_literal
from squad2_plugins.core.formatting import format_value

_EXPECTED_ROW = (
    'an object with "question" and "context" (or "passage" or "ctxs"), with "context" and "qas" (or "questions"), '
    'or with these under "data" or "paragraphs"'
)


class Entry(NamedTuple):
    """A question as the file gives it. Its labels are in `fields`, not yet parsed."""

    location: str
    id: str | int | None
    question: str
    context: str
    title: str
    fields: Fields


def add_error_location(location: str, error: object, id: object = None) -> InputError:
    """Return `error` prefixed with `location` and the question's `id`."""
    if id is not None:
        location = f"{location} (id {format_value(id)})" if location else f"id {format_value(id)}"
    return InputError(f"{location}: {error}" if location else str(error))


def iter_entries(
    value: object, location: str = "", title: str = "", depth: int = 0, require_context: bool = True
) -> Iterator[Entry | InputError]:
    """Yield every question under `value` in order, or an `InputError` for one that is invalid."""
    if depth > limits.MAX_NESTING_DEPTH:
        yield add_error_location(location, f"nested too deeply; the limit is {limits.MAX_NESTING_DEPTH} levels")
        return
    depth += 1
    if isinstance(value, list):
        for index, item in enumerate(value):
            item_location = _join_location(location, f"[{index}]")
            if isinstance(item, list):
                yield add_error_location(item_location, f"expected {_EXPECTED_ROW}, got {format_value(item)}")
            else:
                yield from iter_entries(item, item_location, title, depth, require_context)
        return
    try:
        fields = canonicalize_fields(value, _EXPECTED_ROW) if require_context else _add_default_context(value)
        if "title" in fields and not isinstance(fields["title"], (list, dict)):
            title = format_scalar(fields["title"]) or title
        list_key = "qas" if "qas" in fields else "questions" if "questions" in fields else None
        if list_key and "question" in fields:
            raise InputError(f'expected either "question" or "{list_key}", got both')
        context = fields.get("context")
        if type(context) is str and "question" in fields:
            yield _make_entry(fields, context, location, title)
        elif isinstance(context, (list, dict)) and isinstance(fields.get(list_key or "question"), (list, dict)):
            yield from iter_entries(_transpose_columns(fields), location, title, depth, require_context)
        elif list_key == "qas" or (list_key and "context" in fields):
            yield from _iter_paragraph_entries(fields, list_key, location, title)
        elif "question" in fields and ("context" in fields or "ctxs" in fields):
            yield _make_entry(fields, _read_context(fields), location, title)
        elif "paragraphs" in fields:
            paragraphs = ensure_list(parse_literal(fields["paragraphs"]))
            yield from iter_entries(paragraphs, _join_location(location, "paragraphs"), title, depth, require_context)
        elif isinstance(data := fields.get("data"), dict) and "question" in canonicalize_fields(data, _EXPECTED_ROW):
            # A Label Studio task stores its id and annotations outside `data`.
            task = {"id": fields.get("id"), "annotations": fields.get("annotations"), **data}
            yield from iter_entries(task, location, title, depth, require_context)
        elif isinstance(data, (list, dict)):
            rows = _add_column_names(ensure_list(data), fields.get("columns"))
            yield from iter_entries(rows, _join_location(location, "data"), title, depth, require_context)
        elif fields and all(map(str.isdecimal, fields)):  # pandas' `orient="index"`.
            yield from iter_entries(list(fields.values()), location, title, depth, require_context)
        elif fields.keys() != {"header"}:  # MRQA's first line.
            raise InputError(f"expected {_EXPECTED_ROW}, got {format_value(value)}")
    except InputError as error:
        yield add_error_location(location, error, value.get("id") if isinstance(value, dict) else None)


def read_id(value: object) -> str | int | None:
    if value is None or type(value) is int:
        return value
    if isinstance(value, str):
        return value or None
    if isinstance(value, float):  # pandas converts an integer column to floats when a value is missing.
        return int(value) if value.is_integer() else format_scalar(value) or None
    raise InputError(f'"id" must be a string or an integer, got {format_value(value)}')


def _join_location(location: str, key: str) -> str:
    """Return a location such as `line 2, qas[0]` or `data[3].paragraphs[1]`."""
    if location.endswith("]"):
        return location + key if key.startswith("[") else f"{location}.{key}"
    if not location or (key.startswith("[") and not location[-1].isdigit()):
        return location + key
    return f"{location}, {key}"


def _add_default_context(value: object) -> Fields:
    """Return the fields of a question or of a column of questions, with an empty context where there is none."""
    fields = (
        {"question": value}
        if isinstance(value, str)
        else canonicalize_fields(value, 'a string or an object with "question"')
    )
    if (
        fields.get("context") is not None
        or "ctxs" in fields
        or fields.keys().isdisjoint(("question", "questions", "qas"))
    ):
        return fields
    match fields.get("question"):
        case list(column):
            return {**fields, "context": [""] * len(column)}
        case dict(column_by_label):
            return {**fields, "context": dict.fromkeys(column_by_label, "")}
    return {**fields, "context": ""}


def _transpose_columns(fields: Fields) -> list[Fields]:
    """Convert columns into rows. A column is a list, or an object keyed by row label as in pandas' `to_json()`."""
    contexts = fields["context"]
    keys = list(contexts) if isinstance(contexts, dict) else range(len(contexts))
    columns = {name: column for name, column in fields.items() if name in ROW_FIELD_NAMES and column is not None}
    if not isinstance(columns.get("title"), (list, dict)):
        columns.pop("title", None)
    for name, column in columns.items():
        if type(column) is not type(contexts) or len(column) != len(contexts):
            raise InputError(
                f'the column "{name}" must have the same rows as "context" ({format_value(contexts)}), '
                f"got {format_value(column)}"
            )
        if isinstance(column, dict) and (missing_keys := contexts.keys() - column.keys()):
            raise InputError(f'the column "{name}" has no row {format_value(min(missing_keys))}')
    return [{name: column[key] for name, column in columns.items()} for key in keys]


def _add_column_names(rows: list[object], names: object) -> list[object]:
    """Convert the rows of pandas' `orient="split"` into objects."""
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        return rows
    return [
        dict(zip(names, row, strict=True)) if isinstance(row, list) and len(row) == len(names) else row for row in rows
    ]


def _read_context(fields: Fields) -> str:
    if "context" in fields:
        return require_text(fields["context"], "context")
    if "ctxs" not in fields:
        raise InputError(f'expected "context" with the questions, got {format_value(fields)}')
    passages = [
        require_text(item.get("text", item) if isinstance(item, dict) else item, "ctxs[].text")
        for item in ensure_list(parse_literal(fields["ctxs"]))
    ]
    limits.check_document_length(sum(map(len, passages)))
    return "\n\n".join(passages)


def _iter_paragraph_entries(fields: Fields, list_key: str, location: str, title: str) -> Iterator[Entry | InputError]:
    context = _read_context(fields)
    list_location = _join_location(location, list_key)
    for index, item in enumerate(ensure_list(parse_literal(fields[list_key]))):
        item_location = f"{list_location}[{index}]"
        try:
            item_fields = (
                {"question": item} if isinstance(item, str) else canonicalize_fields(item, 'an object with "question"')
            )
            if "question" not in item_fields:
                raise InputError(f'expected an object with "question", got {format_value(item)}')
            yield _make_entry(item_fields, context, item_location, title)
        except InputError as error:
            yield add_error_location(item_location, error, item.get("id") if isinstance(item, dict) else None)


def _make_entry(fields: Fields, context: str, location: str, title: str) -> Entry:
    question = require_text(fields["question"], "question")
    if len(question) > limits.MAX_QUESTION_CHARACTERS:
        # Repeated whitespace does not count: SQuAD's training set has a question with 25,000 spaces.
        question = " ".join(question.split(maxsplit=limits.MAX_QUESTION_CHARACTERS))
    limits.check_lengths(question, context)
    return Entry(location, read_id(fields.get("id")), question, context, title, fields)
