"""Conversion of a table with named columns into rows, independent of the file format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import MAX_NAME_CHARACTERS, Fields, canonicalize_names, ensure_list
from squad2_plugins.core.formats.files import ParsedRow
from squad2_plugins.core.formats.literals import parse_literal
from squad2_plugins.core.formatting import format_count, format_items, format_value

HEADER_SEARCH_ROWS = 100

_UNIQUE_COLUMNS = ("id", "title", "question", "context", "is_impossible")
_ANSWER_COLUMN = re.compile(r"answers?(_text)?(_?\d+)?")
_START_COLUMN = re.compile(r"answer_start(_?\d+)?")
_INTEGER = re.compile(r"\s*+-?\d{1,15}(\.0+)?\s*")
# Spreadsheet errors, as they appear in a CSV export or after pasting as values.
_ERROR_VALUES = frozenset(
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #ERROR! #GETTING_DATA".split()  # noqa: SIM905
)


class ErrorCell(str):
    """A workbook cell that has no value. The string names the cell and the cause."""


class LocalizedCell(str):
    """A workbook cell whose display depends on the viewer's locale. The string is its en-US display."""

    alternatives: Sequence[str] = ()


def is_header(cells: Iterable[str], require_context: bool = True) -> bool:
    names = canonicalize_names(tuple(cell for cell in cells if len(cell) < MAX_NAME_CHARACTERS))
    return "question" in names and ("context" in names or not require_context)


def make_header_error(candidates: Iterable[Iterable[str]], require_context: bool = True) -> InputError:
    """Return the error for a table without a header. It quotes the row of `candidates` most similar to one."""

    def score_row(cells: list[str]) -> tuple[bool, int]:
        names = canonicalize_names(tuple(cell[:MAX_NAME_CHARACTERS] for cell in cells))
        return "question" in names or "context" in names, min(len(cells), 2)

    best_row = max(([cell for cell in cells if cell.strip()] for cells in candidates), key=score_row, default=[])
    actual = f"the columns {format_items(best_row)}" if best_row else "no rows"
    expected = '"question" and "context", and "answer" for labels' if require_context else '"question"'
    return InputError(f"expected a header row with {expected}, got {actual}")


class _ColumnMap:
    """The column index of each field."""

    def __init__(self, header: Sequence[str]) -> None:
        names = canonicalize_names(tuple(header))
        for name in _UNIQUE_COLUMNS:
            if names.count(name) > 1:
                raise InputError(f'expected one "{name}" column, got the columns {format_items(header)}')
        self.unique = {name: names.index(name) for name in _UNIQUE_COLUMNS if name in names}
        # A table of only questions has no context column.
        self.context = self.unique.get("context", self.unique["question"])
        self.answers = [index for index, name in enumerate(names) if _ANSWER_COLUMN.fullmatch(name)]
        self.starts = [index for index, name in enumerate(names) if _START_COLUMN.fullmatch(name)]
        self.used = [*self.unique.values(), *self.answers, *self.starts]

    def read_fields(self, cells: Sequence[str]) -> Fields:
        fields: Fields = {name: str(cells[index]) for name, index in self.unique.items()}
        if "id" in fields:
            fields["id"] = fields["id"].strip()
        if len(self.answers) == 1 and not self.starts and type(cells[self.answers[0]]) is str:
            fields["answers"] = cells[self.answers[0]]
        elif self.answers:
            context = fields.get("context", "")
            fields["answers"] = [item for index in self.answers for item in _parse_answers(cells[index], context)]
            if self.starts:
                fields["answer_start"] = [item for index in self.starts for item in _parse_offsets(cells[index])]
        return fields

    def find_error_cells(self, cells: Sequence[str]) -> list[int]:
        """Return the indices of the used cells that hold an error. An answer may quote one from its context."""
        if _ERROR_VALUES.isdisjoint(cells) and ErrorCell not in map(type, cells):
            return []
        return [
            index
            for index in self.used
            if type(cell := cells[index]) is ErrorCell
            or (cell in _ERROR_VALUES and not (index in self.answers and cell in cells[self.context]))
        ]

    def read_fields_with_errors(self, cells: Sequence[str], error_indices: list[int]) -> Fields | InputError:
        """Read a row with its error cells as missing values. A missing label never means unanswerable."""
        for name in ("question", "context"):
            if self.unique.get(name) in error_indices:
                return InputError(f'"{name}" must be text, got {_describe_error(cells[self.unique[name]])}')
        cells = ["" if index in error_indices else cell for index, cell in enumerate(cells)]
        fields = self.read_fields(cells)
        has_label_error = any(index in error_indices for index in (*self.answers, self.unique.get("is_impossible")))
        if has_label_error and not any(cells[index].strip() for index in self.answers):
            fields.pop("answers", None)
        return fields


