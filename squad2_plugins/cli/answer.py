"""`squad2 answer`: answer every question of a file."""

import argparse
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from squad2_plugins.cli.reader_options import add_reader_arguments, load_reader
from squad2_plugins.cli.terminal import print_to_stderr
from squad2_plugins.cli.writers import WRITERS, AnsweredRecords
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import stream_questions
from squad2_plugins.core.formatting import format_count
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.overwrite import FORCE_HELP, Job, check_output_file, write_output_file
from squad2_plugins.core.records import Record
from squad2_plugins.runtime.model_directory import list_model_files, resolve_model_directory
from squad2_plugins.runtime.reader import Reader

if TYPE_CHECKING:
    from squad2_plugins.documents.collection import Collection

_FORMATS_BY_SUFFIX = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "official"}
_EXIT_SKIPPED_QUESTIONS, _EXIT_BROKEN_PIPE = 1, 141


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="JSON, JSON Lines, CSV, TSV, xlsx or Parquet; may be gzipped; - is standard input"
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help=".jsonl, .csv, or .json for the official {id: text} form (default: JSON Lines on standard output)",
    )
    parser.add_argument(
        "--documents",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="answer from these documents, directories or indexes; FILE then needs no contexts",
    )
    parser.add_argument("--format", choices=WRITERS, help="default: from OUT's extension")
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)
    add_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    start_time = time.perf_counter()
    input_path = Path("/dev/stdin" if arguments.file == "-" else arguments.file)
    output_path = None if arguments.output == "-" else Path(arguments.output)
    write_answers = WRITERS[arguments.format or _infer_format(output_path)]
    if arguments.file == "-" and "-" in arguments.documents:
        raise InputError("FILE and --documents cannot both be standard input")
    sources = [input_path, *map(Path, arguments.documents)]
    if output_path:
        job = Job("answer", ", ".join(Job.from_paths("answer", path, output_path).source for path in sources))
        models = {arguments.model, arguments.verifier or arguments.model}
        inputs = [*sources, *(path for model in models for path in list_model_files(resolve_model_directory(model)))]
        check_output_file(output_path, job, inputs=inputs, force=arguments.force)
        output = _open_output_file(output_path, job, arguments.force)
    else:
        output = _open_stdout()
    reader = load_reader(arguments)
    if arguments.documents:
        from squad2_plugins.cli.collection_options import load_collection

        collection = load_collection(arguments.documents, "answer")
        if output_path:
            check_output_file(output_path, job, inputs=map(Path, collection.files), force=arguments.force)
        answers = _AnswerStream(input_path, partial(_ask_collection, reader, collection), require_context=False)
    else:
        answers = _AnswerStream(input_path, reader.answer_records, require_context=True)
    try:
        with _handle_sigterm(), output as stream, _show_progress(answers, stream) as results:
            write_answers(results, stream)
    except BrokenPipeError:  # As after `| head`. Python flushes standard output again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    print_to_stderr(
        f"Answered {format_count(answers.question_count, 'question')} ({answers.abstention_count:,} with no answer) "
        f"in {time.perf_counter() - start_time:.1f} s"
        + (f"; wrote {output_path}" if output_path else "")
        + (f"; skipped {answers.error_count:,} that could not be read" if answers.error_count else "")
        + "".join(f"; {note}" for note in answers.notes)
    )
    return _EXIT_SKIPPED_QUESTIONS if answers.error_count else 0


def _ask_collection(reader: Reader, collection: Collection, records: Iterable[Record]) -> Iterator[Answer]:
    return (replace(reader.ask(record.question, collection), id=record.id) for record in records)


class _AnswerStream:
    """Iterates over the records of a file with their answers, and counts them."""

    def __init__(
        self, input_path: Path, answer_records: Callable[[Iterable[Record]], Iterable[Answer]], *, require_context: bool
    ) -> None:
        self._input_path, self._answer_records, self._require_context = input_path, answer_records, require_context
        self._pending_records: deque[Record] = deque()
        self.notes: list[str] = []
        self.question_count = self.abstention_count = self.error_count = 0

    def __iter__(self) -> Iterator[tuple[Record, Answer]]:
        for answer in self._answer_records(self._read_records()):
            self.question_count += 1
            self.abstention_count += not answer.answer
            yield self._pending_records.popleft(), answer
        if not self.question_count:
            raise InputError(f"{self._input_path}: no question could be read")

    def _read_records(self) -> Iterator[Record]:
        for item in stream_questions(self._input_path, self.notes, require_context=self._require_context):
            if isinstance(item, InputError):
                self.error_count += 1
                print_to_stderr(f"squad2 answer: {item}")
            else:
                self._pending_records.append(item)
                yield item


def _infer_format(output_path: Path | None) -> str:
    suffix = output_path.suffix.lower() if output_path else ""
    if suffix not in _FORMATS_BY_SUFFIX:
        raise InputError(
            f"{output_path}: the output extension must be .jsonl, .csv or .json, got {suffix}; "
            "change it or pass --format"
        )
    return _FORMATS_BY_SUFFIX[suffix]


@contextmanager
def _open_stdout() -> Iterator[TextIO]:
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    yield sys.stdout
    sys.stdout.flush()


@contextmanager
def _open_output_file(path: Path, job: Job, force: bool) -> Iterator[TextIO]:
    with (
        write_output_file(path, job, force=force) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream


@contextmanager
def _handle_sigterm() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM, so that the temporary file is deleted."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


@contextmanager
def _show_progress(results: AnsweredRecords, output_stream: TextIO) -> Iterator[AnsweredRecords]:
    """Show a progress bar if standard error is a terminal and `output_stream` is not."""
    if not sys.stderr.isatty() or output_stream.isatty():
        yield results
        return
    from tqdm import tqdm
    from tqdm.contrib import DummyTqdmFile

    with tqdm(results, unit=" questions", leave=False) as progress_bar, redirect_stderr(DummyTqdmFile(sys.stderr)):
        yield progress_bar
