"""Passages: the units that are retrieved and read, each with the context that it needs to stand alone."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from squad2_plugins.documents.blocks import TERM_LEVEL, Anchor, Block, BlockKind, ParsedDocument
from squad2_plugins.documents.parsers.text import count_line_ends

# In characters.
_MIN_PASSAGE_LENGTH = 350
"""A shorter passage is continued by the next paragraph of its section."""
_MAX_PASSAGE_LENGTH = 1200
"""A list or a code block stays with the paragraph that introduces it up to this length."""
_MAX_BLOCK_LENGTH = 2000
"""A longer block is split between sentences."""
_MAX_CLAUSE_TITLE_LENGTH = 70
_MAX_CONTEXT_LENGTH = 200
"""Of a heading, a title or a lead-in, where other passages repeat it."""

_SPLIT_POINTS = [re.compile(pattern, re.DOTALL) for pattern in (r".*[.?!]\s*\n\s*", r".*[.?!]\s+", r".*\n\s*", r".*\s")]
_LAST_SENTENCE_START = re.compile(r".*[.?!]\s+(?=[A-Z])", re.DOTALL)
_get_offset = attrgetter("offset")


@dataclass(frozen=True, slots=True)
class Passage:
    """A range of a document's text. Consecutive passages are contiguous, so `text` includes trailing whitespace."""

    text: str
    offset: int
    """Of `text` in the document's text. The offsets of `blocks` and `anchors` index `text`."""
    headings: Sequence[str]
    """The path of section headings, outermost first. Those that `blocks` begins with are included."""
    lead_in: str
    """The sentence in an earlier passage that introduces the list or table that this one continues, or empty."""
    blocks: Sequence[Block]
    anchors: Sequence[Anchor]

    def get_context(self) -> str:
        """Return the headings and the lead-in that `text` lacks, as a prefix for it."""
        own_count = sum(block.kind == BlockKind.HEADING for block in self.blocks)
        parts = [*self.headings[: max(len(self.headings) - own_count, 0)], self.lead_in]
        return "".join(f"{part}{'' if part[-1] in '.:?!' else '.'}\n" for part in parts if part)

    def is_structured(self) -> bool:
        """Return whether this is in a subsection or has a list, a table or code, as is typical of a manual."""
        return len(self.headings) > 1 or any(block.kind > BlockKind.HEADING for block in self.blocks)

    def locate_offset(self, offset: int) -> Anchor:
        """Return the source position of `text[offset]`."""
        anchor = self.anchors[max(bisect_right(self.anchors, offset, key=_get_offset) - 1, 0)]
        if anchor.source_offset is None:
            return anchor._replace(offset=offset)
        line = (anchor.line or 1) + count_line_ends(self.text, anchor.offset, offset)
        return Anchor(offset, anchor.source_offset + offset - anchor.offset, line)

    def append_passage(self, following: Passage) -> Passage:
        """Return the union of this passage and the next one in its document."""
        shift = len(self.text)
        blocks = [block._replace(start=block.start + shift, end=block.end + shift) for block in following.blocks]
        anchors = [anchor._replace(offset=anchor.offset + shift) for anchor in following.anchors]
        text = self.text + following.text
        return Passage(
            text, self.offset, self.headings, self.lead_in, [*self.blocks, *blocks], [*self.anchors, *anchors]
        )

    def to_bytes(self) -> bytes:
        """Serialize as in an index file."""
        fields = (self.text, self.offset, self.headings, self.lead_in, self.blocks, self.anchors)
        return _encode_json(fields).encode(errors="surrogatepass")

    @classmethod
    def from_bytes(cls, data: bytes) -> Passage:
        text, offset, headings, lead_in, blocks, anchors = json.loads(data)
        blocks = [Block(BlockKind(kind), *fields) for kind, *fields in blocks]
        return cls(text, offset, headings, lead_in, blocks, list(map(Anchor._make, anchors)))


_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def _shorten_text(text: str) -> str:
    return " ".join(text[: 2 * _MAX_CONTEXT_LENGTH].split())[:_MAX_CONTEXT_LENGTH]


def get_title(document: ParsedDocument) -> str:
    """Return the first block if it reads like a title, or else an empty string."""
    for block in document.blocks[:1]:
        text = document.text[block.start : block.end]
        if block.kind == BlockKind.HEADING or (len(text) <= _MAX_CONTEXT_LENGTH and not text.endswith((".", "!"))):
            return _shorten_text(text)
    return ""


