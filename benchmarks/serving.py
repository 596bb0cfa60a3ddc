"""Load test of `squad2 serve`: errors, latency, and the server's memory over time.

    python benchmarks/serving.py [FILE] [--clients 32] [--seconds 60] [--batch 1] [--large-clients 0] [--model DIR]

It starts its own server on loopback, and exits with status 1 if any request failed or any reply was incorrect.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numpy as np
import psutil

from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record

SAMPLE_FILE = Path(__file__).parent.parent / "fixtures" / "sample" / "dev-v2.0.json"
INTERVAL_COUNT = 6
LARGE_BATCH_SIZE = 200


class RequestResult(NamedTuple):
    end_time: float
    latency: float
    error: str
    """Empty if the request succeeded."""


@contextmanager
def run_server(model: str | None) -> Iterator[tuple[int, psutil.Process]]:
    """Yield the port and the process of a new server."""
    command = [sys.executable, "-m", "squad2_plugins", "serve", "--port", "0", *(["--model", model] if model else [])]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            for line in process.stderr:
                if match := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("the server did not start")
            Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield int(match[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def send_request(connection: HTTPConnection, records: list[Record]) -> str:
    """Send `records` in one request, and return a description of the error, or `""` if the reply is correct."""
    body = json.dumps([{"id": record.id, "question": record.question, "context": record.context} for record in records])
    try:
        connection.request("POST", "/answer", body.encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
    except (OSError, HTTPException) as error:
        connection.close()
        return type(error).__name__
    if response.status != 200:
        return f"status {response.status}"
    for record, answer in zip(records, json.loads(content), strict=True):
        spans_match = all(
            record.context[span["start"] : span["end"]] == span["answer"] for span in answer["candidates"]
        )
        if answer["id"] != record.id or not spans_match:
            return "the answer does not match its request"
    return ""


def run_client(
    port: int, records: list[Record], batch_size: int, first_index: int, deadline: float
) -> list[RequestResult]:
    """Send consecutive batches of `records`, cyclically from `first_index`, until `deadline`."""
    results = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for offset in count(first_index, batch_size):
            if (start_time := time.perf_counter()) >= deadline:
                break
            error = send_request(connection, [records[(offset + index) % len(records)] for index in range(batch_size)])
            end_time = time.perf_counter()
            results.append(RequestResult(end_time, end_time - start_time, error))
    return results


def format_row(label: str, results: list[RequestResult], seconds: float, batch_size: int, rss_bytes: int) -> str:
    percentiles = np.percentile([1000 * result.latency for result in results] or [np.nan], [50, 95, 99])
    error_count = sum(bool(result.error) for result in results)
    throughput = batch_size * (len(results) - error_count) / seconds
    cells = [label, f"{throughput:,.0f}", str(error_count), *(f"{latency:.1f}" for latency in percentiles)]
    return f"| {' | '.join(cells)} | {rss_bytes / 1e6:.0f} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", default=SAMPLE_FILE, metavar="FILE", help="questions (default: the sample)")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--batch", type=int, default=1, help="questions per request")
    parser.add_argument(
        "--large-clients",
        type=int,
        default=0,
        help=f"additional clients that send {LARGE_BATCH_SIZE} questions per request; the table excludes them",
    )
    parser.add_argument("--model", metavar="DIR")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    client_count, batch_size, interval = arguments.clients, arguments.batch, arguments.seconds / INTERVAL_COUNT
    records = read_questions(arguments.file).records
    batch_sizes = [batch_size] * client_count + [LARGE_BATCH_SIZE] * arguments.large_clients

    with run_server(arguments.model) as (port, process), ThreadPoolExecutor(len(batch_sizes)) as pool:
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            if error := send_request(connection, records[:batch_size]):
                sys.exit(f"the warm-up request failed: {error}")
        rss_samples = [process.memory_info().rss]
        start_time = time.perf_counter()
        interval_ends = [start_time + interval * (index + 1) for index in range(INTERVAL_COUNT)]
        futures = [
            pool.submit(run_client, port, records, size, index * len(records) // len(batch_sizes), interval_ends[-1])
            for index, size in enumerate(batch_sizes)
        ]
        for interval_end in interval_ends:
            time.sleep(max(interval_end - time.perf_counter(), 0))
            rss_samples.append(process.memory_info().rss)
        results = [result for future in futures[:client_count] for result in future.result()]
        elapsed = time.perf_counter() - start_time
        error_counts = Counter(result.error for future in futures for result in future.result() if result.error)

    print(
        f"{client_count} clients, {len(results):,} requests of {batch_size}; {rss_samples[0] / 1e6:.0f} MB at start\n"
    )
    print("| Until | Questions a second | Errors | Median ms | p95 ms | p99 ms | Memory MB |\n|" + "---|" * 7)
    for interval_end, rss_bytes in zip(interval_ends, rss_samples[1:], strict=True):
        interval_results = [result for result in results if interval_end - interval < result.end_time <= interval_end]
        print(format_row(f"{interval_end - start_time:.1f} s", interval_results, interval, batch_size, rss_bytes))
    print(format_row("all", results, elapsed, batch_size, max(rss_samples)))
    for error, error_count in error_counts.most_common():
        print(f"{error_count:,} x {error}")
    return int(bool(error_counts))


if __name__ == "__main__":
    sys.exit(main())