def read_table_rows(
    header: Sequence[str], body: Iterable[tuple[str, Sequence[str]]], notes: list[str], title_row_count: int
) -> Iterator[ParsedRow]:
    """Convert each location and non-blank row of `body` into the object that a JSON line would hold."""
    columns = _ColumnMap(header)
    question_index, context_index = columns.unique["question"], columns.context
    min_cell_count = max(question_index, context_index) + 1
    empty_columns = set(range(len(header))) - set(columns.used)
    ignored_columns: set[int] = set()
    row_counts: Counter[str] = Counter()
    first_locations: dict[str, str] = {}

    def add_note(template: str, location: str) -> None:
        row_counts[template] += 1
        first_locations.setdefault(template, location)

    for location, cells in body:
        if not min_cell_count <= len(cells) <= len(header):
            message = (
                f"expected {format_count(len(header), 'cell')}, as in the header, got {len(cells):,} "
                f"({format_items(cells, 5)}); quote any cell that contains a delimiter or a line break"
            )
            yield ParsedRow(location, InputError(message))
            continue
        question = cells[question_index].strip("\ufeff \t\r\n")
        if not (question.strip() or cells[context_index].strip()):
            add_note("skipped {} with no question and no context", location)
            continue
        if question == header[question_index].strip() and (
            cells[context_index].strip("\ufeff ") == header[context_index].strip()
        ):
            add_note("skipped {} repeating the header", location)
            continue
        if len(cells) < len(header):
            add_note("read the missing cells of {} as blank", location)
            cells = [*cells, *[""] * (len(header) - len(cells))]
        if empty_columns:
            ignored_columns.update(index for index in empty_columns if cells[index].strip())
            empty_columns -= ignored_columns
        if error_indices := columns.find_error_cells(cells):
            add_note("ignored error cells in {}", f"{location}, {_describe_error(cells[error_indices[0]])}")
            yield ParsedRow(location, columns.read_fields_with_errors(cells, error_indices))
        else:
            yield ParsedRow(location, columns.read_fields(cells))
    if title_row_count:
        notes.append(f"skipped {format_count(title_row_count, 'row')} above the header")
    for template, count in row_counts.items():
        prefix = "first at " if count > 1 else ""
        notes.append(f"{template.format(format_count(count, 'row'))} ({prefix}{first_locations[template]})")
    if ignored_columns:
        names = [header[index].strip() or f"column {index + 1}" for index in sorted(ignored_columns)]
        notes.append(f"ignored {format_count(len(names), 'column')} ({format_items(names)})")


def _describe_error(cell: str) -> str:
    return cell if isinstance(cell, ErrorCell) else f"the error {format_value(cell)}"


def _parse_answers(cell: str, context: str) -> list[object]:
    if isinstance(cell, LocalizedCell):
        matches = (text for text in (cell, *cell.alternatives) if re.search(rf"\b{re.escape(text)}\b", context))
        return [str(next(matches, cell))]
    return ensure_list(parse_literal(cell, context))


def _parse_offsets(cell: str) -> list[object]:
    if _INTEGER.fullmatch(cell):
        return [int(float(cell))]
    return ensure_list(parse_literal(cell.strip() or None)) or [None]
