"""Formatting of values and of users' text for messages."""

import json
import re
from collections.abc import Iterable

# Control characters except tab and line endings, bidirectional overrides and isolates, and lone surrogates.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WHITESPACE = re.compile(r"\s+")
_WHITESPACE_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
_MAX_QUOTED_CHARACTERS = 60


def escape_control_characters(text: str) -> str:
    r"""Replace each control character except tab and line endings with its escape sequence, such as `\x1b`."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def format_single_line(text: str) -> str:
    """Collapse whitespace and escape control characters."""
    return escape_control_characters(_WHITESPACE.sub(" ", text))


def format_path(path: object) -> str:
    """Escape all control characters in `path`, including tab and line endings."""
    return escape_control_characters(str(path)).translate(_WHITESPACE_ESCAPES)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return `1 row` or `2,000 rows`. `plural` is for irregular nouns."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_items(items: Iterable[object], limit: int = 12) -> str:
    """Quote the first `limit` items as JSON, and count the rest."""
    all_items = list(items)
    text = ", ".join(_quote_value(item) for item in all_items[:limit])
    return text if len(all_items) <= limit else f"{text} and {len(all_items) - limit:,} more"


def format_value(value: object) -> str:
    """Describe `value` briefly: a scalar as JSON, an object by its keys and a list by its length."""
    if isinstance(value, dict):
        return f"an object with the keys {format_items(value)}" if value else "an empty object"
    if isinstance(value, list):
        return f"a list of {len(value):,}"
    return _quote_value(value)


def _quote_value(value: object) -> str:
    if isinstance(value, str) and len(value) > _MAX_QUOTED_CHARACTERS:
        value = value[: _MAX_QUOTED_CHARACTERS - 3] + "..."
    # JSON escapes only the C0 control characters.
    return escape_control_characters(json.dumps(value, ensure_ascii=False, default=str))
