"""Parsing of JSON and JSON Lines."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.files import ParsedRow, check_lines, format_decode_error


def read_json_rows(data: bytes) -> Iterator[ParsedRow]:
    """Parse one JSON value, or one per line: Hugging Face's `to_json` writes JSON Lines to `.json` files."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        if not _is_json_lines_error(error):
            if data.removeprefix(BOM_UTF8).strip():
                raise _make_json_error(error, 1) from None
            return
    else:
        yield ParsedRow("", value)
        return
    yield from read_jsonl_rows(BytesIO(data))


def read_jsonl_rows(stream: BufferedIOBase) -> Iterator[ParsedRow]:
    """Parse one JSON value per line, lazily. The value of an invalid line is its `InputError`."""
    line_limit = limits.MAX_LINE_BYTES
    previous_line_number = 0
    for line_number, line in enumerate(iter(lambda: stream.readline(line_limit + 1), b""), 1):
        if len(line) > limits.MAX_LINE_VALUES:
            limits.check_line_size(len(line), f"line {line_number}")
            check_lines(line)
        if line.isspace():
            limits.check_blank_lines(line_number - previous_line_number)
            continue
        previous_line_number = line_number
        line = line.rstrip(b"\r\n")
        try:
            row = ParsedRow(f"line {line_number}", json.loads(line))
        except (ValueError, RecursionError) as error:
            if not line.removeprefix(BOM_UTF8).strip():
                continue
            row = ParsedRow("", _make_json_error(error, line_number))
        yield row


def _is_json_lines_error(error: Exception) -> bool:
    """Whether parsing stopped at a second value, after a first value that takes one line."""
    return (
        isinstance(error, json.JSONDecodeError)
        and error.msg == "Extra data"
        and "\n" not in error.doc[: error.pos].strip()
    )


def _make_json_error(error: Exception, first_line: int) -> InputError:
    if isinstance(error, UnicodeDecodeError):
        return InputError(format_decode_error(error, first_line))
    if isinstance(error, RecursionError):
        return InputError(f"line {first_line}: the JSON is nested too deeply")
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"line {first_line}: not valid JSON ({error})")
    excerpt = error.doc[error.pos : error.pos + 40].strip()
    return InputError(
        f"line {first_line + error.lineno - 1}, column {error.colno}: "
        f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting')}) "
        f"at {repr(excerpt) if excerpt else 'the end of the input (is it truncated?)'}"
    )
