"""Concurrent execution of runs on the available GPUs or CPU cores."""

import os
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from squad2_plugins.ablation.runs import BaseRun, Environment
from squad2_plugins.core.process import get_cpu_count


def count_gpus() -> int:
    """Query torch in a subprocess, so that this process does not import it."""
    command = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
    return int(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def execute_runs[T: BaseRun](runs: Sequence[T], max_jobs: int | None, num_gpus: int) -> Iterator[tuple[T, bool]]:
    """Yield each completed run and whether it succeeded. A run gets one GPU, if any, and a share of the cores."""
    num_jobs = max(min(max_jobs or num_gpus or get_cpu_count(), len(runs)), 1)
    device_ids = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(num_gpus)))).split(",")
    free_environments: queue.SimpleQueue[Environment] = queue.SimpleQueue()
    for index in range(num_jobs):
        device = {"CUDA_VISIBLE_DEVICES": device_ids[index % num_gpus]} if num_gpus else {}
        free_environments.put({"OMP_NUM_THREADS": str(max(get_cpu_count() // num_jobs, 1)), **device})

    def execute_run(run: T) -> tuple[T, bool]:
        environment = free_environments.get()
        try:
            return run, run.execute(environment, use_gpu=num_gpus > 0)
        finally:
            free_environments.put(environment)

    pool = ThreadPoolExecutor(num_jobs)
    try:
        for future in as_completed([pool.submit(execute_run, run) for run in runs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