def split_into_passages(document: ParsedDocument) -> Iterator[Passage]:
    text = document.text
    headings: list[tuple[int, str]] = []
    group: list[Block] = []
    lead_in_block: Block | None = None
    position = Anchor(-1)

    def build_passage(end: int) -> Passage:
        nonlocal position
        start = group[0].start
        first = max(bisect_right(document.anchors, start, key=_get_offset) - 1, 0)
        # Advancing from the previous passage keeps this linear in a long text with few anchors.
        position = max(position, document.anchors[first], key=_get_offset)
        if position.source_offset is not None:
            line = (position.line or 1) + count_line_ends(text, position.offset, start)
            position = Anchor(start, position.source_offset + start - position.offset, line)
        anchors = document.anchors[first + 1 : bisect_left(document.anchors, end, key=_get_offset)]
        return Passage(
            text[start:end],
            start,
            list(dict.fromkeys(heading for _, heading in headings)),
            _get_lead_in(text, lead_in_block) if group[0].kind != BlockKind.HEADING else "",
            [
                Block(kind, block_start - start, block_end - start, level)
                for kind, block_start, block_end, level in group
            ],
            [Anchor(0, *position[1:]), *(Anchor(offset - start, *fields) for offset, *fields in anchors)],
        )

    latest_paragraph: Block | None = None
    previous_kind = BlockKind.PARAGRAPH
    for block in _iter_bounded_blocks(document):
        if group and _starts_passage(text, group, block):
            yield build_passage(block.start)
            group = []
        if previous_kind != block.kind == BlockKind.TABLE_ROW and previous_kind != BlockKind.PARAGRAPH:
            latest_paragraph = None  # It introduces the list or the code between it and this table.
        previous_kind = block.kind
        is_paragraph = block.kind == BlockKind.PARAGRAPH and not block.level
        if not group:
            lead_in_block = None if is_paragraph else latest_paragraph
        if block.kind == BlockKind.HEADING:
            headings = [heading for heading in headings if heading[0] < block.level]
            latest_paragraph = None
            if block.start == block.end:  # The end of a definition list.
                continue
            headings.append((block.level, _shorten_text(text[block.start : block.end]).removeprefix("- ")))
        elif is_paragraph:
            latest_paragraph = block
        group.append(block)
    if group:
        yield build_passage(len(text))


def _starts_passage(text: str, group: list[Block], block: Block) -> bool:
    previous = group[-1]
    if previous.kind == BlockKind.HEADING:
        is_sibling = block.kind == BlockKind.HEADING and TERM_LEVEL != block.level <= previous.level
        return is_sibling or previous.end - group[0].start > _MAX_PASSAGE_LENGTH
    if block.kind in (BlockKind.HEADING, BlockKind.TABLE_ROW) or previous.kind == BlockKind.TABLE_ROW:
        return True
    length = previous.end - group[0].start
    if block.end - group[0].start > (_MAX_PASSAGE_LENGTH if length > _MAX_CONTEXT_LENGTH else _MAX_BLOCK_LENGTH):
        return True
    is_dependent = block.kind != BlockKind.PARAGRAPH or block.level > 0 or text[previous.end - 1] == ":"
    return not is_dependent and length >= _MIN_PASSAGE_LENGTH


def _get_lead_in(text: str, paragraph: Block | None) -> str:
    if paragraph is None:
        return ""
    ending = text[max(paragraph.start, paragraph.end - _MAX_CONTEXT_LENGTH) : paragraph.end]
    earlier_sentences = _LAST_SENTENCE_START.match(ending)
    return _shorten_text(ending[earlier_sentences.end() if earlier_sentences else 0 :])


def _is_clause_title(text: str, blocks: Sequence[Block]) -> bool:
    """Return whether the middle of three blocks is a short, lone list item, as the titles in a contract often are."""
    if len(blocks) < 3:
        return False
    previous, item, following = blocks
    is_alone = previous.kind == following.kind == BlockKind.PARAGRAPH and previous.level == following.level == 0
    return is_alone and text[previous.end - 1] != ":" and item.end - item.start <= _MAX_CLAUSE_TITLE_LENGTH


def _iter_bounded_blocks(document: ParsedDocument) -> Iterator[Block]:
    """Yield the blocks, with long ones split at the best available boundary."""
    text = document.text
    for index, block in enumerate(document.blocks):
        if block.kind == BlockKind.LIST_ITEM and _is_clause_title(text, document.blocks[max(index - 1, 0) : index + 2]):
            block = block._replace(kind=BlockKind.HEADING, level=TERM_LEVEL - 1)
        while block.end - block.start > _MAX_BLOCK_LENGTH:
            low, high = block.start + _MAX_PASSAGE_LENGTH // 2, block.start + _MAX_PASSAGE_LENGTH
            end = next((match.end() for pattern in _SPLIT_POINTS if (match := pattern.match(text, low, high))), high)
            if length := len(text[block.start : end].rstrip()):
                yield block._replace(end=block.start + length)
            kind = block.kind if block.kind in (BlockKind.CODE, BlockKind.TABLE_ROW) else BlockKind.PARAGRAPH
            block = Block(kind, end, block.end, 0 if block.kind == BlockKind.HEADING else block.level)
        yield block
