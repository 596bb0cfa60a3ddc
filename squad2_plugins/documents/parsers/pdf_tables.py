"""Tables in a PDF's lines. Producers write a table cell by cell, so the order of the text shows its rows."""

from collections.abc import Sequence

from squad2_plugins.documents.parsers.pdf_lines import Line

type TableCell = list[Line]
"""The lines of one cell, each reduced to the part that lies in it."""


def _get_left(cell: TableCell) -> float:
    return cell[0].cells[0].left


def _get_right(cell: TableCell) -> float:
    return max(line.cells[0].right for line in cell[-3:])


def _read_row(lines: Sequence[Line], start: int, max_right: float, line_distance: float) -> tuple[list[TableCell], int]:
    """Return the cells of the row at `start`, whose first cell ends before `max_right`, and the index after it."""
    row: list[TableCell] = []
    for index in range(start, len(lines)):
        line, left = lines[index], lines[index].cells[0].left
        if row:
            distance = lines[index - 1].baseline - line.baseline
            is_left_of_cell = len(row) > 1 and left < _get_right(row[-2])
            if is_left_of_cell or line.page != lines[start].page or distance > 1.6 * line_distance:
                return row, index
        for cell in line.cells:
            part = line._replace(cells=[cell], is_hyphenated=line.is_hyphenated and cell is line.cells[-1])
            if row and cell is line.cells[0] and cell.left < _get_right(row[-1]):
                row[-1].append(part)
            else:
                row.append([part])
        if _get_right(row[0]) > max_right:
            return [], start
    return row, len(lines)


def _align_row(row: list[TableCell], header: list[TableCell]) -> list[TableCell]:
    """Give a row that has empty cells one entry per column, by each cell's distance from the header's."""
    if len(row) == len(header):
        return row
    aligned: list[TableCell] = [[] for _ in header]
    for cell in row:
        gaps = [max(_get_left(name) - _get_right(cell), _get_left(cell) - _get_right(name)) for name in header]
        aligned[gaps.index(min(gaps))] += cell
    return aligned


def find_table(lines: Sequence[Line], start: int, line_distance: float) -> tuple[list[list[TableCell]], int]:
    """Return the rows of the table whose first line, of several cells, is at `start`, and the index after it.

    Without a table of two rows or more, they are no rows and `start`.
    """
    second_column_left = lines[start].cells[1].left
    header, end = _read_row(lines, start, second_column_left, line_distance)
    rows = [header]
    while end < len(lines) and lines[end - 1].baseline - lines[end].baseline < 3 * line_distance:
        row, row_end = _read_row(lines, end, second_column_left, line_distance)
        if not 1 < len(row) <= len(header) or lines[end].font_size > 1.1 * lines[start].font_size:
            break
        rows.append(_align_row(row, header))
        end = row_end
    return (rows, end) if len(rows) > 1 else ([], start)
