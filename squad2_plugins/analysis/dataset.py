"""Statistics of a question set, and the groups by which scores are broken down."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.records import Record

MAX_SHORT_CONTEXT_WORDS = 100
MAX_SHORT_QUESTION_WORDS = 10
MAX_SHORT_ANSWER_WORDS = 3
QUESTION_TYPES = ("what", "who", "when", "which", "where", "why", "how", "other")

_QUESTION_WORD = re.compile(r"\b(?:(what|when|which|where|why|how)|(who)(?:m|se)?)\b")


class QuestionGroup(NamedTuple):
    key: str
    heading: str
    label: str
    mask: np.ndarray
    """True for each question in the group."""

    @property
    def size(self) -> int:
        return int(self.mask.sum())


def get_question_type(question: str) -> str:
    """Return the first question word at any position: "In what year" gives `what`, and "To whom" gives `who`."""
    match = _QUESTION_WORD.search(question.lower())
    return (match[1] or match[2]) if match else "other"


class DatasetStatistics:
    """Lengths are in whitespace-separated words. An answer length is that of the first gold answer, or 0 if none."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        contexts = dict.fromkeys(record.context for record in records)
        self.passage_lengths = {context: len(context.split()) for context in contexts}
        self.question_lengths = np.array([len(record.question.split()) for record in records])
        self.answer_lengths = np.array([len(record.golds[0].text.split()) if record.golds else 0 for record in records])
        self.is_answerable = np.array([bool(record.golds) for record in records])
        self.is_labelled = np.array([record.golds is not None for record in records])
        self.question_types = [get_question_type(record.question) for record in records]
        id_counts = Counter(str(record.id) for record in records)
        self.duplicate_ids = [question_id for question_id, count in id_counts.items() if count > 1]

    def compute_counts(self) -> dict[str, float]:
        """Return the counts by JSON key and, if any question is labelled, the percentage `no_answer_share`."""
        counts: dict[str, float] = {
            "questions": len(self.records),
            "passages": len(self.passage_lengths),
            "articles": len({record.title for record in self.records if record.title}),
            "answerable": int(self.is_answerable.sum()),
            "unanswerable": int((self.is_labelled & ~self.is_answerable).sum()),
            "unlabelled": int((~self.is_labelled).sum()),
        }
        if self.is_labelled.any():
            counts["no_answer_share"] = 100 * counts["unanswerable"] / int(self.is_labelled.sum())
        return counts

    def build_groups(self) -> list[QuestionGroup]:
        """Return the non-empty groups. The groups with one heading partition the questions."""
        context_lengths = np.array([self.passage_lengths[record.context] for record in self.records])
        partitions = [
            ("context", context_lengths, MAX_SHORT_CONTEXT_WORDS, ""),
            ("question", self.question_lengths, MAX_SHORT_QUESTION_WORDS, ""),
        ]
        if self.is_labelled.all():
            partitions.append(("answer", self.answer_lengths, MAX_SHORT_ANSWER_WORDS, ", or none"))
        groups = []
        for name, lengths, limit, label_suffix in partitions:
            heading, is_short = f"{name.capitalize()} length", lengths <= limit
            groups.append(QuestionGroup(f"short_{name}", heading, f"Up to {limit} words{label_suffix}", is_short))
            groups.append(QuestionGroup(f"long_{name}", heading, f"Over {limit} words", ~is_short))
        types = np.array(self.question_types)
        groups += [QuestionGroup(name, "Question type", name.capitalize(), types == name) for name in QUESTION_TYPES]
        return [group for group in groups if group.size]
