"""A deterministic train and validation split in which no context occurs in both sets."""

from collections.abc import Sequence
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.records import Record


@dataclass(frozen=True)
class HoldoutSplit:
    """20% of a file's contexts if `held_out`, otherwise the rest. A file with one context is split by question."""

    path: str
    held_out: bool

    def __str__(self) -> str:
        return self.path

    def select_records(self, records: Sequence[Record]) -> list[Record]:
        groups = [record.context for record in records]
        if len(set(groups)) == 1:
            groups = [record.question for record in records]
        shuffled_groups = sorted(set(groups), key=lambda text: xxh3_64_intdigest(text.encode(errors="replace")))
        if len(shuffled_groups) < 2:
            raise InputError(f"{self.path} has too few questions for a holdout split; set validation_data_path")
        held_out_groups = set(shuffled_groups[::5])
        return [
            record for record, group in zip(records, groups, strict=True) if (group in held_out_groups) == self.held_out
        ]
