"""Compare the speed and F1 of `squad2 answer`, `Reader` and `squad2 ask` with those of a small transformer, the peer.

python benchmarks/answering.py dev-v2.0.json squadshifts-new-wiki.json --documents covid-qa.json

`squad2 answer` is timed as a whole command, including start-up and I/O. The peer is timed after loading, on a seeded
random sample, and F1 is reported on that sample for both. Run it on an idle machine.
"""

import argparse
import json
import os
import platform
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from commands import PLUGIN_OPTIONS
from tabulate import tabulate

from squad2_plugins.core.evaluation.metrics import aggregate_metrics, compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY
from squad2_plugins.core.process import disable_malloc_trim, get_cpu_count
from squad2_plugins.core.records import Record
from squad2_plugins.runtime.onnx_backend import load_onnx_runtime

SQUAD2_COMMAND = [sys.executable, "-m", "squad2_plugins"]

AnswerFunction = Callable[[Sequence[Record]], list[str]]


@dataclass
class Workload:
    name: str
    records: list[Record]
    sample_size: int

    @property
    def sample_indices(self) -> list[int]:
        return random.Random(0).sample(range(len(self.records)), min(self.sample_size, len(self.records)))


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def time_command(command: Sequence[object], repeats: int, allowed_statuses: Sequence[int] = (0,)) -> float:
    """Return the median wall-clock seconds of `repeats` runs of `command`."""

    def run_command() -> None:
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if result.returncode not in allowed_statuses or "Traceback" in result.stderr:
            sys.exit(f"{result.args} failed:\n{result.stderr[-2000:]}")

    return statistics.median(measure_seconds(run_command) for _ in range(repeats))


def format_f1(records: Sequence[Record], answers: Sequence[str]) -> str:
    pairs = zip(records, answers, strict=True)
    answer_metrics = [
        compute_answer_metrics(answer, [gold.text for gold in record.golds or ()]) for record, answer in pairs
    ]
    return f"{aggregate_metrics(answer_metrics)['f1']:.1f}"


def print_table(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n\n{tabulate(rows, headers, tablefmt='github', disable_numparse=True)}", flush=True)


def write_squad(records: Sequence[Record], path: Path) -> None:
    def serialize_question(record: Record) -> dict[str, object]:
        answers = [{"text": gold.text, "answer_start": (gold.span or (-1,))[0]} for gold in record.golds or ()]
        return {"id": record.id, "question": record.question, "answers": answers}

    groups = groupby(records, lambda record: record.context)
    paragraphs = [{"context": context, "qas": list(map(serialize_question, group))} for context, group in groups]
    path.write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}), encoding="utf-8")


def compare_on_file(
    workload: Workload, peers: dict[str, AnswerFunction], model: Path, directory: Path, repeats: int
) -> None:
    records = workload.records
    input_path, output_path = directory / "questions.json", directory / "answers.jsonl"
    write_squad(records, input_path)
    elapsed = time_command(
        [*SQUAD2_COMMAND, "answer", input_path, "-o", output_path, "--force", "--model", model], repeats
    )
    answers = [json.loads(line)["answer"] for line in output_path.read_bytes().splitlines()]
    rate, sample = len(records) / elapsed, [records[index] for index in workload.sample_indices]
    sample_f1 = format_f1(sample, [answers[index] for index in workload.sample_indices])
    cells = [f"{len(records):,}", f"{elapsed:.2f}", f"{rate:,.0f}", "", sample_f1, format_f1(records, answers)]
    rows = [["`squad2 answer`", *cells]]
    for name, peer in peers.items():
        start_time = time.perf_counter()
        peer_answers = peer(sample)
        elapsed = time.perf_counter() - start_time
        cells = [f"{elapsed:.2f}", f"{len(sample) / elapsed:.2f}", f"{rate * elapsed / len(sample):.0f}x"]
        rows.append([name, f"{len(sample):,}", *cells, format_f1(sample, peer_answers), ""])
    headers = ["", "Questions", "Seconds", "Per second", "Our speedup", f"F1 on {len(sample):,}", "F1 on all"]
    print_table(workload.name, headers, rows)


def measure_median_latency(ask: Callable[[Record], object], records: Sequence[Record]) -> float:
    """Return the median latency of `ask` in milliseconds, after one warm-up call."""
    ask(records[-1])
    return 1000 * statistics.median(measure_seconds(partial(ask, record)) for record in records)


def compare_warm_latency(records: Sequence[Record], peers: dict[str, AnswerFunction], model: Path) -> None:
    from squad2_plugins import Reader

    reader = Reader.load(model)
    our_time = measure_median_latency(lambda record: reader.ask(record.question, record.context), records)
    rows = [["`Reader.ask`", f"{our_time:.2f}", ""]]
    for name, peer in peers.items():
        peer_time = measure_median_latency(lambda record, peer=peer: peer([record]), records)
        rows.append([name, f"{peer_time:.2f}", f"{peer_time / our_time:.1f}x"])
    title = f"One warm question, on each of {len(records)} different passages of about 150 words"
    print_table(title, ["", "Median ms", "Our speedup"], rows)


