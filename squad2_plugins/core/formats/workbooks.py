"""Reading of Excel workbooks with openpyxl, as the text that their cells display."""

import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.files import CHUNK_BYTES, ExpansionCounter, ParsedRow
from squad2_plugins.core.formats.number_formats import format_number, get_format_codes
from squad2_plugins.core.formats.tables import (
    HEADER_SEARCH_ROWS,
    ErrorCell,
    LocalizedCell,
    is_header,
    make_header_error,
    read_table_rows,
)
from squad2_plugins.core.formatting import format_single_line, format_value

type SparseRows = dict[int, dict[int, str]]
"""The non-empty cells by row number and column number, both 1-based."""

# openpyxl creates several objects for each XML tag.
_VALUES_PER_TAG = 4
# openpyxl has no exception type for malformed files. `zipfile` raises RuntimeError for an encrypted part.
_PARSE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(SyntaxError, OverflowError, LookupError, ValueError, TypeError, AttributeError),
)


def read_xlsx_rows(data: bytes, notes: list[str], require_context: bool = True) -> Iterator[ParsedRow]:
    """Yield the rows of every visible sheet that has a header."""
    try:
        yield from _read_workbook_rows(data, notes, require_context)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        raise InputError(
            f"cannot be opened as a workbook ({format_single_line(str(error))}); save it as .xlsx, without a password"
        ) from None


def _read_workbook_rows(data: bytes, notes: list[str], require_context: bool) -> Iterator[ParsedRow]:
    archive = zipfile.ZipFile(BytesIO(data))
    _check_archive(archive, len(data))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About features that saving would lose.
        sheets = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets
    if not sheets:
        raise ValueError('no worksheet; "Strict Open XML" is not supported')
    # openpyxl defaults this attribute to true, so it is read from the XML.
    is_uncalculated = "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(
        "xl/workbook.xml"
    )
    has_table = False
    header_candidates: list[list[str]] = []
    for sheet in sheets:
        name = sheet.title
        if sheet.sheet_state != "visible":
            notes.append(f"skipped the hidden sheet {format_value(name)}")
            continue
        rows = _SheetParser(sheet, is_uncalculated).read_rows()
        row_numbers = sorted(rows)
        first_rows = [list(rows[number].values()) for number in row_numbers[:HEADER_SEARCH_ROWS]]
        header_index = next(
            (index for index, cells in enumerate(first_rows) if is_header(cells, require_context)), None
        )
        if header_index is None:
            if rows:
                header_candidates = header_candidates[: 10 * HEADER_SEARCH_ROWS] + first_rows
                notes.append(f'skipped the sheet {format_value(name)}, which has no "question" and "context" columns')
            continue
        has_table = True
        columns = sorted(set().union(*rows.values()))
        _check_cell_count(len(rows) * len(columns))
        header = [rows[row_numbers[header_index]].get(column, f"column {column}") for column in columns]
        prefix = f"sheet {format_value(name)}, " if len(sheets) > 1 else ""
        body = _iter_dense_rows(rows, row_numbers[header_index + 1 :], columns, prefix)
        yield from read_table_rows(header, body, notes, header_index)
    if not has_table:
        hidden_notes = [note for note in notes if note.startswith("skipped the hidden")]
        raise InputError("; ".join([str(make_header_error(header_candidates, require_context)), *hidden_notes]))


def _check_archive(archive: zipfile.ZipFile, archive_size: int) -> None:
    """Apply the size limits to the decompressed parts before openpyxl parses them."""
    limits.check_file_size(sum(part.file_size for part in archive.infolist()))
    counter = ExpansionCounter(lambda chunk: _VALUES_PER_TAG * chunk.count(b"<"))
    compressed_size = 0.0
    for part in archive.infolist():
        # `zipfile` decompresses the other methods without a bound on the output.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"unsupported compression method {part.compress_type}")
        with archive.open(part) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if stream.tell() == len(chunk) and b"<!ENTITY" in chunk and part.filename.endswith(".xml"):
                    raise ValueError("unsupported XML entity declaration")
                compressed_size += len(chunk) * part.compress_size / part.file_size
                counter.add_chunk(chunk, min(int(compressed_size), archive_size))


def _iter_dense_rows(
    rows: SparseRows, row_numbers: list[int], columns: list[int], prefix: str
) -> Iterator[tuple[str, list[str]]]:
    blank_row = dict.fromkeys(columns, "")
    for number in row_numbers:
        cells = rows.pop(number)
        if not all(map(str.isspace, cells.values())):
            yield f"{prefix}row {number}", list((blank_row | cells).values())


class _SheetParser(WorkSheetParser):
    """The parser behind openpyxl's read-only mode.

    `iter_rows` pads sparse rows, drops merged ranges, and returns a formula with no stored value as a blank cell.
    """

    def __init__(self, sheet: Any, is_uncalculated: bool) -> None:
        super().__init__(sheet._get_source(), sheet._shared_strings, data_only=True)
        self.sheet = sheet
        self.is_uncalculated = is_uncalculated

    def read_rows(self) -> SparseRows:
        rows: SparseRows = {}
        with self.source, warnings.catch_warnings(action="ignore", category=UserWarning):
            for row_number, cells in self.parse():
                if texts := {cell["column"]: text for cell in cells if (text := self._format_cell(cell))}:
                    rows[row_number] = texts
                self.row_dimensions.clear()
        _fill_merged_cells(rows, self.merged_cells.mergeCell if self.merged_cells else [])
        return rows

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        # XlsxWriter stores 0 for every formula, and requests a calculation when the workbook is opened.
        is_missing = cell["value"] is None or (self.is_uncalculated and cell["value"] == 0)
        if is_missing and cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
            cell.update(data_type="e", value=None)
        return cell

    def _format_cell(self, cell: dict[str, Any]) -> str:
        value = cell["value"]
        if cell["data_type"] == "e":
            cause = f"the error {format_value(value)}" if value else "a formula with no stored value"
            return ErrorCell(f"{cause} in cell {get_column_letter(cell['column'])}{cell['row']}")
        if value is None or isinstance(value, str):
            return unescape(value or "")
        if isinstance(value, bool):
            return str(value).upper()
        epoch = self.sheet.parent.epoch
        number = to_excel(value, epoch) if cell["data_type"] == "d" else value
        codes = get_format_codes(ReadOnlyCell(self.sheet, **cell).number_format)
        text, *alternatives = (format_number(number, code, epoch == MAC_EPOCH) for code in codes)
        if alternatives:
            text = LocalizedCell(text)
            text.alternatives = alternatives
        return text


def _fill_merged_cells(rows: SparseRows, merged_ranges: list[Any]) -> None:
    """Copy the value of each merged range into the non-empty rows that it covers."""
    row_numbers = sorted(rows)
    cell_count = 0
    for merged_range in merged_ranges:
        column, top, _, bottom = merged_range.bounds
        if bottom > top and column in rows.get(top, ()) and not is_header(rows[top].values()):
            covered_rows = row_numbers[bisect_left(row_numbers, top + 1) : bisect_right(row_numbers, bottom)]
            cell_count += len(covered_rows)
            _check_cell_count(10 * cell_count)  # A stored cell takes about ten times the memory of a blank one.
            for number in covered_rows:
                rows[number][column] = rows[top][column]


def _check_cell_count(cell_count: int) -> None:
    if cell_count > limits.MAX_SHEET_CELLS:
        raise InputError(f"a sheet exceeds the limit of {limits.MAX_SHEET_CELLS:,} cells; delete its unused columns")
