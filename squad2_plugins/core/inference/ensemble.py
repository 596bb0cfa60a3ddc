"""The score averaging and directory layout of an ensemble, shared by the PyTorch model and the exported one."""

from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from squad2_plugins.core.paths import MEMBERS_DIRECTORY_NAME


def get_member_directory(directory: Path, index: int) -> Path:
    return directory / MEMBERS_DIRECTORY_NAME / str(index)


def list_member_directories(directory: Path) -> list[Path]:
    return list(takewhile(Path.is_dir, (get_member_directory(directory, index) for index in count())))


def average_scores[T](member_scores: Sequence[T]) -> T:
    """Return scores under which each span, and no answer, has the mean of the members' log scores.

    The members are all `Scores` or all `SpanScores`. The result is the geometric mean of their distributions, whatever
    their heads: a member's normalizing constant shifts every span of a window equally.
    """
    members: Sequence[Any] = member_scores
    num_lengths = max(len(member.lengths) for member in members)
    terms = {
        "start": [member.start for member in members],
        "end": [member.end for member in members],
        # The last element of `lengths` applies to all longer spans.
        "lengths": [
            member.lengths[[min(index, len(member.lengths) - 1) for index in range(num_lengths)]] for member in members
        ],
    }
    if span_terms := [member.spans for member in members if member.spans is not None]:
        width = min(spans.shape[2] for spans in span_terms)  # A longer span has probability 0 under some member.
        terms["spans"] = [spans[:, :, :width] for spans in span_terms]
    return type(members[0])(**{name: sum(values) / len(members) for name, values in terms.items()})
