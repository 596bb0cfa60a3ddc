"""Word documents, by python-docx. The `line` of a position is the number of its paragraph in the body."""

import io
import re
import zipfile
from collections.abc import Iterator

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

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

MAX_UNPACKED_BYTES = 512 * 1024**2
MAX_XML_BYTES = 100 * 1024**2

_PARAGRAPH, _TABLE, _ROW, _CELL = qn("w:p"), qn("w:tbl"), qn("w:tr"), qn("w:tc")
_TEXT, _PAGE_BREAK, _VALUE = qn("w:t"), qn("w:lastRenderedPageBreak"), qn("w:val")
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Tracked deletions, paragraph properties (which have `tab` elements too), and the second copy of each text box.
_IGNORED_TAGS = (
    qn("w:del"),
    qn("w:moveFrom"),
    qn("w:tabs"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
_HEADING_STYLE = re.compile(r"heading (\d)")
_CODE_STYLE = re.compile(r"\bcode\b|preformatted")


def parse_document(data: bytes) -> ParsedDocument:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise InputError("is not a DOCX archive; if it is password-protected or a .doc, save it as a plain .docx")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_unpacked_size(archive)
    document = docx.Document(io.BytesIO(data))
    styles = {style.style_id: style.element for style in document.styles}
    body = document.element.body
    etree.strip_elements(body, *_IGNORED_TAGS)
    converter = _DocxConverter(styles, has_pages=next(body.iter(_PAGE_BREAK), None) is not None)
    for relationship in document.part.rels.values():
        if relationship.reltype == RELATIONSHIP_TYPE.FOOTNOTES and not relationship.is_external:
            footnotes = parse_xml(relationship.target_part.blob)
            converter.footnotes = {
                note.get(qn("w:id")): "".join(node.text or "" for node in note.iter(_TEXT)).strip()
                for note in footnotes
            }
    converter.add_children(body)
    return converter.builder.build_document()


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """Check the declared sizes, past which `zipfile` does not inflate."""
    total_size = sum(member.file_size for member in archive.infolist())
    xml_size = sum(member.file_size for member in archive.infolist() if member.filename.endswith((".xml", ".rels")))
    for name, size, limit in (("content", total_size, MAX_UNPACKED_BYTES), ("XML", xml_size, MAX_XML_BYTES)):
        if size > limit:
            raise InputError(f"its {name} unpacks to {size:,} bytes, over the limit of {limit:,}; split the document")


def _iter_children(parent: etree._Element, *tags: str) -> Iterator[etree._Element]:
    """Yield the children with these tags, looking through wrappers such as content controls."""
    for child in parent:
        if child.tag in tags:
            yield child
        else:
            yield from _iter_children(child, *tags)


def _get_property(element: etree._Element | None, path: str, default: str = "") -> str | None:
    """Return the `w:val` of the element at a path like `pPr/pStyle`, `default` if it has none, `None` if absent."""
    child = None if element is None else element.find("/".join(qn(f"w:{name}") for name in path.split("/")))
    return None if child is None else child.get(_VALUE, default)


def _is_bold(element: etree._Element) -> bool:
    runs = [node.getparent() for node in element.iter(_TEXT) if (node.text or "").strip()]
    return bool(runs) and all(_get_property(run, "rPr/b", "1") in ("1", "true") for run in runs)


class _DocxConverter:
    def __init__(self, styles: dict[str | None, etree._Element], has_pages: bool) -> None:
        self.builder = DocumentBuilder()
        self.footnotes: dict[str, str] = {}
        self._styles = styles
        self._paragraph_number = 0
        # A DOCX file has no pages, but Word records where they broke when it last laid the file out.
        self._page = 1 if has_pages else None

    def add_children(self, parent: etree._Element) -> None:
        for child in _iter_children(parent, _PARAGRAPH, _TABLE):
            if child.tag == _TABLE:
                self._add_table(child)
            else:
                self._add_paragraph(child)

    def _add_paragraph(self, paragraph: etree._Element) -> None:
        content = self._read_paragraph(paragraph)
        style = self._styles.get(_get_property(paragraph, "pPr/pStyle"))
        style_name = (_get_property(style, "name") or "").lower()
        outline_level = _get_property(paragraph, "pPr/outlineLvl") or _get_property(style, "pPr/outlineLvl") or "9"
        list_id = _get_property(paragraph, "pPr/numPr/numId") or _get_property(style, "pPr/numPr/numId") or "0"
        if style_name.startswith("toc ") or not content.text:
            return
        if heading := _HEADING_STYLE.fullmatch(style_name):
            self.builder.add_block(BlockKind.HEADING, content, int(heading[1]))
        elif style_name == "title" or int(outline_level) < 9:  # Outline level 9 is body text.
            self.builder.add_block(BlockKind.HEADING, content, 0 if style_name == "title" else int(outline_level) + 1)
        elif list_id != "0":
            level = int(_get_property(paragraph, "pPr/numPr/ilvl") or 0) + 1
            self.builder.add_block(BlockKind.LIST_ITEM, join_texts(["- ", content]), level)
        elif _CODE_STYLE.search(style_name):
            self.builder.add_block(BlockKind.CODE, content)
        elif style_name == "definition term" or (
            len(content.text) < 80 and not content.text.endswith((".", "!")) and _is_bold(paragraph)
        ):
            self.builder.add_block(BlockKind.HEADING, content, TERM_LEVEL)
        else:
            self.builder.add_block(BlockKind.PARAGRAPH, content)
        for reference in paragraph.iter(qn("w:footnoteReference")):
            footnote = self.footnotes.get(reference.get(qn("w:id")), "")
            self.builder.add_block(BlockKind.PARAGRAPH, AnchoredText(footnote, [self._get_anchor()]))

    def _get_anchor(self) -> Anchor:
        return Anchor(0, None, self._paragraph_number, self._page)

    def _read_paragraph(self, paragraph: etree._Element, count_pages: bool = True) -> AnchoredText:
        self._paragraph_number += 1
        parts: list[AnchoredText] = []
        for node in paragraph.iter(_TEXT, _PAGE_BREAK, _PARAGRAPH, *_CHARACTERS):
            if node.tag == _PAGE_BREAK:
                self._page = (self._page or 1) + count_pages
                continue
            text = node.text or "" if node.tag == _TEXT else _CHARACTERS.get(node.tag, " ")
            if text := text if parts else text.lstrip():
                parts.append(AnchoredText(text, [self._get_anchor()]))
        return join_texts(parts)

    def _add_table(self, table: etree._Element) -> None:
        elements = list(_iter_children(table, _ROW))
        if all(len(list(_iter_children(row, _CELL))) < 2 for row in elements):  # A frame around paragraphs.
            return self.add_children(table)
        rows: list[list[AnchoredText]] = []
        for element in elements:
            rows.append(self._read_row(element, rows[-1] if rows else []))
        is_marked_header = _get_property(elements[0], "trPr/tblHeader") is not None or _is_bold(elements[0])
        # The first row of an unmarked two-column table may be a key and a value like the rest.
        if len(rows) > 1 and (is_marked_header or len(rows[0]) > 2):
            self.builder.add_table([cell.text for cell in rows[0]], rows[1:])
        else:
            self.builder.add_table([], rows)

    def _read_row(self, element: etree._Element, previous_row: list[AnchoredText]) -> list[AnchoredText]:
        row: list[AnchoredText] = []
        first_page = self._page
        for cell in _iter_children(element, _CELL):
            parts: list[AnchoredText | str] = []
            count_pages = self._page == first_page  # Word repeats a page break in every cell of the row.
            for paragraph in _iter_children(cell, _PARAGRAPH):
                if (content := self._read_paragraph(paragraph, count_pages)).text:
                    parts += [" " * bool(parts), content]
            is_merged = _get_property(cell, "tcPr/vMerge", "continue") == "continue" and len(row) < len(previous_row)
            row.append(previous_row[len(row)] if is_merged else join_texts(parts))
            row += [AnchoredText("")] * (min(int(_get_property(cell, "tcPr/gridSpan") or 1), 63) - 1)
        return row
