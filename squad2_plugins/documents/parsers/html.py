"""HTML, by lxml. Nothing is fetched, and scripts, styles and navigation are not read."""

import re
from collections.abc import Iterator

from lxml import etree
from w3lib.encoding import html_body_declared_encoding

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.blocks import (
    TERM_LEVEL,
    Anchor,
    AnchoredText,
    BlockKind,
    DocumentBuilder,
    ParsedDocument,
    join_texts,
)
from squad2_plugins.documents.parsers.source_map import SourceMap
from squad2_plugins.documents.parsers.text import decode_text

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)} | {"title": 0, "dt": TERM_LEVEL, "summary": TERM_LEVEL}
_BLOCK_TAGS = frozenset(
    ["address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "fieldset",
     "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "table", "td",
     "th", "tr", "ul", *_HEADING_LEVELS]
)  # fmt: skip
_IGNORED_TAGS = frozenset(["script", "style", "template", "noscript", "svg", "nav", "select", "iframe", "textarea"])
_IGNORED_ROLES = frozenset(["navigation", "search"])
_IGNORED_CLASSES = frozenset(["headerlink", "toc", "toctree-wrapper", "navheader", "navfooter", "linenos"])
_MAX_CELL_SPAN = 100
_DOCUMENT_END = re.compile("</(?:body|html)>", re.IGNORECASE)
"""Browsers show what follows these tags, and libxml2 drops it."""


def parse_document(data: bytes) -> ParsedDocument:
    builder = DocumentBuilder()
    add_html_blocks(decode_text(data, html_body_declared_encoding(data) or "utf-8"), builder)
    return builder.build_document()


def add_html_blocks(
    markup: str, builder: DocumentBuilder, source_map: SourceMap | None = None, first_line: int = 0
) -> None:
    """Add the blocks of a page, or of HTML embedded at the zero-based `first_line` of the source of `source_map`."""
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    root = etree.fromstring(_DOCUMENT_END.sub("", markup).encode(), parser)
    for error in parser.error_log.filter_from_fatals():
        raise InputError(f"line {first_line + error.line}: cannot be parsed as HTML: {error.message}")
    if root is not None:
        _HtmlConverter(builder, source_map, first_line).add_element(root)


def _is_ignored(element: etree._Element) -> bool:
    return (
        not isinstance(element.tag, str)
        or element.tag in _IGNORED_TAGS
        or element.get("role") in _IGNORED_ROLES
        or element.get("hidden") in ("", "hidden")
        or not _IGNORED_CLASSES.isdisjoint(element.get("class", "").split())
    )


def _get_data_rows(table: etree._Element) -> list[list[etree._Element]]:
    """Return the cells of each row, or no rows for a table that only lays out the page."""
    if next(table.iterdescendants("table", "h1", "h2", "h3"), None) is not None:
        return []
    rows = [cells for row in table.iter("tr") if (cells := list(row.iterchildren("td", "th")))]
    return rows if sum(len(cells) > 1 for cells in rows) > 1 else []


