"""The result of reading a file: its records, and a report of everything that was repaired or skipped."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_count, format_items, format_path
from squad2_plugins.core.records import Record

Ids = list[str | int]


@dataclass(repr=False)
class QuestionFile:
    path: Path
    records: list[Record] = field(default_factory=list)
    repaired_ids: Ids = field(default_factory=list)
    """Questions with an answer whose offset was wrong or absent."""
    contradictory_ids: Ids = field(default_factory=list)
    """Questions marked unanswerable that also list an answer. The flag takes precedence."""
    sentinel_ids: Ids = field(default_factory=list)
    """Questions that are unanswerable because their answer is a sentinel, such as `CANNOTANSWER`."""
    generated_ids: int = 0
    notes: list[str] = field(default_factory=list)
    """The parts of the file that were skipped: title rows, hidden sheets, unused columns, error cells."""

    @property
    def unlabelled_ids(self) -> Ids:
        return [record.id for record in self.records if record.golds is None]

    @property
    def unaligned_ids(self) -> Ids:
        """Answerable questions with no answer in their context: scored, but excluded from training."""
        return [record.id for record in self.records if record.golds and not any(gold.span for gold in record.golds)]

    @property
    def partly_aligned_ids(self) -> Ids:
        """Questions with one answer in their context and another that is not."""
        return [record.id for record in self.records if len({gold.span is None for gold in record.golds or ()}) == 2]

    @property
    def repeated_ids(self) -> Ids:
        return [id for id, count in Counter(record.id for record in self.records).items() if count > 1]

    @property
    def blank_ids(self) -> Ids:
        """Questions whose text or context is blank."""
        return [record.id for record in self.records if _is_blank(record.question) or _is_blank(record.context)]

    def get_counts(self) -> dict[str, int]:
        """Count the questions by state. The repaired and unaligned questions are subsets of the answerable ones."""
        answerable = sum(1 for record in self.records if record.golds)
        unlabelled = len(self.unlabelled_ids)
        return {
            "questions": len(self.records),
            "answerable": answerable,
            "unanswerable": len(self.records) - answerable - unlabelled,
            "unlabelled": unlabelled,
            "repaired": len(self.repaired_ids),
            "unaligned": len(self.unaligned_ids),
        }

    def summary(self) -> str:
        """Return a one-line description, with control characters escaped."""
        counts = self.get_counts()
        kinds = [f"{counts[kind]:,} {kind}" for kind in ("answerable", "unanswerable", "unlabelled") if counts[kind]]
        parts = [f"{format_count(len(self.records), 'question')} ({', '.join(kinds)})"]
        if counts["repaired"]:
            parts.append(f"{counts['repaired']:,} repaired")
        for description, ids in (
            ("unaligned", self.unaligned_ids),
            ("with a no-answer sentinel", self.sentinel_ids),
            ("with an id used more than once", self.repeated_ids),
            ("marked unanswerable despite an answer", self.contradictory_ids),
            ("with a blank question or context", self.blank_ids),
        ):
            if ids:
                parts.append(f"{len(ids):,} {description} ({format_items(ids, 3)})")
        return f"{format_path(self.path)}: {'; '.join(parts + self.notes)}"

    def require_labels(self, purpose: str) -> None:
        """Raise `InputError` if any question is unlabelled. `purpose` names the operation in the message."""
        unlabelled_ids = self.unlabelled_ids
        notes = "".join(f"; {note}" for note in self.notes)
        prefix = f"{format_path(self.path)}: {purpose} needs labels"
        if len(unlabelled_ids) == len(self.records):
            raise InputError(
                f"{prefix}, and this file is unlabelled: no question has an answer or is "
                f'marked "is_impossible": true. It can still be used for prediction{notes}'
            )
        if unlabelled_ids:
            raise InputError(
                f"{prefix}, and {len(unlabelled_ids):,} of {len(self.records):,} questions are unlabelled "
                f'({format_items(unlabelled_ids, 5)}); give each an answer or "is_impossible": true, '
                f"or remove it{notes}"
            )


def _is_blank(text: str) -> bool:
    return not text or text.isspace()
