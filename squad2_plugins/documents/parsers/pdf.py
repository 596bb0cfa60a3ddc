"""PDF. The format stores positioned text, so headings, paragraphs, lists and tables are inferred from the layout."""

import re
from collections import Counter
from itertools import pairwise

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_items
from squad2_plugins.documents.blocks import (
    TERM_LEVEL,
    Anchor,
    AnchoredText,
    BlockKind,
    DocumentBuilder,
    ParsedDocument,
    join_texts,
)
from squad2_plugins.documents.parsers.pdf_lines import Line, read_pages
from squad2_plugins.documents.parsers.pdf_tables import TableCell, find_table
from squad2_plugins.documents.parsers.text import LIST_MARKER

_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5} ?[\divx]+$")
_PAGE_NUMBER = re.compile(r"(?:page )?(?:\d+|[ivx]+)(?: (?:of|/) \d+)?", re.IGNORECASE)
_SENTENCE_ENDINGS = (".", ":", "?", "!")
_MIN_HEADING_SCALE = 1.12
"""The font size of a heading, relative to the body text's."""
_MIN_PARAGRAPH_SPACING = 1.2
"""The distance between paragraphs, relative to that between lines."""
_MIN_HEADER_REPEATS = 3
_MIN_WRAPPED_CHARACTERS = 60


def parse_document(data: bytes) -> ParsedDocument:
    pages, scanned_pages = read_pages(data)
    advice = "add a text layer with OCR, for example with ocrmypdf"
    if scanned_pages and not any(pages):
        raise InputError(f"is a scanned PDF: its pages are images without text; {advice}")
    lines = [line for line in _remove_running_headers(pages) if not _CONTENTS_ENTRY.search(line.text)]
    document = _LayoutConverter(lines).build_document() if lines else DocumentBuilder().build_document()
    if scanned_pages:
        document.warnings.append(f"scanned or image-only pages were not read: {format_items(scanned_pages)}; {advice}")
    return document


def _remove_running_headers(pages: list[list[Line]]) -> list[Line]:
    """Drop page numbers, and lines that recur at the same height at the top or bottom of several pages."""

    def get_key(line: Line) -> tuple[int, str]:
        return round(line.baseline), re.sub(r"^\d+ | \d+(?: (?:of|/) \d+)?$", "", line.text)

    def get_margin_lines(lines: list[Line]) -> list[Line]:
        by_height = sorted(lines, key=lambda line: line.baseline)
        return [line for line in by_height[:2] + by_height[2:][-2:] if len(lines) > 2]

    counts = Counter(get_key(line) for lines in pages for line in get_margin_lines(lines))
    body_lines = []
    for lines in pages:
        headers = [
            line
            for line in get_margin_lines(lines)
            if counts[get_key(line)] >= _MIN_HEADER_REPEATS or _PAGE_NUMBER.fullmatch(line.text)
        ]
        body_lines += [line for line in lines if line not in headers]
    return body_lines


def _join_lines(lines: list[Line], separator: str = " ") -> AnchoredText:
    parts: list[AnchoredText | str] = []
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        parts.append(AnchoredText(line.text, [Anchor(0, page=line.page)]))
        if following and line.is_hyphenated:
            # The hyphen belongs to a compound if either half has another, or the second is not in lower case.
            halves = line.text.rpartition(" ")[2] + following.text.partition(" ")[0]
            parts.append("-" * ("-" in halves or not following.text[:1].islower()))
        elif following:
            parts.append(separator)
    return join_texts(parts)


