"""Measure reading throughput for each file and, with --shapes, for its questions in every supported format.

python benchmarks/reading.py --shapes dev-v2.0.json
"""

import argparse
import csv
import gzip
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record


def get_gold_spans(record: Record) -> list[tuple[str, int, int]]:
    return [(gold.text, *(gold.span or (-1, -1))) for gold in record.golds or ()]


def build_json_shapes(records: Sequence[Record]) -> dict[str, Any]:
    rows, tasks, retrieved, paragraphs, mrqa = [], [], [], [], []
    for context, group in groupby(records, lambda record: record.context):
        qas, detected = [], []
        for record in group:
            question_fields = {"id": str(record.id), "question": record.question}
            golds = get_gold_spans(record)
            texts, starts = [text for text, _, _ in golds], [start for _, start, _ in golds]
            qas.append(
                {**question_fields, "answers": [{"text": text, "answer_start": start} for text, start, _ in golds]}
            )
            detected_answers = [{"text": text, "char_spans": [[start, end - 1]]} for text, start, end in golds]
            detected.append({**question_fields, "answers": texts, "detected_answers": detected_answers})
            rows.append({**question_fields, "context": context, "answers": {"text": texts, "answer_start": starts}})
            result = [{"value": {"text": text, "start": start, "end": end}} for text, start, end in golds]
            tasks.append({"data": {**question_fields, "text": context}, "annotations": [{"result": result}]})
            retrieved.append({**question_fields, "answers": texts, "ctxs": [{"text": context}]})
        paragraphs.append({"context": context, "qas": qas})
        mrqa.append({"context": context, "qas": detected})
    return {
        "squad.json": {"data": [{"paragraphs": paragraphs}]},
        "hugging-face.jsonl": rows,
        "simpletransformers.json": paragraphs,
        "mrqa.jsonl.gz": mrqa,
        "label-studio.json": tasks,
        "dpr.json": retrieved,
    }


def write_shapes(records: Sequence[Record], output_directory: Path) -> Iterator[Path]:
    import openpyxl
    import pyarrow
    import pyarrow.parquet
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    shapes = build_json_shapes(records)
    for name, value in shapes.items():
        data = ("\n".join(map(json.dumps, value)) if ".jsonl" in name else json.dumps(value)).encode()
        (output_directory / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(shapes["hugging-face.jsonl"]), output_directory / "hugging-face.parquet"
    )
    table = [["context", "question", "answer"]]
    table += [[record.context, record.question, record.golds[0].text if record.golds else ""] for record in records]
    for name, separator in (("table.csv", ","), ("table.tsv", "\t")):
        with (output_directory / name).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(table)
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for cells in table:
        sheet.append([ILLEGAL_CHARACTERS_RE.sub(" ", cell) for cell in cells])
    workbook.save(output_directory / "table.xlsx")
    yield from sorted(output_directory.iterdir())


def measure_reading(path: Path, label: str, repeats: int) -> None:
    seconds = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        question_count = len(read_questions(path).records)
        seconds.append(time.perf_counter() - start_time)
    print(f"| {label} | {question_count:,} | {min(seconds):.3f} | {question_count / min(seconds):,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--shapes", action="store_true", help="also time each file's questions in every shape")
    parser.add_argument("--repeats", type=int, default=3, help="reads of each file; the fastest counts (default: 3)")
    arguments = parser.parse_args()
    print("| File | Questions | Seconds | Questions per second |\n|---|--:|--:|--:|")
    for path in arguments.files:
        measure_reading(path, path.name, arguments.repeats)
        if arguments.shapes:
            with tempfile.TemporaryDirectory() as output_directory:
                for shape in write_shapes(read_questions(path).records, Path(output_directory)):
                    measure_reading(shape, f"{path.name} as {shape.name}", arguments.repeats)


if __name__ == "__main__":
    main()
