"""Time and memory of `squad2 index` from 1 to 10 million words, and the latency of questions on the largest index.

    python benchmarks/collection_scaling.py train-v2.0.json

The documents are Markdown files of 10,000 words, whose paragraphs are runs of sentences drawn from SQuAD's.
The questions are SQuAD's too. Times are wall-clock, with CPU time in parentheses.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from squad2_plugins import Reader
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record
from squad2_plugins.documents.collection import Collection

WORDS_PER_FILE = 10_000
COLD_RUNS = 7
WARM_QUESTIONS = 300

# A child's peak memory starts at that of the process that forked it, so a small process launches each command.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def write_document(path: Path, articles: Sequence[tuple[str, list[str]]], generator: random.Random) -> None:
    sections, word_count = [], 0
    while word_count < WORDS_PER_FILE:
        title, sentences = generator.choice(articles)
        paragraphs = [" ".join(generator.choices(sentences, k=generator.randint(2, 7))) for _ in range(3)]
        sections.append("\n\n".join([f"## {title}", *paragraphs]))
        word_count += len(sections[-1].split())
    path.write_text("\n\n".join(sections), encoding="utf-8")


def run_command(*arguments: object) -> tuple[float, ...]:
    """Run `squad2`, and return its wall-clock seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "squad2_plugins", *map(str, arguments)]
    return tuple(map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()))


def measure_call(function: Callable[..., object], *arguments: object) -> tuple[float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - start, time.process_time() - cpu_start


def report_ratio(name: str, baseline_name: str, pairs: Sequence[tuple[Sequence[float], Sequence[float]]]) -> None:
    (wall, cpu), (base_wall, base_cpu) = (
        [1000 * median(pair[side][clock] for pair in pairs) for clock in (0, 1)] for side in (0, 1)
    )
    print(
        f"{name}: {wall:.1f} ms ({cpu:.1f}); on {baseline_name}: {base_wall:.1f} ms ({base_cpu:.1f}); "
        f"ratio {wall / base_wall:.1f} ({cpu / base_cpu:.1f})"
    )


def measure_questions(records: Sequence[Record], index_path: Path, text_path: Path) -> None:
    question = records[0].question
    text_path.write_text(records[0].context, encoding="utf-8")
    pairs = [
        (run_command("ask", question, index_path), run_command("ask", question, text_path)) for _ in range(COLD_RUNS)
    ]
    report_ratio("Cold `squad2 ask`", "one file", pairs)
    reader, collection = Reader.load(), Collection.load(index_path)
    pairs = [
        (
            measure_call(reader.ask, record.question, collection),
            measure_call(reader.ask, record.question, record.context),
        )
        for record in records
    ]
    report_ratio("Warm question", "one paragraph", pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 2, 5, 10], metavar="N")
    arguments = parser.parse_args()
    records, generator = read_questions(arguments.train).records, random.Random(0)
    sentences_by_title: dict[str, list[str]] = {}
    for title, context in dict.fromkeys((record.title, record.context) for record in records):
        sentences_by_title.setdefault(title.replace("_", " "), []).extend(re.split(r"(?<=\.) (?=[A-Z])", context))
    records = generator.sample(records, WARM_QUESTIONS)
    with TemporaryDirectory() as directory:
        documents_directory, index_path = Path(directory, "documents"), Path(directory, "index")
        documents_directory.mkdir()
        for millions in sorted(arguments.millions):
            for number in range(len(os.listdir(documents_directory)), millions * 1_000_000 // WORDS_PER_FILE):
                write_document(documents_directory / f"{number}.md", list(sentences_by_title.items()), generator)
            index_path.unlink(missing_ok=True)
            seconds, cpu_seconds, megabytes = run_command("index", documents_directory, "-o", index_path)
            print(
                f"Indexing {millions} million words: {seconds:.1f} s ({cpu_seconds:.1f}), peak {megabytes:,.0f} MB, "
                f"file {index_path.stat().st_size / 1024**2:,.0f} MB",
                flush=True,
            )
        write_document(documents_directory / "0.md", list(sentences_by_title.items()), generator)
        seconds, cpu_seconds, megabytes = run_command("index", documents_directory, "-o", index_path)
        print(f"Indexing again after one file changed: {seconds:.1f} s ({cpu_seconds:.1f}), peak {megabytes:,.0f} MB")
        measure_questions(records, index_path, Path(directory, "paragraph.txt"))


if __name__ == "__main__":
    main()
