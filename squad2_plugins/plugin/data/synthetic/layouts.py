"""Passages with the headings, list items and table rows that `squad2_plugins.documents` presents to the reader."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from squad2_plugins.core.evaluation.metrics import get_answer_words
from squad2_plugins.core.records import GoldAnswer, Record
from squad2_plugins.core.text.tokenizer import Tokens
from squad2_plugins.documents.blocks import CELL_SEPARATOR
from squad2_plugins.plugin.data.synthetic.lexicon import FUNCTION_WORDS, QUESTION_WORDS
from squad2_plugins.plugin.data.synthetic.question_rewrites import extract_keywords

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_ITEM = r"(?:(?!and |or )[\w'’-]+ ){0,3}[\w'’-]+"
_ENUMERATION = re.compile(
    rf"\b(?:includ(?:es?|ed|ing)|such as)(?P<items>:? {_ITEM}(?:, (?!and |or ){_ITEM})+,? (?:and|or) {_ITEM})\.(?= |$)"
)
_ITEM_SEPARATOR = re.compile(r"^:? |,? (?:and|or) |, ")
_MAX_CELL_COUNT = 5
_MAX_COLUMN_NAME_WORDS = 6


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def _apply_edits(record: Record, edits: Sequence[_Edit]) -> Record | None:
    """Apply sorted, disjoint edits to the context and move the first answer. Return `None` if one crosses its ends."""
    context = record.context
    for edit in reversed(edits):
        context = context[: edit.start] + edit.text + context[edit.end :]
    if not record.golds:
        return replace(record, context=context)
    if (span := record.golds[0].span) is None or any(edit.start < end < edit.end for edit in edits for end in span):
        return None
    start = span[0] + sum(len(text) - (end - start) for start, end, text in edits if end <= span[0])
    end = span[1] + sum(len(text) - (end - start) for start, end, text in edits if start < span[1])
    return replace(record, context=context, golds=(GoldAnswer(context[start:end], (start, end)),))


def _get_heading(record: Record) -> str:
    """Return the title or else the most frequent name. The question has no influence, so a match reveals no label."""
    names = Counter(_NAME.findall(record.context))
    heading = record.title.replace("_", " ").strip() or max(names, key=names.__getitem__, default="")
    answer_words = {word for gold in record.golds or () for word in get_answer_words(gold.text)}
    return heading if answer_words.isdisjoint(get_answer_words(heading)) else ""


def add_heading(record: Record, tokens: Tokens, rng: random.Random) -> Record | None:
    """Prefix a heading, as an enclosing section's or as the passage's own."""
    if not (heading := _get_heading(record)):
        return None
    return _apply_edits(record, [_Edit(0, 0, heading + rng.choice((".\n", "\n\n")))])


def format_as_list(record: Record, tokens: Tokens, rng: random.Random) -> Record | None:
    """Put each item of an enumeration on its own line or, without one, each of the last sentences."""
    bullet = rng.choice(("-", "*", "•", None))
    match = _ENUMERATION.search(record.context)
    # The full stop that ends the match may belong to an abbreviation.
    if match and tokens.is_sentence_start[tokens.starts >= match.end()][:1].all():
        offset = match.start("items")
        gaps = [(offset + gap.start(), offset + gap.end()) for gap in _ITEM_SEPARATOR.finditer(match["items"])]
        lead_in_end, closing_edits = ":", [_Edit(match.end() - 1, match.end() + 1, "\n\n")]
    else:
        indices = tokens.is_sentence_start.nonzero()[0][1:].tolist()
        if len(indices) < 2:
            return None
        indices = indices[rng.randrange(len(indices) - 1) :]
        gaps = [(int(tokens.ends[index - 1]), int(tokens.starts[index])) for index in indices]
        if rng.random() < 0.5:  # Many lists have no full stops.
            gaps[1:] = [(start - (record.context[start - 1] == "."), end) for start, end in gaps[1:]]
        lead_in_end, closing_edits = "", []
    edits = [
        _Edit(start, end, f"{lead_in_end * (number == 1)}\n{bullet or f'{number}.'} ")
        for number, (start, end) in enumerate(gaps, 1)
    ]
    return _apply_edits(record, edits + closing_edits)


def _get_column_name(question: str) -> str | None:
    keywords = extract_keywords(question)
    if not keywords or len(keywords) > _MAX_COLUMN_NAME_WORDS or keywords[0] in QUESTION_WORDS:
        return None
    name = " ".join(keywords)
    return name[0].upper() + name[1:]


def build_table_row(
    record: Record, siblings: Sequence[Record], is_answerable: bool, rng: random.Random
) -> Record | None:
    """Build a row in which each question of a passage is a column name and its answer is the cell.

    `record` is answerable. Unless `is_answerable`, its own cell is omitted, and the result has no answer.
    """
    if not record.golds or (own_name := _get_column_name(record.question)) is None:
        return None
    own_value = record.golds[0].text.strip()
    answer_words = {word for gold in record.golds for word in get_answer_words(gold.text)} - FUNCTION_WORDS
    name_words = set(get_answer_words(own_name))
    cells: dict[str, str] = {}
    for sibling in rng.sample(siblings, len(siblings)):
        if sibling.golds and len(cells) < _MAX_CELL_COUNT - 1 and (name := _get_column_name(sibling.question)):
            value = sibling.golds[0].text.strip()
            # A cell that mentions the answer, or whose name is nearly the same, may answer the question too.
            is_similar = 2 * len(name_words.intersection(get_answer_words(name))) > len(name_words)
            if not is_similar and answer_words.isdisjoint(get_answer_words(f"{name} {value}")):
                cells[name] = value
    if len(cells) < 2 or not answer_words:
        return None
    lines = [f"{name}: {value}" for name, value in cells.items()]
    prefix = f"{heading}.\n" if (heading := _get_heading(record)) else ""
    if not is_answerable:
        return replace(record, context=prefix + CELL_SEPARATOR.join(lines), golds=())
    index = rng.randint(0, len(lines))
    prefix += CELL_SEPARATOR.join([*lines[:index], f"{own_name}: "])
    context = prefix + CELL_SEPARATOR.join([own_value, *lines[index:]])
    return replace(record, context=context, golds=(GoldAnswer(own_value, (len(prefix), len(prefix) + len(own_value))),))
