"""Answers that are longer than a span: a sentence with the command that it introduces, a table cell, a whole list."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from squad2_plugins.core.text.retrieval import QueryTerm
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.documents.blocks import CELL_SEPARATOR, TERM_LEVEL, Block, BlockKind
from squad2_plugins.documents.parsers.text import LIST_MARKER
from squad2_plugins.documents.passages import Passage
from squad2_plugins.documents.retrieval import Retrieval
from squad2_plugins.documents.sentences import Sentence

MAX_LIST_CHARACTERS = 10_000
"""A list is followed into neighboring passages until their text reaches this length."""

_MAX_CODE_CHARACTERS = 600
_MIN_CLAUSE_WORDS = 5
"""A shorter sentence, such as `Yes.` or `It depends.`, is given with the next."""

_CELL = re.compile(rf"(?:(?P<name>[^\n]{{1,100}}?): )?(?P<value>.+?)(?:{CELL_SEPARATOR}|\Z)", re.DOTALL)


class Extent(NamedTuple):
    passage: Passage
    start: int
    end: int


def get_clause_extent(passage: Passage, sentence: Sentence, following: list[Sentence], *, with_code: bool) -> Extent:
    """Return the sentence, with the next one if it cannot stand alone or, `with_code`, if that is a code block."""
    start, end = sentence.start, sentence.end
    block, text = passage.blocks[sentence.block_index], passage.text[start:end]
    is_section_heading = block.kind == BlockKind.HEADING and block.level < TERM_LEVEL
    if following and (is_section_heading or text.endswith("?")):  # It stands for the text that it introduces.
        return get_clause_extent(passage, following[0], following[1:], with_code=with_code)
    if block.kind == BlockKind.LIST_ITEM and (marker := LIST_MARKER.match(passage.text, start, end)):
        start = marker.end()
    if not following or block.kind in (BlockKind.TABLE_ROW, BlockKind.CODE):
        return Extent(passage, start, end)
    if passage.blocks[following[0].block_index].kind == BlockKind.CODE:
        is_needed = (with_code or not text.endswith(".")) and following[0].end - end <= _MAX_CODE_CHARACTERS
    else:
        is_item = passage.blocks[following[0].block_index].kind == BlockKind.LIST_ITEM
        is_short = not is_item and len(text.split()) < _MIN_CLAUSE_WORDS
        is_needed = is_short or text.endswith(":") or block.kind == BlockKind.HEADING
    return Extent(passage, start, following[0].end if is_needed else end)


def get_row_extent(passage: Passage, row: Sentence, terms: list[QueryTerm], span: Extent | None) -> Extent:
    """Return the cell that the question asks for, or else `span` if it is inside a value, or else the whole row."""
    question_stems = {term.stems.item(0) for term in terms}
    cells = list(_CELL.finditer(passage.text, row.start, row.end))
    # Cells whose value the question does not mention, with the number of question words in their column's name.
    open_cells = []
    for cell in cells:
        name_stems, value_stems = (set(tokenize(text).words["stem"].tolist()) for text in cell.groups(""))
        if not (value_stems - name_stems) & question_stems:
            open_cells.append((len(name_stems & question_stems), cell.span("value")))
    open_cells.sort(reverse=True)
    counts = [count for count, _ in open_cells]
    if counts and counts[0] > max(counts[1:], default=0):
        return Extent(passage, *open_cells[0][1])
    if span and any(cell.start("value") <= span.start and span.end <= cell.end("value") for cell in cells):
        return span
    return Extent(passage, row.start, row.end)


def get_list_extent(retrieval: Retrieval, sentence: Sentence) -> Extent | None:
    """Return the whole list or table that the sentence introduces or is an entry of. It may span several passages."""
    snapshot, hit = retrieval.snapshot, retrieval.hits[sentence.hit_index]
    passage, block = hit.passage, hit.passage.blocks[sentence.block_index]
    is_lead_in = block.kind not in (BlockKind.LIST_ITEM, BlockKind.TABLE_ROW)
    if is_lead_in and (sentence.end < block.end or block.kind == BlockKind.CODE):
        return None

    def iter_passages(step: int) -> Iterator[Passage]:
        index = hit.passage_index + step
        while 0 <= index < len(snapshot.passage_sizes) and snapshot.get_file(index) is hit.file:
            yield snapshot.get_passage(index)
            index += step

    # The blocks from `start` to `end` of `passage` are the part of the list that is known so far.
    start = end = sentence.block_index + is_lead_in
    following, preceding = iter_passages(1), iter_passages(-1)
    if start == len(passage.blocks) and (neighbor := next(following, None)):
        passage = passage.append_passage(neighbor)
    if start == len(passage.blocks):
        return None
    first_entry = passage.blocks[start]

    def is_in_list(block: Block) -> bool:
        if first_entry.kind == BlockKind.TABLE_ROW:
            return block.kind == BlockKind.TABLE_ROW
        return block.kind != BlockKind.HEADING and block.level >= max(first_entry.level, 1)

    while True:
        if end == len(passage.blocks):
            neighbor = next(following, None)
            if not neighbor or not is_in_list(neighbor.blocks[0]) or len(passage.text) >= MAX_LIST_CHARACTERS:
                break
            passage = passage.append_passage(neighbor)
        if not is_in_list(passage.blocks[end]):
            break
        end += 1
    while not is_lead_in:
        if start == 0:
            neighbor = next(preceding, None)
            if not neighbor or not is_in_list(neighbor.blocks[-1]) or len(passage.text) >= MAX_LIST_CHARACTERS:
                break
            passage, start, end = neighbor.append_passage(passage), len(neighbor.blocks), end + len(neighbor.blocks)
        if not is_in_list(passage.blocks[start - 1]):
            break
        start -= 1
    if sum(block.kind in (BlockKind.LIST_ITEM, BlockKind.TABLE_ROW) for block in passage.blocks[start:end]) < 2:
        return None
    return Extent(passage, passage.blocks[start].start, passage.blocks[end - 1].end)
