"""Answers as JSON Lines, as CSV or in the official `{id: text}` form. All writers stream."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from typing import TextIO

from squad2_plugins.cli.terminal import print_to_stderr
from squad2_plugins.core.formatting import escape_control_characters, format_items
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.records import Record

AnsweredRecords = Iterable[tuple[Record, Answer]]

_COLUMNS = ("id", "question", "answer", "start", "end", "score", "no_answer_probability", "best_guess")
_SOURCE_COLUMNS = ("file", "line", "page", "heading", "sentence")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＋－＝＠]")


def write_jsonl(results: AnsweredRecords, stream: TextIO) -> None:
    for _, answer in results:
        stream.write(json.dumps(answer.to_json()) + "\n")


def write_csv(results: AnsweredRecords, stream: TextIO) -> None:
    stream.write("\ufeff")  # Without a byte order mark, Excel misreads UTF-8.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    for index, (record, answer) in enumerate(results):
        # For an abstention on a collection, the source is that of `best_guess`.
        source_columns = _SOURCE_COLUMNS if hasattr(answer, "file") else ()
        if index == 0:
            writer.writerow(_COLUMNS + source_columns)
        source = [getattr(answer.candidates[0], name) if answer.candidates else None for name in source_columns]
        best_guess = answer.candidates[0].answer if answer.candidates and not answer.answer else ""
        scores = round(answer.score, 4), round(answer.no_answer_probability, 4)
        row = answer.id, record.question, answer.answer, answer.start, answer.end, *scores, best_guess, *source
        writer.writerow([_escape_formula(cell) if isinstance(cell, str) else cell for cell in row])


def _escape_formula(cell: str) -> str:
    """Escape `cell` so that a spreadsheet displays it as text and does not evaluate it."""
    return escape_control_characters(f"'{cell}" if _FORMULA.match(cell) else cell)


def write_official(results: AnsweredRecords, stream: TextIO) -> None:
    seen_ids: set[str] = set()
    duplicate_ids: dict[str, None] = {}
    stream.write("{")
    for _, answer in results:
        key = str(answer.id)
        stream.write(f"{',' if seen_ids else ''}\n{json.dumps(key)}: {json.dumps(answer.answer)}")
        if key in seen_ids:
            duplicate_ids[key] = None
        seen_ids.add(key)
    stream.write("\n}\n")
    if duplicate_ids:
        print_to_stderr(
            f"warning: duplicate ids: {format_items(duplicate_ids)}. Every answer is written, but most JSON parsers "
            "keep only the last value of a key; write .jsonl or .csv to keep them all."
        )


WRITERS: dict[str, Callable[[AnsweredRecords, TextIO], None]] = {
    "jsonl": write_jsonl,
    "csv": write_csv,
    "official": write_official,
}
