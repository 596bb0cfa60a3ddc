"""The result of answering a question."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Candidate:
    answer: str
    start: int
    end: int
    score: float
    """The probability that this span is the correct answer."""


@dataclass(frozen=True, slots=True)
class Answer:
    """`context[start:end] == answer`. With no answer, `answer` is `""` and the offsets are `None`."""

    id: str | int
    answer: str
    start: int | None
    end: int | None
    score: float
    """The probability that `answer` is correct, whether it is a span or no answer."""
    no_answer_probability: float
    """The reader abstains when this is above the threshold."""
    candidates: tuple[Candidate, ...]
    """The best distinct spans, best first, given even with no answer."""
    reason: str | None = None
    """Why the question was declined without being read. It is in the JSON form only when set."""

    def to_json(self) -> dict[str, Any]:
        # `asdict` takes several times as long.
        return {
            "id": self.id,
            "answer": self.answer,
            "start": self.start,
            "end": self.end,
            "score": self.score,
            "no_answer_probability": self.no_answer_probability,
            "candidates": [
                {"answer": candidate.answer, "start": candidate.start, "end": candidate.end, "score": candidate.score}
                for candidate in self.candidates
            ],
            **({"reason": self.reason} if self.reason else {}),
        }
