"""Time `squad2 report`, including start-up, on 12,000 questions and three systems.

    python benchmarks/report.py dev-v2.0.json

The file's questions are repeated with distinct ids and passages up to that count. The predictions are random, with
offsets, scores and candidates, so that every section of the page is rendered.
"""

import argparse
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record


def repeat_records(records: list[Record]) -> Iterator[Record]:
    for copy_index in itertools.count():
        for record in records:
            yield replace(record, id=f"{record.id}-{copy_index}", context=f"{record.context} ({copy_index})")


def build_squad_document(records: list[Record]) -> dict[str, Any]:
    def serialize_question(record: Record) -> dict[str, Any]:
        answers = [{"text": gold.text, "answer_start": gold.span and gold.span[0]} for gold in record.golds or ()]
        return {"id": record.id, "question": record.question, "answers": answers, "is_impossible": not answers}

    groups = itertools.groupby(records, lambda record: record.context)
    paragraphs = [{"context": context, "qas": list(map(serialize_question, group))} for context, group in groups]
    return {"data": [{"paragraphs": paragraphs}]}


def simulate_prediction(record: Record, generator: random.Random) -> dict[str, Any]:
    word_spans = [match.span() for match in re.finditer(r"\S+", record.context)]
    spans = generator.choices(word_spans, k=5)
    if record.golds and record.golds[0].span and generator.random() < 0.7:
        spans[0] = record.golds[0].span
    candidates = [
        {"answer": record.context[start:end], "start": start, "end": end, "score": generator.random()}
        for start, end in spans
    ]
    probability = generator.betavariate(1, 2) if record.golds else generator.betavariate(2, 1)
    abstention = {"answer": "", "start": None, "end": None, "score": probability}
    best = abstention if probability > 0.5 else candidates[0]
    return {"id": record.id, **best, "no_answer_probability": probability, "candidates": candidates}


def write_json_lines(path: Path, lines: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path, help="a labelled question file")
    parser.add_argument("--questions", type=int, default=12_000)
    parser.add_argument("--systems", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    questions = read_questions(arguments.gold)
    questions.require_labels("this benchmark")
    records = list(itertools.islice(repeat_records(questions.records), arguments.questions))
    generator = random.Random(0)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        input_paths = [write_json_lines(directory / "gold.json", [build_squad_document(records)])]
        for system_index in range(arguments.systems):
            lines = (simulate_prediction(record, generator) for record in records)
            input_paths.append(write_json_lines(directory / f"system-{system_index}.jsonl", lines))
        page_path = directory / "report.html"
        command = [
            sys.executable,
            "-m",
            "squad2_plugins",
            "report",
            *input_paths,
            "-o",
            page_path,
            "--json",
            directory / "m.json",
        ]
        durations = []
        for _ in range(arguments.runs):
            start_time = time.perf_counter()
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
            durations.append(time.perf_counter() - start_time)
        print(
            f"{len(records):,} questions, {arguments.systems} systems: median {statistics.median(durations):.1f} s "
            f"({min(durations):.1f} to {max(durations):.1f}) of {len(durations)} runs; "
            f"the page is {page_path.stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main()
