"""Scheduling of requests on worker threads, so that large requests delay neither small ones nor cancellation."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from squad2_plugins.core.records import Record

# Costs are in characters that the network reads.
_QUESTION_OVERHEAD = 200
MAX_RETRIEVED_CHARACTERS = 8_000
"""About as much of a long context or a collection as retrieval selects for one question."""
_TOKENIZER_SPEEDUP = 20
"""About how many characters are tokenized in the time that the network reads one."""
_MAX_SMALL_REQUEST_COST = 12_000
_TASK_COST = 48_000

_SMALL_REQUEST_WORKERS, _LARGE_REQUEST_WORKERS = 3, 2


def _estimate_cost(record: Record) -> int:
    return _QUESTION_OVERHEAD + len(record.question) + min(len(record.context), MAX_RETRIEVED_CHARACTERS)


def _is_small(records: Sequence[Record], costs: Sequence[int]) -> bool:
    tokenizer_cost = sum(map(len, {record.context for record in records})) // _TOKENIZER_SPEEDUP
    return tokenizer_cost + sum(costs) <= _MAX_SMALL_REQUEST_COST


def _split_into_tasks(records: Sequence[Record], costs: Sequence[int]) -> Iterator[list[int]]:
    """Partition the indices of `records` into tasks of bounded cost, in order of context length for dense batches."""
    task: list[int] = []
    cost = 0
    for index in sorted(range(len(records)), key=lambda index: len(records[index].context)):
        task.append(index)
        cost += costs[index]
        # Each task may tokenize its context again, so it must be large enough to amortize that.
        if cost >= max(_TASK_COST, len(records[index].context) // _TOKENIZER_SPEEDUP):
            yield task
            task, cost = [], 0
    if task:
        yield task


class Scheduler:
    """Runs small and large requests in separate thread pools.

    A request submits one task at a time. Large requests therefore share their pool round-robin, and a cancelled
    request stops at the end of its current task. `extra_question_cost` is for text that records do not contain.
    """

    def __init__(self, extra_question_cost: int = 0) -> None:
        self._extra_question_cost = extra_question_cost
        self._small_pool = ThreadPoolExecutor(_SMALL_REQUEST_WORKERS)
        self._large_pool = ThreadPoolExecutor(_LARGE_REQUEST_WORKERS)

    async def map_records[T](
        self, function: Callable[[list[Record]], Iterable[T]], records: Sequence[Record]
    ) -> list[T]:
        """Return the results of `function`, which yields one per record, in the order of `records`."""

        def run_task(indices: list[int]) -> dict[int, T]:
            return dict(zip(indices, function([records[index] for index in indices]), strict=True))

        costs = [_estimate_cost(record) + self._extra_question_cost for record in records]
        pool = self._small_pool if _is_small(records, costs) else self._large_pool
        results: dict[int, T] = {}
        for indices in _split_into_tasks(records, costs):
            results |= await asyncio.wrap_future(pool.submit(run_task, indices))
        return [results[index] for index in range(len(records))]
