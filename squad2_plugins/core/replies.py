"""Grouping of a batch's answers into one reply per request, for the predictor and the HTTP service."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from squad2_plugins.core.records import Record

JsonDict = dict[str, Any]


def group_answers(
    requests: Sequence[Mapping[str, object]], record_groups: Sequence[Sequence[Record]], answers: Iterable[JsonDict]
) -> list[JsonDict]:
    """Return one reply per request: `{"answers": [...]}` if it has the key `questions`, otherwise its only answer.

    `record_groups[i]` holds the records parsed from `requests[i]`, and `answers` has one item per record, in order.
    """
    remaining = iter(answers)
    return [
        {"answers": list(islice(remaining, len(records)))} if "questions" in request else next(remaining)
        for request, records in zip(requests, record_groups, strict=True)
    ]
