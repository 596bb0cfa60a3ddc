"""reStructuredText, by docutils, including sources written for Sphinx.

Directives and roles are rewritten to plain constructs before parsing and no transform is run, so nothing is included,
downloaded or expanded recursively, and docutils does not drop the content of directives that it does not know.
"""

import re
from collections.abc import Iterator

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.blocks import (
    TERM_LEVEL,
    AnchoredText,
    BlockKind,
    DocumentBuilder,
    ParsedDocument,
    check_text_length,
    join_texts,
)
from squad2_plugins.documents.parsers.source_map import SourceMap
from squad2_plugins.documents.parsers.text import decode_text

MAX_LINE_LENGTH = 10_000
"""docutils' own default: its inline parser is quadratic in the length of a line."""

_PADDING = "\ue000"
"""A private-use character, removed again after parsing."""

_DIRECTIVE = re.compile(r"^( *+)\.\. +([\w:.+-]+?)::(?: +(.*))?$((?:\n\1 +:[\w-]+:(?: .*)?$)*)", re.MULTILINE)
_ROLE = re.compile(r"(?<![\w`:]):[\w.+-]+(?::[\w.+-]+)?:`[~!]?([^`<]{1,300}?)(?:\s*<[^`>]{0,300}>)?`")
_TABLE_DIRECTIVES = frozenset(["table", "list-table", "csv-table"])
_CODE_DIRECTIVES = frozenset(["code", "code-block", "sourcecode", "parsed-literal", "doctest", "math", "prompt"])
_IGNORED_DIRECTIVES = frozenset(
    ["include", "literalinclude", "raw", "image", "toctree", "contents", "index", "highlight", "role", "default-role",
     "meta", "sectnum", "currentmodule", "module", "tabularcolumns", "rst-class"]
)  # fmt: skip
_IGNORED_NODES = (nodes.Invisible, nodes.system_message, nodes.label, nodes.footnote_reference, nodes.image, nodes.raw)


def parse_document(data: bytes) -> ParsedDocument:
    source = decode_text(data)
    check_text_length(len(source))
    # docutils also ends lines at form feeds and Unicode separators, which would shift its line numbers.
    lines = [re.sub(r"[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", line) for line in re.split(r"\r\n?|\n", source)]
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number} has {len(line):,} characters, over the limit of {MAX_LINE_LENGTH:,}")
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # Above "severe": malformed markup is read as far as possible.
    settings.line_length_limit = 8 * MAX_LINE_LENGTH  # After tab expansion.
    tree = utils.new_document("", settings)
    Parser().parse(_DIRECTIVE.sub(_rewrite_directive, _ROLE.sub(_rewrite_role, "\n".join(lines))), tree)
    converter = _RstConverter(tree, SourceMap(source))
    converter.add_children(tree)
    return converter.builder.build_document()


def _rewrite_role(match: re.Match[str]) -> str:
    """Replace a role by its title, padded to the same shape so that line numbers and table columns stay aligned."""
    before, after = match.string[match.start() : match.start(1)], match.string[match.end(1) : match.end()]
    return _PADDING * len(before) + match[1] + re.sub(r"\S|(?<![\n ]) ", _PADDING, after)


def _rewrite_directive(match: re.Match[str]) -> str:
    indent, name, argument, options = match.groups("")
    if name in _TABLE_DIRECTIVES:
        return match[0]
    if name in _IGNORED_DIRECTIVES:
        return f"{indent}.. ignored{options}"
    # A literal block or an admonition, on the same lines.
    return indent + ("::" if name in _CODE_DIRECTIVES else f".. note:: {argument}") + "\n" * options.count("\n")


class _RstConverter:
    def __init__(self, tree: nodes.document, source_map: SourceMap) -> None:
        self.builder = DocumentBuilder()
        self._source_map = source_map
        self._substitutions = {name: node.astext()[:200] for name, node in tree.substitution_defs.items()}
        self._list_marker = ""

    def add_children(self, parent: nodes.Element, section_level: int = 0, list_depth: int = 0) -> None:
        for index, node in enumerate(parent.children):
            if isinstance(node, _IGNORED_NODES) or not isinstance(node, nodes.Element):
                continue
            if isinstance(node, nodes.tgroup):
                self._add_table(node)
            elif isinstance(node, nodes.list_item):
                self._list_marker = f"{parent.get('bullet') or f'{parent.get("start", 1) + index}.'} "
                self.add_children(node, section_level, list_depth + 1)
            elif isinstance(node, nodes.title) and isinstance(parent, nodes.section):
                self.builder.add_block(BlockKind.HEADING, self._align_node(node), section_level)
            elif isinstance(node, nodes.term | nodes.field_name | nodes.option_group):
                self.builder.add_block(BlockKind.HEADING, self._align_node(node), TERM_LEVEL)
            elif isinstance(node, nodes.FixedTextElement):
                self.builder.add_block(BlockKind.CODE, self._align_node(node), list_depth)
            elif isinstance(node, nodes.TextElement) and self._list_marker:
                content = self._source_map.prepend_list_marker(self._align_node(node), self._list_marker)
                self.builder.add_block(BlockKind.LIST_ITEM, content, list_depth)
                self._list_marker = ""
            elif isinstance(node, nodes.TextElement):
                self.builder.add_block(BlockKind.PARAGRAPH, self._align_node(node), list_depth)
            else:
                self.add_children(node, section_level + isinstance(node, nodes.section), list_depth)
                if isinstance(node, nodes.definition_list | nodes.field_list | nodes.option_list):
                    self.builder.end_definition_list()

    def _add_table(self, table: nodes.tgroup) -> None:
        column_names: list[str] = []
        for part in table.children:
            rows = [[self._align_cell(entry) for entry in row.children] for row in part.children]
            if isinstance(part, nodes.thead):
                column_names = [cell.text for cell in rows[-1]]
            else:
                self.builder.add_table(column_names, rows)

    def _align_cell(self, entry: nodes.Element) -> AnchoredText:
        parts: list[AnchoredText | str] = []
        for node in entry.children:
            if not isinstance(node, _IGNORED_NODES):
                parts += [" " * bool(parts), self._align_node(node)]
        return join_texts(parts)

    def _align_node(self, node: nodes.Node) -> AnchoredText:
        fragments = list(self._iter_fragments(node))
        # A section title has the line number of its underline, and some nodes have none.
        line = (node.line or utils.get_source_line(node)[1] or 1) - 1 - isinstance(node, nodes.title)
        line_count = max(getattr(node, "rawsource", "").count("\n"), sum(text.count("\n") for text in fragments))
        self._source_map.select_lines(line, line + line_count + 3)
        return self._source_map.align_fragments(fragments)

    def _iter_fragments(self, node: nodes.Node) -> Iterator[str]:
        if isinstance(node, nodes.substitution_reference):
            yield self._substitutions.get(node["refname"], node.astext())
        elif isinstance(node, nodes.Text | nodes.option_group):
            yield from node.astext().split(_PADDING)
        elif not isinstance(node, _IGNORED_NODES) or isinstance(node, nodes.target):
            for child in node.children:
                yield from self._iter_fragments(child)
            if not isinstance(node, nodes.Inline):
                yield "\n"
