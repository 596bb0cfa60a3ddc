"""Reading of a question file into records."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import batched, chain
from pathlib import Path

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.alignment import Aligner
from squad2_plugins.core.formats.delimited import read_csv_rows
from squad2_plugins.core.formats.detection import FileFormat, detect_format
from squad2_plugins.core.formats.files import ParsedRow, get_extension, open_bytes, read_remaining_bytes
from squad2_plugins.core.formats.ids import GENERATED_PREFIX, generate_id, has_generated_prefix
from squad2_plugins.core.formats.json_rows import read_json_rows, read_jsonl_rows
from squad2_plugins.core.formats.labels import Label, read_labels, remove_sentinels
from squad2_plugins.core.formats.parquet import read_parquet_rows
from squad2_plugins.core.formats.question_file import QuestionFile
from squad2_plugins.core.formats.shapes import Entry, add_error_location, iter_entries
from squad2_plugins.core.formatting import format_path
from squad2_plugins.core.records import GoldAnswer, Record

_ENTRY_BATCH_SIZE = 256


def read_questions(path: str | os.PathLike[str]) -> QuestionFile:
    """Read every question in the file and align its answers. The first error raises `InputError`."""
    file = QuestionFile(Path(path))
    with _add_path_to_errors(file.path):
        with open_bytes(file.path) as stream:
            file_format, stream = detect_format(stream, get_extension(file.path))
            data = read_remaining_bytes(stream)
        builder = _RecordBuilder(file)
        entries = _iter_file_entries(_parse_rows(data, file_format, file.notes))
        # Alternating between parsing and alignment for every entry is slower, as each evicts the other from the cache.
        for entry in chain.from_iterable(batched(entries, _ENTRY_BATCH_SIZE, strict=False)):
            if isinstance(entry, InputError):
                raise entry
            builder.add_entry(entry)
        builder.finish_file()
    return file


def stream_questions(
    path: str | os.PathLike[str], notes: list[str] | None = None, require_context: bool = True
) -> Iterator[Record | InputError]:
    """Yield every question in the file without labels, or an `InputError` for an invalid line, row or question.

    JSON Lines take constant memory. An error that makes the rest of the file unreadable is raised. Descriptions of
    skipped rows, columns and sheets are appended to `notes`.

    Without `require_context`, a missing context is empty, a JSON string is a question, and a `.txt` file or standard
    input without a header has one question per line.
    """
    path = Path(path)
    with _add_path_to_errors(path), open_bytes(path) as stream:
        file_format, stream = detect_format(stream, get_extension(path))
        if file_format == "jsonl":
            items = _stream_records(read_jsonl_rows(stream), lambda: _reread_jsonl_rows(path), require_context)
        else:
            data = read_remaining_bytes(stream)
            allow_headerless = not require_context and get_extension(path) in ("", ".txt")
            parse_rows = partial(
                _parse_rows, data, file_format, require_context=require_context, allow_headerless=allow_headerless
            )
            items = _stream_records(parse_rows([] if notes is None else notes), lambda: parse_rows([]), require_context)
        for item in items:
            yield add_error_location(format_path(path), item) if isinstance(item, InputError) else item


class _RecordBuilder:
    """Fills a `QuestionFile` entry by entry, so that the parsed rows need not be kept."""

    def __init__(self, file: QuestionFile) -> None:
        self.file = file
        self.aligners: dict[str, Aligner] = {}
        self.reserved_ids: set[object] = set()
        self.has_labels = False
        # Indices into `file.records`. Generated ids are final only after the last entry.
        self.generated: list[int] = []
        self.repaired: list[int] = []
        self.contradictory: list[int] = []
        self.sentinel: list[int] = []
        self.without_answers: list[int] = []

    def add_entry(self, entry: Entry) -> None:
        location, id, question, context, title, fields = entry
        index = len(self.file.records)
        try:
            labels, is_impossible = read_labels(fields, context)
        except InputError as error:
            raise add_error_location(location, error, id) from None
        if id is None:
            id = f"{GENERATED_PREFIX}{index + 1}"
            self.generated.append(index)
        elif has_generated_prefix(id):
            self.reserved_ids.add(id)
        if labels and not (labels := remove_sentinels(labels, context)):
            is_impossible = True
            self.sentinel.append(index)
        aligner = self.aligners.get(context) or self.aligners.setdefault(context, Aligner(context))
        golds: tuple[GoldAnswer, ...] | None = None
        if is_impossible:
            golds = ()
            if labels:
                self.contradictory.append(index)
        elif labels:
            golds, is_repaired = _align_labels(labels, aligner)
            if is_repaired:
                self.repaired.append(index)
        elif labels is not None and is_impossible is None:
            # An empty list of answers means unanswerable only in a file that has labels.
            if self.has_labels:
                golds = ()
            else:
                self.without_answers.append(index)
        self.has_labels |= golds is not None
        self.file.records.append(Record(id, question, aligner.context, golds, title))

    def finish_file(self) -> None:
        file, records = self.file, self.file.records
        for index in self.generated if self.reserved_ids else ():
            if records[index].id in self.reserved_ids:
                records[index] = replace(records[index], id=generate_id(index + 1, self.reserved_ids))
        if self.has_labels:
            for index in self.without_answers:
                records[index] = replace(records[index], golds=())
        file.generated_ids = len(self.generated)
        file.repaired_ids = [records[index].id for index in self.repaired]
        file.contradictory_ids = [records[index].id for index in self.contradictory]
        file.sentinel_ids = [records[index].id for index in self.sentinel]


@contextmanager
def _add_path_to_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise add_error_location(format_path(path), error) from None


def _parse_rows(
    data: bytes, file_format: FileFormat, notes: list[str], require_context: bool = True, allow_headerless: bool = False
) -> Iterator[ParsedRow]:
    match file_format:
        case "json":
            return read_json_rows(data)
        case "jsonl":
            return read_jsonl_rows(BytesIO(data))
        case "csv":
            return read_csv_rows(data, notes, require_context, allow_headerless)
        case "parquet":
            return read_parquet_rows(data, require_context)
        case "xlsx":
            from squad2_plugins.core.formats.workbooks import read_xlsx_rows

            return read_xlsx_rows(data, notes, require_context)


def _reread_jsonl_rows(path: Path) -> Iterator[ParsedRow]:
    """Read a regular file a second time. A pipe or a shared file descriptor yields nothing."""
    path = path.resolve()
    if path.is_file() and path.parent != Path("/dev/fd"):
        with open_bytes(path) as stream:
            yield from read_jsonl_rows(stream)


def _iter_file_entries(rows: Iterator[ParsedRow], require_context: bool = True) -> Iterator[Entry | InputError]:
    is_empty = True
    for location, value in rows:
        for entry in (
            [add_error_location(location, value)]
            if isinstance(value, InputError)
            else iter_entries(value, location, require_context=require_context)
        ):
            is_empty = False
            yield entry
    if is_empty:
        raise InputError("expected at least one question, got none")


def _stream_records(
    rows: Iterator[ParsedRow], reread_rows: Callable[[], Iterator[ParsedRow]], require_context: bool
) -> Iterator[Record | InputError]:
    """Yield unlabelled records. At the first missing id, `reread_rows` supplies the ids that generated ids avoid."""
    reserved_ids: set[object] = set()
    has_reread = False
    context = ""
    for position, entry in enumerate(_iter_file_entries(rows, require_context), 1):
        if isinstance(entry, InputError):
            yield entry
            continue
        if entry.context != context:  # Consecutive questions share one string.
            context = entry.context
        id = entry.id
        if id is None:
            if not has_reread:
                entries = (
                    item
                    for row in reread_rows()
                    for item in iter_entries(row.value, require_context=require_context)
                    if isinstance(item, Entry)
                )
                reserved_ids.update(item.id for item in entries if has_generated_prefix(item.id))
                has_reread = True
            id = generate_id(position, reserved_ids)
        elif has_generated_prefix(id):
            reserved_ids.add(id)
        yield Record(id, entry.question, context, None, entry.title)


def _align_labels(labels: list[Label], aligner: Aligner) -> tuple[tuple[GoldAnswer, ...], bool]:
    """Return the gold answers, and whether any offset was repaired."""
    golds: list[GoldAnswer] = []
    is_repaired = False
    previous_label = None
    for label in labels:
        if label == previous_label:  # Annotators often agree.
            golds.append(golds[-1])
            continue
        text, start, end = previous_label = label
        span = aligner.verify_offset(text, start) if type(start) is int else None
        if span is None:
            similarity = 0.0
            if type(start) is int and type(end) is int:
                span, similarity = aligner.compare_span(text, start, end)
            hint = None if start is None else _parse_offset(start)
            if similarity < 1 and (
                located := aligner.locate_answer(text, hint, maybe_word_index=isinstance(start, str))
            ):
                span = located
                # Alternative answers, listed for scoring after one that has an offset, need no offset.
                is_repaired |= start is not None or labels[0].start is None
        golds.append(GoldAnswer(text, span))
    return tuple(golds), is_repaired


def _parse_offset(start: object) -> int | None:
    try:
        return int(float(start)) if isinstance(start, (str, int, float)) else None
    except ValueError, OverflowError:
        return None
