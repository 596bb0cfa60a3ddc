"""Parsing of one input line: a context with one or several questions."""

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import canonicalize_fields, require_text
from squad2_plugins.core.formats.ids import make_unique_id
from squad2_plugins.core.formats.shapes import iter_entries, read_id
from squad2_plugins.core.formatting import format_value
from squad2_plugins.core.records import Record

_EXPECTED_REQUEST = 'an object with "question" (or "questions") and "context" (or "passage")'


def parse_request(obj: object, default_id: str | int) -> list[Record]:
    """Return the line's questions as unlabelled records.

    A single question without an id gets `default_id`. Those under `questions` get the line's id, or `default_id`,
    followed by their 1-based position: `7-1`, `7-2`.
    """
    if not (isinstance(obj, dict) and obj.keys() & {"question", "questions"} and obj.keys() & {"context", "passage"}):
        is_file = isinstance(obj, list) or (isinstance(obj, dict) and obj.keys() & {"data", "paragraphs"})
        hint = ", which looks like a whole question file" if is_file else ""
        raise InputError(f"expected {_EXPECTED_REQUEST}, got {format_value(obj)}{hint}")
    # Unlike a file, a request cannot hold columns of contexts.
    require_text(canonicalize_fields(obj, _EXPECTED_REQUEST)["context"], "context")
    entries = []
    for entry in iter_entries(obj):
        if isinstance(entry, InputError):
            raise entry
        entries.append(entry)
    line_id = read_id(obj.get("id"))
    base_id = default_id if line_id is None else line_id
    existing_ids = {entry.id for entry in entries}
    records = []
    for position, entry in enumerate(entries, 1):
        generated_id = make_unique_id(f"{base_id}-{position}", existing_ids) if "questions" in obj else base_id
        id = generated_id if entry.id is None else entry.id
        records.append(Record(id, entry.question, entry.context, None, entry.title))
    return records