def _get_span(cell: etree._Element, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(max(int(value[:4]), 1), _MAX_CELL_SPAN) if value.isdecimal() else 1


class _HtmlConverter:
    def __init__(self, builder: DocumentBuilder, source_map: SourceMap | None, first_line: int) -> None:
        self._builder, self._source_map, self._first_line = builder, source_map, first_line
        self._line = 1
        self._fragments: list[tuple[str, int]] = []
        """The text of the current block, with the line on which each fragment starts."""
        self._list_marker = ""
        self._item_counts: list[int] = []
        """For each enclosing list, the number of its latest item."""
        self._heading_levels: list[int] = []
        self._code_depth = 0

    def add_element(self, root: etree._Element) -> None:
        walker = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
        for element, is_start in self._iter_events(walker):
            if element.tag not in _BLOCK_TAGS:
                continue
            self._flush_block()
            if is_start and element.tag == "table" and (rows := _get_data_rows(element)):
                walker.skip_subtree()
                self._add_table(element, rows)
            else:
                self._update_state(element, is_start)
        self._flush_block()

    def _iter_events(self, walker: etree.iterwalk) -> Iterator[tuple[etree._Element, bool]]:
        """Yield the start and the end of each visible element, and collect the text between the events."""
        for event, element in walker:
            is_ignored = _is_ignored(element)
            if event == "start":
                self._line = max(self._line, element.sourceline or 0)
                if is_ignored:
                    walker.skip_subtree()
                    self._line += sum(text.count("\n") for text in element.itertext())
                    continue
            if not is_ignored:
                yield element, event == "start"
            if event == "start":
                self._collect_text(" " if element.tag == "br" else element.text)
            else:
                self._line += 0 if event == "end" else (element.text or "").count("\n")
                self._collect_text(element.tail)

    def _collect_text(self, text: str | None) -> None:
        if text:
            self._fragments.append((text, self._line))
            self._line += text.count("\n")

    def _update_state(self, element: etree._Element, is_start: bool) -> None:
        if element.tag == "pre":
            self._code_depth += 1 if is_start else -1
        elif element.tag in _HEADING_LEVELS and is_start:
            self._heading_levels.append(_HEADING_LEVELS[element.tag])
        elif element.tag in _HEADING_LEVELS:
            self._heading_levels.pop()
        elif element.tag in ("ul", "ol") and is_start:
            self._item_counts.append(_get_span(element, "start") - 1)
        elif element.tag in ("ul", "ol"):
            self._item_counts.pop()
        elif element.tag == "li" and is_start and self._item_counts:
            self._item_counts[-1] += 1
            self._list_marker = f"{self._item_counts[-1]}. " if element.getparent().tag == "ol" else "- "
        elif element.tag in ("dl", "details") and not is_start:
            self._builder.end_definition_list()
        elif element.tag == "li":
            self._list_marker = ""

    def _flush_block(self) -> None:
        content, level = self._take_text(), len(self._item_counts)
        if not content.text:
            return
        if self._heading_levels:
            self._builder.add_block(BlockKind.HEADING, content, self._heading_levels[-1])
        elif self._list_marker:
            self._builder.add_block(BlockKind.LIST_ITEM, join_texts([self._list_marker, content]), level)
            self._list_marker = ""
        else:
            self._builder.add_block(BlockKind.CODE if self._code_depth else BlockKind.PARAGRAPH, content, level)

    def _take_text(self) -> AnchoredText:
        """Return and clear the collected text, with whitespace collapsed outside `pre`."""
        fragments, self._fragments = self._fragments, []
        parts: list[AnchoredText] = []
        length, pending_space = 0, ""
        for fragment, first_line in fragments:
            for line, text in enumerate(re.split(r"(?<=\n)", fragment), first_line):
                if not (content := text.strip()):
                    pending_space += text
                    continue
                space = pending_space + text[: len(text) - len(text.lstrip())] if length else ""
                pending_space = text[len(text.rstrip()) :]
                if not self._code_depth:
                    space, content = " " * bool(space), " ".join(content.split())
                parts.append(AnchoredText(space + content, [Anchor(len(space), None, line)]))
                length += len(parts[-1].text)
        if self._source_map and parts:
            first, last = (self._first_line + (part.anchors[0].line or 1) for part in (parts[0], parts[-1]))
            self._source_map.select_lines(first - 1, last)
            return self._source_map.align_fragments(part.text for part in parts)
        return join_texts(parts)

    def _read_cell(self, cell: etree._Element) -> AnchoredText:
        for element, _ in self._iter_events(etree.iterwalk(cell, events=("start", "end", "comment", "pi"))):
            if element.tag in _BLOCK_TAGS:
                self._collect_text(" ")
        return self._take_text()

    def _add_table(self, table: etree._Element, rows: list[list[etree._Element]]) -> None:
        for caption in table.iterchildren("caption"):
            self._builder.add_block(BlockKind.PARAGRAPH, self._read_cell(caption))
        column_names: list[str] = []
        spanning_cells: dict[int, tuple[AnchoredText, int]] = {}
        """By column: a cell of an earlier row, and the index of the first row that it does not cover."""
        for row_index, cells in enumerate(rows):
            is_header = cells[0].getparent().getparent().tag == "thead" or (
                len(cells) > 1 and all(cell.tag == "th" for cell in cells)
            )
            row: list[AnchoredText] = []
            for cell in [*cells, None]:
                while (spanning := spanning_cells.get(len(row))) and row_index < spanning[1]:
                    row.append(spanning[0])
                if cell is not None:
                    content = self._read_cell(cell)
                    spanning_cells[len(row)] = content, row_index + _get_span(cell, "rowspan")
                    row += [content] + [content if is_header else AnchoredText("")] * (_get_span(cell, "colspan") - 1)
            if is_header:
                column_names = [cell.text for cell in row]
            else:
                self._builder.add_table(column_names, [row])