def compare_cold_start(record: Record, model: Path, archive: Path, directory: Path, repeats: int) -> None:
    passage_path, question_path = directory / "passage.txt", directory / "question.jsonl"
    passage_path.write_text(record.context, encoding="utf-8")
    question_path.write_text(json.dumps({"question": record.question, "context": record.context}) + "\n")
    # allennlp-models downloads these at import unless they exist, which would add network time.
    for name in ("tokenizers/punkt", "corpora/wordnet"):
        (directory / name).mkdir(parents=True)
    os.environ["NLTK_DATA"] = str(directory)
    our_time = time_command(
        [*SQUAD2_COMMAND, "ask", record.question, passage_path, "--model", model], repeats, allowed_statuses=(0, 1)
    )
    peer_time = time_command(
        [sys.executable, "-m", "allennlp", "predict", archive, question_path, *PLUGIN_OPTIONS], repeats
    )
    rows = [
        ["`squad2 ask`", f"{our_time:.2f}", ""],
        ["`allennlp predict`", f"{peer_time:.2f}", f"{peer_time / our_time:.1f}x"],
    ]
    print_table("One question in a new process", ["", "Median seconds", "Our speedup"], rows)


def load_peers(name: str, directory: Path, batch_size: int, record: Record) -> dict[str, AnswerFunction]:
    load_onnx_runtime()
    from transformer_peer import Peer, load_onnx_model, load_pytorch_model

    peers: dict[str, AnswerFunction] = {
        f"{name}, int8, PyTorch": Peer(name, load_pytorch_model(name), batch_size),
        f"{name}, int8, ONNX Runtime": Peer(name, load_onnx_model(name, directory, get_cpu_count()), batch_size),
    }
    for peer in peers.values():
        peer([record])
    return peers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="labelled questions on passages, answered as one file"
    )
    parser.add_argument("--documents", type=Path, metavar="FILE", help="labelled questions on long documents")
    parser.add_argument(
        "--model", type=Path, default=PRETRAINED_DIRECTORY, help="an exported model (default: the shipped one)"
    )
    parser.add_argument(
        "--archive", type=Path, default=PRETRAINED_DIRECTORY, help="the same model, for `allennlp predict`"
    )
    parser.add_argument(
        "--peer", default="deepset/tinyroberta-squad2", help="a Hugging Face model (default: %(default)s)"
    )
    parser.add_argument("--no-peer", action="store_true", help="skip the peer")
    parser.add_argument("--peer-batch-size", type=int, default=8, metavar="N", help="in windows (default: %(default)s)")
    parser.add_argument(
        "--sample", type=int, default=800, metavar="N", help="questions for the peer (default: %(default)s)"
    )
    parser.add_argument(
        "--document-sample", type=int, default=12, metavar="N", help="the same, on documents (default: %(default)s)"
    )
    parser.add_argument(
        "--repeats", type=int, default=3, metavar="N", help="runs of each command; the median is reported (default: 3)"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="use only the first N questions of each file")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    disable_malloc_trim()  # It applies to the peer too.

    def read_records(path: Path) -> list[Record]:
        questions = read_questions(path)
        questions.require_labels("the benchmark")
        return questions.records[: arguments.limit]

    records = [record for path in arguments.files for record in read_records(path)]
    shuffled = random.Random(0).sample(records, len(records))
    one_per_passage = list({record.context: record for record in shuffled}.values())
    by_length = sorted(one_per_passage, key=lambda record: abs(len(record.context.split()) - 150))
    latency_records = by_length[: min(arguments.sample, 100)]
    workloads = [
        Workload(f"{' and '.join(path.name for path in arguments.files)}, as one file", records, arguments.sample),
        Workload("One question for each passage", one_per_passage, max(arguments.sample // 4, 1)),
    ]
    if arguments.documents:
        name = f"{arguments.documents.name}: our reader selects windows by retrieval, and the peer reads all windows"
        workloads.append(Workload(name, read_records(arguments.documents), arguments.document_sample))

    libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "torch", "transformers"))
    print(f"{get_cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, {libraries}")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        peers = {}
        if not arguments.no_peer:
            peers = load_peers(arguments.peer, directory, arguments.peer_batch_size, latency_records[0])
        compare_warm_latency(latency_records, peers, arguments.model)
        for workload in workloads:
            compare_on_file(workload, peers, arguments.model, directory, arguments.repeats)
        compare_cold_start(latency_records[0], arguments.model, arguments.archive, directory, arguments.repeats)


if __name__ == "__main__":
    main()