class _LayoutConverter:
    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._builder = DocumentBuilder()
        sizes: Counter[float] = Counter()
        for line in lines:
            sizes[line.font_size] += len(line.text)
        self._body_size = sizes.most_common(1)[0][0] or 1.0
        self._heading_sizes = sorted(size for size in sizes if size >= _MIN_HEADING_SCALE * self._body_size)
        distances = Counter(
            round(upper.baseline - lower.baseline, 1)
            for upper, lower in pairwise(lines)
            if upper.font_size == lower.font_size == self._body_size
            and upper.baseline > lower.baseline
            and not upper.text.endswith(_SENTENCE_ENDINGS)
            and lower.text[:1].islower()
        )
        self._line_distance = distances.most_common(1)[0][0] if distances else 1.25 * self._body_size

    def build_document(self) -> ParsedDocument:
        start = 0
        while start < len(self._lines):
            end = self._add_table(start)
            if end == start > 0 and self._lines[start - 1].text.endswith(":"):
                end = self._add_unmarked_list(self._lines[start - 1], start)
            if end == start:
                end += 1
                while end < len(self._lines) and self._continues_block(start, end):
                    end += 1
                self._add_block(self._lines[start:end])
            start = end
        return self._builder.build_document()

    def _continues_block(self, start: int, index: int) -> bool:
        first, previous, line = self._lines[start], self._lines[index - 1], self._lines[index]
        if previous.is_hyphenated:
            return True
        if abs(line.font_size - previous.font_size) > 0.11 * self._body_size or previous.is_bold != line.is_bold:
            return line.text[:1].islower() and 0 < previous.baseline - line.baseline < 1.1 * self._line_distance
        ends_sentence = previous.text.endswith(_SENTENCE_ENDINGS)
        distance = previous.baseline - line.baseline
        if line.page != previous.page or distance < 0:  # A new page or column.
            return not ends_sentence and line.text[:1].islower()
        if distance > _MIN_PARAGRAPH_SPACING * self._line_distance * max(line.font_size / self._body_size, 1):
            return False
        if first.is_monospace and line.is_monospace:
            return True
        if LIST_MARKER.match(line.text) or self._find_table_rows(index)[0]:
            return False
        is_short = previous.cells[-1].right < line.cells[-1].right - 6 * self._body_size
        is_indented = index - start > 1 and line.cells[0].left > previous.cells[0].left + self._body_size
        return not (ends_sentence and (is_short or is_indented or line.is_monospace))

    def _add_block(self, lines: list[Line]) -> None:
        first, content = lines[0], _join_lines(lines)
        is_short = len(lines) <= 3 and len(content.text) <= 200
        if is_short and first.font_size in self._heading_sizes:
            rank = len(self._heading_sizes) - self._heading_sizes.index(first.font_size)
            self._builder.add_block(BlockKind.HEADING, content, min(rank, TERM_LEVEL - 1))
        elif is_short and all(line.is_bold for line in lines) and not content.text.endswith("."):
            self._builder.add_block(BlockKind.HEADING, content, TERM_LEVEL)
        elif all(line.is_monospace for line in lines) and len(content.text) < 2000:
            self._builder.add_block(BlockKind.CODE, _join_lines(lines, "\n"))
        elif LIST_MARKER.match(content.text):
            self._builder.add_block(BlockKind.LIST_ITEM, content, 1)
        else:
            self._builder.add_block(BlockKind.PARAGRAPH, content)

    def _is_table_row(self, line: Line) -> bool:
        return len(line.cells) > 1 and line.font_size not in self._heading_sizes and not LIST_MARKER.match(line.text)

    def _find_table_rows(self, start: int) -> tuple[list[list[TableCell]], int]:
        is_candidate = self._is_table_row(self._lines[start])
        return find_table(self._lines, start, self._line_distance) if is_candidate else ([], start)

    def _add_unmarked_list(self, lead_in: Line, start: int) -> int:
        """Add indented lines as a list, and return the index after them. Browsers draw bullets as shapes, not text."""
        first, end = self._lines[start], start
        left = first.cells[0].left
        if left < lead_in.cells[0].left + self._body_size or first.is_monospace or LIST_MARKER.match(first.text):
            return start
        items: list[list[Line]] = []
        while end < len(self._lines):
            line, previous = self._lines[end], self._lines[end - 1]
            if abs(line.cells[0].left - left) > 1 or len(line.cells) > 1 or line.font_size != first.font_size:
                break
            is_wrapped = len(previous.text) >= _MIN_WRAPPED_CHARACTERS and not previous.text.endswith(_SENTENCE_ENDINGS)
            if items and is_wrapped and line.text[:1].islower():
                items[-1].append(line)
            else:
                items.append([line])
            end += 1
        if len(items) < 2:
            return start
        for item in items:
            self._builder.add_block(BlockKind.LIST_ITEM, join_texts(["- ", _join_lines(item)]), 1)
        return end

    def _add_table(self, start: int) -> int:
        """Add the table that starts at line `start`, if any, and return the index of the line after it."""
        cell_lines, end = self._find_table_rows(start)
        rows = [[_join_lines(lines) if lines else AnchoredText("") for lines in row] for row in cell_lines]
        if rows:
            first = self._lines[start]
            is_marked_header = first.is_bold and not self._lines[end - 1].is_bold
            has_header = is_marked_header or (len(rows[0]) > 2 and not any(map(str.isdigit, first.text)))
            column_names = [cell.text for cell in rows[0]] if has_header else []
            # The header is repeated on each page.
            self._builder.add_table(column_names, [row for row in rows if [cell.text for cell in row] != column_names])
        return end
