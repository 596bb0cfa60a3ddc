"""`squad2 ask`: one question, answered from documents."""

import argparse
import atexit
import gc
import json
import os
import re
import sys

from squad2_plugins.cli.collection_options import load_collection
from squad2_plugins.cli.reader_options import add_reader_arguments, load_reader
from squad2_plugins.cli.terminal import print_escaped
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import escape_control_characters, format_single_line
from squad2_plugins.core.limits import check_lengths
from squad2_plugins.documents.answer import CollectionAnswer, CollectionCandidate
from squad2_plugins.documents.parsers.text import LIST_MARKER
from squad2_plugins.documents.sources import STDIN

_USAGE_EXAMPLE = 'as in: squad2 ask "Where does route 12 end?" notes.txt'
_BOLD, _HIGHLIGHTED, _FAINT = "1", "1;30;43", "2"
_MIN_ALTERNATIVE_SCORE = 0.02
_MAX_CONTEXT_CHARACTERS = 240
"""Of a sentence, on each side of the answer."""
_BLOCK_START = re.compile(rf"\n[^\S\n]*\n|\n(?=[ \t]*{LIST_MARKER.pattern})")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION", help="in quotes")
    parser.add_argument(
        "paths",
        nargs="*",
        default=[],
        metavar="PATH",
        help="a document (text, Markdown, reStructuredText, HTML, PDF or DOCX), a directory, an index from "
        "`squad2 index`, or - for standard input (the default)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    _check_arguments(arguments.question, arguments.paths)
    atexit.register(gc.freeze)  # Skips the garbage collection at exit, which takes a tenth of a cold run.
    reader = load_reader(arguments)
    collection = load_collection(arguments.paths or [STDIN], "ask")
    answer = reader.ask(arguments.question, collection)
    if arguments.json:
        print(json.dumps(answer.to_json() | {"skipped": [entry._asdict() for entry in collection.skipped]}))
    else:
        print_escaped(_format_answer(answer, show_all=arguments.top_k is not None), sys.stdout)


def _check_arguments(question: str, paths: list[str]) -> None:
    check_lengths(question, "")
    if not question.strip():
        raise InputError(f"the question is blank; give it first, {_USAGE_EXAMPLE}")
    if os.path.isfile(question) and os.path.splitext(question)[1]:
        raise InputError(f"the question is the name of a file, {question}; give the question first, {_USAGE_EXAMPLE}")
    if not paths and sys.stdin.isatty():
        raise InputError(f"no text to read; name files or directories, or pipe text in, {_USAGE_EXAMPLE}")
    if paths and len(question.split()) == 1 and paths[0] != STDIN and not os.path.exists(paths[0]):
        raise InputError(f"{paths[0]}: no such file; a question of several words needs quotes, {_USAGE_EXAMPLE}")


def _format_answer(answer: CollectionAnswer, show_all: bool) -> str:
    if answer.reason:
        return f"{_apply_style('No answer', _BOLD)}: {answer.reason}"
    sections = [] if answer.answer else [_format_headline("No answer", answer.score)]
    for rank, candidate in enumerate(answer.candidates):
        if rank and answer.answer and not show_all and candidate.score < _MIN_ALTERNATIVE_SCORE:
            break
        label = "Or: " if rank else "" if answer.answer else "Best guess: "
        sections.append(label + _format_candidate(candidate))
    return "\n\n".join(sections)


def _format_headline(text: str, score: float) -> str:
    return f"{_apply_style(format_single_line(text), _BOLD)}  {_apply_style(f'(confidence {score:.0%})', _FAINT)}"


def _format_candidate(candidate: CollectionCandidate) -> str:
    """Return a span above its sentence, a sentence once, and a list or a command on its own lines; then the source."""
    passage, start, end = candidate.passage, candidate.passage_start, candidate.passage_end
    sentence_start = passage.find(candidate.sentence, max(end - len(candidate.sentence), 0))
    before, after = passage[sentence_start:start], passage[end : sentence_start + len(candidate.sentence)]
    if len(before) > _MAX_CONTEXT_CHARACTERS:
        before = "..." + before[-_MAX_CONTEXT_CHARACTERS:]
    if len(after) > _MAX_CONTEXT_CHARACTERS:
        after = after[:_MAX_CONTEXT_CHARACTERS] + "..."
    headline, lines = candidate.answer, []
    if block_start := _BLOCK_START.search(candidate.answer):
        # The headline is the text that introduces the lines: the list's lead-in, or else the answer's first block.
        has_lead_in = before.endswith("\n") or LIST_MARKER.match(candidate.answer)
        preceding_line = passage[:start].rstrip().rpartition("\n")[2]
        lead_in = before.strip() or (preceding_line if preceding_line.endswith(":") else "")
        headline = (
            lead_in or candidate.heading.rpartition(" > ")[2] or "List"
            if has_lead_in
            else headline[: block_start.start()]
        )
        body = candidate.answer[0 if has_lead_in else block_start.end() :]
        lines = [escape_control_characters(line) for line in body.splitlines() if line.strip()]
    elif after or (before and not LIST_MARKER.match(candidate.sentence)) or len(before.split()) > 1:
        answer = format_single_line(candidate.answer)
        marked = _apply_style(answer, _HIGHLIGHTED) if _supports_color() else f"[{answer}]"
        lines = [format_single_line(before) + marked + format_single_line(after)]
    source = format_single_line(candidate.location + f" ({candidate.heading})" * bool(candidate.heading))
    return "\n  ".join([_format_headline(headline, candidate.score), *lines, _apply_style(source, _FAINT)])


def _apply_style(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if _supports_color() else text


def _supports_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
