"""`squad2 check`: validate a question file and print its statistics."""

import argparse
import json
import sys
from collections.abc import Iterable
from typing import Any

from squad2_plugins.cli.terminal import print_lines
from squad2_plugins.core.formats import QuestionFile, read_questions
from squad2_plugins.core.formatting import format_items

_MAX_PRINTED_IDS = 20
_CHUNK_CHARACTERS = 100_000
_ID_LIST_HEADINGS = {
    "repaired_ids": "Repaired (the offset was wrong or missing, and the answer was found)",
    "unaligned_ids": "Unaligned (no answer is in the context: scored, but excluded from training)",
    "partly_aligned_ids": "Partly aligned (one answer is in the context and another is not)",
    "unlabelled_ids": "Unlabelled (can be answered, but not trained on or scored)",
    "repeated_ids": "Ids used more than once (every question is kept)",
    "contradictory_ids": "Marked unanswerable despite an answer (read as unanswerable)",
    "sentinel_ids": "The answer is a no-answer sentinel, such as CANNOTANSWER (read as unanswerable)",
    "blank_ids": "Blank question or context",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON, JSON Lines, CSV, TSV, xlsx or Parquet; may be gzipped")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every id")


def run(arguments: argparse.Namespace) -> None:
    file = read_questions(arguments.file)
    report = _build_report(file)
    text = json.dumps(report, indent=2) if arguments.json else _format_report(file.summary(), report)
    print_lines(text, sys.stdout)


def _build_report(file: QuestionFile) -> dict[str, Any]:
    contexts = {record.context for record in file.records}
    return {
        "file": str(file.path),
        **file.get_counts(),
        "contexts": len(contexts),
        "generated_ids": file.generated_ids,
        **{name: getattr(file, name) for name in _ID_LIST_HEADINGS},
        "notes": file.notes,
        "words": {
            "context": _compute_length_percentiles(contexts),
            "question": _compute_length_percentiles(record.question for record in file.records),
            "answer": _compute_length_percentiles(gold.text for record in file.records for gold in record.golds or ()),
        },
    }


def _compute_length_percentiles(texts: Iterable[str]) -> dict[str, int] | None:
    lengths = sorted(map(_count_words, texts))
    if not lengths:
        return None
    percentiles = {"min": 0, "median": 50, "p95": 95, "max": 100}
    return {
        name: lengths[min(len(lengths) * percent // 100, len(lengths) - 1)] for name, percent in percentiles.items()
    }


def _count_words(text: str) -> int:
    """Equal to `len(text.split())`, without a list of all the words of a long document."""
    word_count = 0
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        continues_word = start > 0 and not (text[start - 1].isspace() or text[start].isspace())
        word_count += len(text[start : start + _CHUNK_CHARACTERS].split()) - continues_word
    return word_count


def _format_report(summary: str, report: dict[str, Any]) -> str:
    lines = [summary, ""]
    for name in ("questions", "answerable", "unanswerable", "unlabelled", "repaired", "unaligned", "contexts"):
        lines.append(f"{name:<14}{report[name]:>9,}")
    lines += [f"{'generated ids':<14}{report['generated_ids']:>9,}", ""]
    lines.append(f"{'words in a':<14}" + "".join(f"{name:>9}" for name in report["words"]["question"]))
    for name, lengths in report["words"].items():
        if lengths:
            lines.append(f"{name:<14}" + "".join(f"{length:>9,}" for length in lengths.values()))
    for name, heading in _ID_LIST_HEADINGS.items():
        if ids := report[name]:
            suffix = " (--json lists all)" if len(ids) > _MAX_PRINTED_IDS else ""
            lines += ["", f"{heading}:", f"  {format_items(ids, _MAX_PRINTED_IDS)}{suffix}"]
    return "\n".join(lines)
