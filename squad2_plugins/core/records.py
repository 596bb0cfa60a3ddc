"""The format-independent representation of a question."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class GoldAnswer:
    """A reference answer. Scoring compares with `text`, and training uses `span`."""

    text: str
    span: tuple[int, int] | None = None
    """Code point offsets into the context, end exclusive, or `None` if the context does not contain the answer."""


@dataclass(frozen=True, slots=True)
class Record:
    id: str | int
    question: str
    context: str
    golds: tuple[GoldAnswer, ...] | None = None
    """Empty when the question is unanswerable, `None` when it is unlabelled."""
    title: str = ""
    """The title of the context's article, if the file gives one."""
