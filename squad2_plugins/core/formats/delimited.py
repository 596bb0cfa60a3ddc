"""Parsing of CSV and TSV."""

import csv
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.files import ParsedRow, format_decode_error
from squad2_plugins.core.formats.tables import HEADER_SEARCH_ROWS, is_header, make_header_error, read_table_rows

type Dialect = dict[str, Any]
type Rows = list[tuple[str, list[str]]]

_DELIMITERS = ",;\t|"
# For a table with one column: ASCII's unit separator, which text does not contain.
_NO_DELIMITER = "\x1f"
_MAX_HEADER_CHARACTERS = 20_000


def read_csv_rows(
    data: bytes, notes: list[str], require_context: bool = True, allow_headerless: bool = False
) -> Iterator[ParsedRow]:
    """Parse a table, whose delimiter is the one that splits one of the first lines into a header.

    With `allow_headerless`, a file without a header has one question per line.
    """
    try:
        first_lines = list(islice(_open_text(data), HEADER_SEARCH_ROWS))
        for index, line in enumerate(first_lines):
            if dialect := detect_dialect(line, require_context):
                header = _split_header(line, dialect)
                if len(header) == 1:
                    dialect = {"delimiter": _NO_DELIMITER}
                body = _parse_body(data, index + 1, len(header), dialect)
                _remove_trailing_delimiters(body, len(header))
                padding = f"{dialect['delimiter']} \r\n"
                title_row_count = sum(1 for line in first_lines[:index] if line.strip(padding))
                return read_table_rows(header, body, notes, title_row_count)
        if allow_headerless:
            body = _parse_rows(data, 0, {"delimiter": _NO_DELIMITER, "quoting": csv.QUOTE_NONE})
            return read_table_rows(["question"], body, notes, 0)
    except UnicodeDecodeError:
        # The stream's error has an offset into one chunk. Decoding all of `data` gives the offset in the file.
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise InputError(format_decode_error(error, 1)) from None
    candidates = (_split_header(line, dialect) for line in first_lines for dialect in _iter_dialects(line))
    raise make_header_error(candidates, require_context)


def detect_dialect(line: str, require_context: bool = True) -> Dialect | None:
    """Return the `csv.reader` arguments that split `line` into a header, or `None` if it is not one."""
    return next(
        (dialect for dialect in _iter_dialects(line) if is_header(_split_header(line, dialect), require_context)), None
    )


def _iter_dialects(line: str) -> Iterator[Dialect]:
    for delimiter in _DELIMITERS:
        # In a header typed as `a, b, c`, the spaces are part of the delimiter.
        yield {"delimiter": delimiter, "skipinitialspace": line.count(f"{delimiter} ") == line.count(delimiter)}


def _split_header(line: str, dialect: Dialect) -> list[str]:
    return next(csv.reader([line[:_MAX_HEADER_CHARACTERS].replace("\0", "")], **dialect), [])


def _open_text(data: bytes) -> TextIOWrapper:
    return TextIOWrapper(BytesIO(data), encoding="utf-8-sig", newline="")


def _parse_body(data: bytes, header_line_number: int, column_count: int, dialect: Dialect) -> Rows:
    try:
        return _parse_rows(data, header_line_number, dialect)
    except InputError:
        # TSV is often written without quoting, in which case a quotation mark is literal text.
        if dialect["delimiter"] in ("\t", _NO_DELIMITER):
            rows = _parse_rows(data, header_line_number, {**dialect, "quoting": csv.QUOTE_NONE})
            if all(len(cells) == column_count for _, cells in rows):
                return rows
        raise


def _parse_rows(data: bytes, header_line_number: int, dialect: Dialect) -> Rows:
    """Return the location and cells of each non-blank row after the header."""
    reader = csv.reader(islice(_open_text(data), header_line_number, None), strict=True, **dialect)
    rows = []
    line_number = header_line_number + 1
    blank_line_count = 0
    previous_limit = csv.field_size_limit(limits.MAX_DOCUMENT_CHARACTERS)
    try:
        for cells in reader:
            if cells and any(map(str.strip, cells)):
                rows.append((f"line {line_number}", cells))
                blank_line_count = 0
            else:
                blank_line_count += 1
                limits.check_blank_lines(blank_line_count)
            line_number = header_line_number + 1 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line_number}: the row cannot be split into cells ({error}); expected cells of at most "
            f"{limits.MAX_DOCUMENT_CHARACTERS:,} characters, a closing quote after each quoted cell, "
            'and any quote inside it doubled ("")'
        ) from None
    finally:
        csv.field_size_limit(previous_limit)
    return rows


def _remove_trailing_delimiters(rows: Rows, column_count: int) -> None:
    """Drop surplus blank cells if an exporter appended them to every row.

    In only some rows, or together with a cell that starts with a space, they indicate an unquoted delimiter in a
    row whose last cell is blank. `read_table_rows` reports those rows.
    """
    if len(rows) > 1 and all(
        len(cells) == len(rows[0][1]) > column_count
        and not any(map(str.strip, cells[column_count:]))
        and not any(cell.startswith(" ") for cell in cells[1:column_count])
        for _, cells in rows
    ):
        for _, cells in rows:
            del cells[column_count:]
