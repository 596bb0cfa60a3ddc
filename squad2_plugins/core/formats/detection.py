"""Detection of a file's format from its extension or, for a pipe or an unknown extension, from its first lines."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Literal

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.delimited import detect_dialect
from squad2_plugins.core.formats.files import CHUNK_BYTES, check_lines, prepend_bytes
from squad2_plugins.core.formats.tables import HEADER_SEARCH_ROWS

type FileFormat = Literal["json", "jsonl", "csv", "xlsx", "parquet"]

_FORMAT_BY_EXTENSION: dict[str, FileFormat] = {
    ".json": "json",
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonlines"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_FORMAT_BY_MAGIC: dict[bytes, FileFormat] = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
# Whitespace, and the bytes of the byte-order marks and of the UTF-16 padding that `json.loads` accepts.
_JSON_PADDING = b" \t\r\n\0\xff\xfe" + BOM_UTF8


def detect_format(stream: BufferedIOBase, extension: str) -> tuple[FileFormat, BufferedIOBase]:
    """Return the format, and a stream that starts where `stream` did. No more lines are read than are needed."""
    declared_format = _FORMAT_BY_EXTENSION.get(extension)
    # Indented JSON is often named `.jsonl`, so that extension is verified.
    if declared_format not in (None, "jsonl"):
        return declared_format, stream
    lines: list[bytes] = []
    file_format = _inspect_lines(stream, lines) or declared_format
    if file_format is None:
        if b"".join(line[:CHUNK_BYTES] for line in lines).lstrip(_JSON_PADDING).startswith((b"{", b"[")):
            file_format = "json"
        elif extension:
            raise InputError(
                "unknown format; expected JSON, a table with a header, or the extension .json, .jsonl, .csv, .tsv, "
                ".xlsx or .parquet, with or without .gz"
            )
    return file_format or "csv", prepend_bytes(_drain_list(lines), stream)


def _inspect_lines(stream: BufferedIOBase, lines: list[bytes]) -> FileFormat | None:
    """Append lines of `stream` to `lines` until they identify a format."""
    remaining_bytes = limits.MAX_LINE_BYTES
    is_first = True
    while len(lines) < HEADER_SEARCH_ROWS and (line := stream.readline(remaining_bytes)):
        lines.append(line)
        remaining_bytes -= len(line)
        start = line[:CHUNK_BYTES].lstrip(_JSON_PADDING)
        if not start:
            continue
        if is_first and line[:4] in _FORMAT_BY_MAGIC:
            return _FORMAT_BY_MAGIC[line[:4]]
        if not remaining_bytes:
            return "json" if is_first and start.startswith((b"{", b"[")) else None
        if _is_json_line(line):
            if is_first or not _is_json_prefix(lines):
                return "jsonl"
        elif not start.startswith(b"{"):
            header = start.splitlines()[:HEADER_SEARCH_ROWS]
            if any(detect_dialect(text.decode(errors="replace")) for text in header) and not _is_json_prefix(lines):
                return "csv"
        is_first = False
    return "json" if not is_first and _is_json_prefix(lines) else None


def _is_json_line(line: bytes) -> bool:
    """Whether `line` is a complete object or list. Only the outer brackets of a long line are checked."""
    if line[:CHUNK_BYTES].lstrip(_JSON_PADDING)[:1] + line[-CHUNK_BYTES:].rstrip()[-1:] not in (b"{}", b"[]"):
        return False
    try:
        return len(line) > CHUNK_BYTES or json.loads(line) is not None
    except ValueError, RecursionError:
        return False


def _is_json_prefix(lines: list[bytes]) -> bool:
    """Whether `lines` are one JSON value or the start of one."""
    data = b"".join(lines)
    check_lines(data)
    try:
        json.loads(data)
    except json.JSONDecodeError as error:
        return error.pos == len(error.doc)
    except ValueError, RecursionError:
        return False
    return True


def _drain_list(lines: list[bytes]) -> Iterator[bytes]:
    """Yield `lines` and release each, since one may be a whole JSON document."""
    while lines:
        yield lines.pop(0)
