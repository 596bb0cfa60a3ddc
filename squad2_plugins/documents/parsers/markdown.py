"""CommonMark with tables, by markdown-it-py."""

import re
from collections.abc import Iterator
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from squad2_plugins.documents.blocks import AnchoredText, BlockKind, DocumentBuilder, ParsedDocument, check_text_length
from squad2_plugins.documents.parsers.source_map import SourceMap
from squad2_plugins.documents.parsers.text import decode_text

_PARSER = MarkdownIt("commonmark", {"maxNesting": 40}).enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=[\w#]).{0,5000}?\n\1[ \t]*(?=\r?\n)", re.DOTALL)
_FRONT_MATTER_TITLE = re.compile(r"^title *[:=] *[\"']?(.+?)[\"']?\r?$", re.MULTILINE)
_MYST_PROSE_DIRECTIVE = re.compile(r"\{(?!code|literalinclude|toctree|include|eval|math|mermaid|raw)[\w-]+\}")
_MYST_ROLE = re.compile(r"\{[\w:-]+\}$")


def parse_document(data: bytes) -> ParsedDocument:
    source = decode_text(data)
    check_text_length(len(source))
    source_map, builder = SourceMap(source), DocumentBuilder()
    first_line = 0
    if front_matter := _FRONT_MATTER.match(source):
        if title := _FRONT_MATTER_TITLE.search(front_matter[0]):
            title_line = source.count("\n", 0, title.start())
            source_map.select_lines(title_line, title_line + 1)
            builder.add_block(BlockKind.HEADING, source_map.align_fragments([title[1]]))
        first_line, source = front_matter[0].count("\n"), source[front_matter.end() :]
    _add_blocks(source, first_line, source_map, builder)
    return builder.build_document()


def _add_blocks(source: str, first_line: int, source_map: SourceMap, builder: DocumentBuilder) -> None:
    tokens = iter(_PARSER.parse(source))
    heading_level = list_depth = 0
    list_marker = ""
    for token in tokens:
        line, end_line = (first_line + index for index in token.map or (0, 0))
        source_map.select_lines(line + (token.type == "fence"), end_line)
        match token.type:
            case "heading_open" | "heading_close":
                heading_level = int(token.tag[1]) if token.nesting > 0 else 0
            case "list_item_open" | "list_item_close":
                list_depth += token.nesting
                list_marker = f"{token.info}{token.markup} " if token.nesting > 0 else ""
            case "inline" if heading_level:
                builder.add_block(BlockKind.HEADING, source_map.align_fragments(_iter_fragments(token)), heading_level)
            case "inline" if list_marker:
                content = source_map.align_fragments(_iter_fragments(token))
                builder.add_block(BlockKind.LIST_ITEM, source_map.prepend_list_marker(content, list_marker), list_depth)
                list_marker = ""
            case "inline":
                builder.add_block(BlockKind.PARAGRAPH, source_map.align_fragments(_iter_fragments(token)), list_depth)
            case "fence" if _MYST_PROSE_DIRECTIVE.match(token.info):
                _add_blocks(token.content, line + 1, source_map, builder)
            case "fence" | "code_block":
                builder.add_block(BlockKind.CODE, source_map.align_fragments([token.content]), list_depth)
            case "html_block":
                from squad2_plugins.documents.parsers.html import add_html_blocks

                add_html_blocks(token.content, builder, source_map, line)
            case "table_open":
                header, *rows = _read_table_rows(tokens, first_line, source_map)
                builder.add_table([cell.text for cell in header], rows)


def _read_table_rows(tokens: Iterator[Token], first_line: int, source_map: SourceMap) -> list[list[AnchoredText]]:
    rows: list[list[AnchoredText]] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open" and token.map:
            source_map.select_lines(first_line + token.map[0], first_line + token.map[1])
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(source_map.align_fragments(_iter_fragments(token)))
    return rows


def _iter_fragments(inline: Token) -> Iterator[str]:
    children = inline.children or []
    for index, child in enumerate(children, 1):
        if child.type in ("text", "code_inline"):
            precedes_code = index < len(children) and children[index].type == "code_inline"
            yield _MYST_ROLE.sub("", child.content) if precedes_code else child.content
        elif child.type in ("softbreak", "hardbreak"):
            yield "\n"
        elif child.type == "html_inline" and child.content.lower().startswith(("<br", "<li", "<p>")):
            yield " "
