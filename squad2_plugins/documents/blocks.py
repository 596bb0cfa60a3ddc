"""The output of every parser: markup-free text, its blocks, and a mapping back to the source file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError

CELL_SEPARATOR = ";\n"
TERM_LEVEL = 10
"""The heading level of a term in a definition list: below every section heading."""


class BlockKind(IntEnum):
    """The values are stored in index files."""

    PARAGRAPH = 0
    HEADING = 1
    LIST_ITEM = 2
    CODE = 3
    TABLE_ROW = 4


class Block(NamedTuple):
    """A range of the text, end exclusive."""

    kind: BlockKind
    start: int
    end: int
    level: int = 0
    """For a heading, its level. For other blocks, the number of enclosing list items, its own included."""


class Anchor(NamedTuple):
    """The source position of the character at `offset`. Up to the next anchor, text and source advance together."""

    offset: int
    source_offset: int | None = None
    """`None` in formats whose source is not addressed by character."""
    line: int | None = None
    page: int | None = None


class AnchoredText(NamedTuple):
    text: str
    anchors: Sequence[Anchor] = ()


def join_texts(parts: Sequence[AnchoredText | str]) -> AnchoredText:
    texts, anchors, length = [], [], 0
    for part in parts:
        if not isinstance(part, str):
            anchors += [Anchor(offset + length, *position) for offset, *position in part.anchors]
        texts.append(part if isinstance(part, str) else part.text)
        length += len(texts[-1])
    return AnchoredText("".join(texts), anchors)


@dataclass
class ParsedDocument:
    text: str
    blocks: list[Block]
    anchors: list[Anchor]
    """Sorted by offset. Every block starts at or after the first anchor."""
    warnings: list[str] = field(default_factory=list)
    """Descriptions of content that could not be extracted."""


def check_text_length(character_count: int) -> None:
    if character_count > limits.MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"the text exceeds the limit of {limits.MAX_DOCUMENT_CHARACTERS:,} characters per document "
            "(about three million words); split it into several files"
        )


class DocumentBuilder:
    """Accumulates a parser's blocks in reading order, and enforces the length limit as it does."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._blocks: list[Block] = []
        self._anchors: list[Anchor] = []
        self._length = 0

    def add_block(self, kind: BlockKind, content: AnchoredText, level: int = 0) -> None:
        """Append a block, unless it is blank."""
        text = content.text.rstrip()
        if not text or not content.anchors:
            return
        separator = "" if not self._length else "\n" if kind == BlockKind.LIST_ITEM else "\n\n"
        start = self._length + len(separator)
        self._length = start + len(text)
        check_text_length(self._length)
        self._texts += (separator, text)
        self._blocks.append(Block(kind, start, self._length, level))
        if content.anchors[0].offset:  # Generated text, such as a column name, takes the position of what follows.
            self._anchors.append(Anchor(start, *content.anchors[0][1:]))
        self._anchors += [
            Anchor(offset + start, *position) for offset, *position in content.anchors if offset < len(text)
        ]

    def end_definition_list(self) -> None:
        """Append an empty heading, which ends the scope of the list's last term."""
        self._blocks.append(Block(BlockKind.HEADING, self._length, self._length, TERM_LEVEL))

    def add_table(self, column_names: Sequence[str], rows: Sequence[Sequence[AnchoredText]]) -> None:
        """Append each row as one `Column name: value;` line per nonempty cell."""
        names = [" ".join(name.split()).rstrip(":") for name in column_names]
        for row in rows:
            parts: list[AnchoredText | str] = []
            for index, cell in enumerate(row):
                if cell.text.strip():
                    name = names[index] if index < len(names) else ""
                    parts += [CELL_SEPARATOR * bool(parts), f"{name}: " * bool(name), cell]
            self.add_block(BlockKind.TABLE_ROW, join_texts(parts))

    def build_document(self) -> ParsedDocument:
        return ParsedDocument("".join(self._texts), self._blocks, self._anchors)
