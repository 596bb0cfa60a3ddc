"""Ordered, multithreaded processing of a record stream in chunks, in constant memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice

from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.pipeline import BatchMapFunction
from squad2_plugins.core.limits import check_lengths
from squad2_plugins.core.records import Record

MAX_CHUNK_QUESTIONS = 2048
MAX_CHUNK_CHARACTERS = 2_000_000

_CONCURRENT_CHUNK_COUNT = 2


def _iter_until_error(records: Iterable[Record], errors: list[Exception]) -> Iterator[Record]:
    """Yield `records` until reading or validating one raises, and append that exception to `errors`."""
    try:
        for record in records:
            check_lengths(record.question, record.context)
            yield record
    except Exception as error:
        errors.append(error)


def iter_chunks(records: Iterable[Record], max_questions: int) -> Iterator[list[Record]]:
    """Yield consecutive records, bounded in count and in the total length of their distinct contexts."""
    chunk: list[Record] = []
    contexts: dict[str, str] = {}
    character_count = 0
    for record in records:
        is_text_limit_reached = character_count >= MAX_CHUNK_CHARACTERS and record.context not in contexts
        if len(chunk) >= max_questions or is_text_limit_reached:
            yield chunk
            chunk, contexts, character_count = [], {}, 0
        if record.context not in contexts:
            contexts[record.context] = record.context
            character_count += len(record.context)
        # Each line of a file has its own copy of a shared context; interning keeps only one in memory.
        context = contexts[record.context]
        chunk.append(record if context is record.context else replace(record, context=context))
    if chunk:
        yield chunk


def map_chunks_pipelined[T](
    process_chunk: Callable[[list[Record], BatchMapFunction], list[T]],
    records: Iterable[Record],
    thread_count: int,
    max_questions: int | None = None,
) -> Iterator[T]:
    """Yield the results of `process_chunk`, whose second argument maps over batches on `thread_count` threads.

    Two chunks are processed at a time, so one is tokenized while the network scores the other. The thread pools
    belong to this call: the caller closes nothing, and a forked process inherits no pool. An exception from `records`
    is raised after the results of all preceding records. `max_questions` lowers the size of a chunk.
    """
    errors: list[Exception] = []
    chunks = iter_chunks(
        _iter_until_error(records, errors), min(max_questions or MAX_CHUNK_QUESTIONS, MAX_CHUNK_QUESTIONS)
    )
    batch_pool, chunk_pool = ThreadPoolExecutor(thread_count), ThreadPoolExecutor(_CONCURRENT_CHUNK_COUNT)

    def map_batches(
        score_batch: Callable[[list[int]], list[list[ScoredSpan]]], batches: list[list[int]]
    ) -> Iterable[list[list[ScoredSpan]]]:
        is_parallel = min(thread_count, len(batches)) > 1
        return batch_pool.map(score_batch, batches) if is_parallel else map(score_batch, batches)

    try:
        first_chunks = list(islice(chunks, 2))
        is_sequential = thread_count == 1 or len(first_chunks) < 2
        pending: deque[Future[list[T]]] = deque()
        for chunk in chain(first_chunks, chunks):
            if is_sequential:
                yield from process_chunk(chunk, map_batches)
                continue
            pending.append(chunk_pool.submit(process_chunk, chunk, map_batches))
            if len(pending) > _CONCURRENT_CHUNK_COUNT:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for pool in (chunk_pool, batch_pool):
            pool.shutdown(wait=False, cancel_futures=True)
    if errors:
        raise errors[0]
