"""Answer large question files on a running Ray cluster, and write the answers as Parquet.

    pip install ".[ray]"    # in a clone, on every node
    python examples/ray_data.py /shared/questions-*.jsonl.gz -o /shared/answers

The files, the output directory and any `--model` must have the same paths on every node.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from squad2_plugins import InputError, Reader
from squad2_plugins.core.formats import stream_questions
from squad2_plugins.core.process import disable_malloc_trim

SPAN_FIELDS = [("answer", pa.string()), ("start", pa.int64()), ("end", pa.int64()), ("score", pa.float64())]
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("file", "id", "question", "error")),
        *SPAN_FIELDS,
        ("no_answer_probability", pa.float64()),
        ("candidates", pa.list_(pa.struct(SPAN_FIELDS))),
    ]
)
BATCH_SIZE = 2048
BLOCK_BYTES = 4 * 1024**2
"""Actors receive whole blocks. At Ray's default size, one would get over 100,000 questions while the others idle."""


def read_rows(task: dict[str, str]) -> Iterator[dict[str, str]]:
    """Stream a file in any format that `squad2 answer` reads. An invalid line gives a row with an `error`."""
    for item in stream_questions(task["file"]):
        if isinstance(item, InputError):
            row = {"id": "", "question": "", "context": "", "error": str(item)}
        else:
            row = {"id": str(item.id), "question": item.question, "context": item.context, "error": ""}
        # Arrow rejects lone surrogates. Replacing each with a question mark preserves the offsets.
        yield {name: text.encode(errors="replace").decode() for name, text in (task | row).items()}


class AnswerActor:
    """A Ray actor that loads the model once and uses one thread."""

    def __init__(self, model: str | None) -> None:
        disable_malloc_trim()
        self.reader = Reader.load(model, threads=1)

    def __call__(self, batch: pa.Table) -> pa.Table:
        rows: list[dict[str, Any]] = batch.to_pylist()
        answers = self.reader.ask_many((row["question"], row["context"]) for row in rows)
        return pa.Table.from_pylist(
            [
                {"file": row["file"], "error": row["error"]}
                if row["error"]
                else answer.to_json() | row | {"error": None}
                for row, answer in zip(rows, answers, strict=True)
            ],
            SCHEMA,
        )


def answer_files(files: list[Path], output: Path, model: Path | None, actors: int) -> None:
    ray.data.DataContext.get_current().target_max_block_size = BLOCK_BYTES
    tasks = ray.data.from_items([{"file": str(file.resolve())} for file in files], override_num_blocks=len(files))
    answers = tasks.flat_map(read_rows).map_batches(
        AnswerActor,
        fn_constructor_args=[model and str(model.resolve())],
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=1,
        batch_size=BATCH_SIZE,
        batch_format="pyarrow",
    )
    answers.write_parquet(str(output.resolve()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new directory")
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the shipped model")
    parser.add_argument("--actors", type=int, metavar="N", help="default: the CPUs not reserved for I/O")
    parser.add_argument("--address", default="auto", help="default: this machine's cluster")
    arguments = parser.parse_args()
    if arguments.output.exists():
        parser.error(f"{arguments.output} already exists; specify a new directory, so that runs are not mixed")
    if missing_paths := [str(path) for path in (*arguments.files, arguments.model) if path and not path.exists()]:
        parser.error(f"no such file or directory: {', '.join(missing_paths)}")
    ray.init(address=arguments.address, ignore_reinit_error=True)
    cpu_count = int(ray.cluster_resources()["CPU"])
    if cpu_count < 2:
        parser.error(f"the cluster must have at least 2 CPUs, one for I/O and one per actor, got {cpu_count}")
    actors = arguments.actors or cpu_count - max(cpu_count // 8, 1)
    answer_files(arguments.files, arguments.output, arguments.model, actors)


if __name__ == "__main__":
    main()
