"""An answer from a collection, with its source."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from squad2_plugins.core.inference.answer import Answer, Candidate
from squad2_plugins.documents.blocks import Anchor, BlockKind
from squad2_plugins.documents.extents import Extent
from squad2_plugins.documents.retrieval import Hit
from squad2_plugins.documents.sentences import Sentence
from squad2_plugins.documents.sources import STDIN, get_extension


@dataclass(frozen=True, slots=True)
class CollectionCandidate(Candidate):
    """`start` and `end` index the file for plain text, Markdown and reStructuredText, or else its extracted text."""

    file: str
    line: int | None
    """From 1. In a DOCX file, the number of the paragraph; in a PDF, `None`."""
    page: int | None
    location: str
    """The file with its line or page, for display."""
    heading: str
    """The path of section headings, joined by ` > `."""
    sentence: str
    passage: str
    passage_start: int
    passage_end: int
    """`passage[passage_start:passage_end] == answer`."""


SOURCE_FIELDS = tuple(field.name for field in fields(CollectionCandidate)[len(fields(Candidate)) :])


@dataclass(frozen=True, slots=True)
class CollectionAnswer(Answer):
    """The source fields are those of the first candidate, or `None` when there is no answer."""

    candidates: tuple[CollectionCandidate, ...]
    _: KW_ONLY
    file: str | None = None
    line: int | None = None
    page: int | None = None
    location: str | None = None
    heading: str | None = None
    sentence: str | None = None
    passage: str | None = None
    passage_start: int | None = None
    passage_end: int | None = None

    def to_json(self) -> dict[str, Any]:
        json_fields = Answer.to_json(self)
        for candidate_fields, candidate in zip(json_fields["candidates"], self.candidates, strict=True):
            candidate_fields |= get_source_fields(candidate)
        return json_fields | get_source_fields(self)


def get_source_fields(answer: CollectionAnswer | CollectionCandidate) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in SOURCE_FIELDS}


def build_candidate(hit: Hit, sentence: Sentence, extent: Extent, score: float) -> CollectionCandidate:
    passage, start, end = extent
    first, last = passage.locate_offset(start), passage.locate_offset(end - 1)
    if first.source_offset is None or last.source_offset is None:
        file_start, file_end = passage.offset + start, passage.offset + end
    else:
        file_start, file_end = first.source_offset, max(last.source_offset, first.source_offset) + 1
    shift = hit.passage.offset - passage.offset
    sentence_start, sentence_end = sentence.start + shift, sentence.end + shift
    if sentence_end <= start and hit.passage.blocks[sentence.block_index].kind == BlockKind.HEADING:
        sentence_start = start
    return CollectionCandidate(
        answer=passage.text[start:end],
        start=file_start,
        end=file_end,
        score=score,
        file=hit.file.name,
        line=first.line,
        page=first.page,
        location=_format_location(hit.file.name, first),
        heading=" > ".join(hit.passage.headings),
        sentence=passage.text[min(sentence_start, start) : max(sentence_end, end)],
        passage=passage.text.rstrip(),
        passage_start=start,
        passage_end=end,
    )


def _format_location(name: str, position: Anchor) -> str:
    if position.page is not None:
        return f"{name}, page {position.page}"
    if get_extension(name) == ".docx":
        return f"{name}, paragraph {position.line}"
    return f"{'(standard input)' if name == STDIN else name}:{position.line}"
