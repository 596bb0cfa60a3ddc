"""Process-wide settings and threading for training, evaluation and prediction."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.process import disable_malloc_trim


def configure_process(training: bool = False) -> None:
    disable_malloc_trim()
    # oneDNN compiles a kernel per shape, and cached kernels fragment the heap by gigabytes in a long job. Only
    # bfloat16 training benefits from a large cache. Inference reuses a few kernels within each batch.
    cache_capacity = (3072 if has_fast_bfloat16() else 0) if training else 16
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(cache_capacity))
    os.environ.setdefault("LRU_CACHE_CAPACITY", str(max(cache_capacity, 1)))
    # AllenNLP's trainer calls this deprecated function at every step, even with `use_amp` off.
    warnings.filterwarnings("ignore", r"`torch\.cuda\.amp\.", FutureWarning, r"allennlp\.")


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Round denormal numbers to zero: saturated LSTM gates produce them, and they are many times slower on some CPUs.

    The mode applies to all arithmetic on the calling thread, Python's and NumPy's too, so it is restored on exit.
    """
    was_enabled = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_enabled)


def map_batches_parallel[T](process_batch: Callable[[list[int]], T], batches: list[list[int]]) -> Iterable[T]:
    """Process `batches` concurrently, dividing torch's threads among them: an LSTM step parallelizes poorly.

    If gradients are enabled, the batches run sequentially on the calling thread.
    """
    num_threads = torch.get_num_threads()
    num_workers = min(num_threads, len(batches))
    if num_workers < 2 or torch.is_grad_enabled():
        return map(process_batch, batches)

    def initialize_worker() -> None:
        torch.set_num_threads(num_threads // num_workers)
        torch.set_grad_enabled(False)

    try:
        with ThreadPoolExecutor(num_workers, initializer=initialize_worker) as pool:
            return list(pool.map(process_batch, batches))
    finally:
        torch.set_num_threads(num_threads)  # New threads inherit the last value that any thread set.


@cache
def has_fast_bfloat16() -> bool:
    """Return whether this CPU multiplies bfloat16 in hardware."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and torch.backends.mkldnn.is_available()


@contextmanager
def suppress_input_error_traceback() -> Iterator[None]:
    """Print an uncaught `InputError` from this block as its message alone, without a traceback."""
    try:
        yield
    except InputError as error:
        previous_hook, input_error = sys.excepthook, error
        sys.excepthook = lambda exception_type, exception, traceback: (
            print(f"error: {exception}", file=sys.stderr)
            if exception is input_error
            else previous_hook(exception_type, exception, traceback)
        )
        raise
