"""`squad2 report`: an HTML report on a data set and on predictions for it."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

from squad2_plugins.analysis import headline_table, read_predictions, write_report
from squad2_plugins.analysis.report_warnings import collect_warnings
from squad2_plugins.cli.terminal import print_lines, print_to_stderr
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.overwrite import FORCE_HELP, Job, check_output_file, write_output_file

_MAX_EXAMPLE_IDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", type=Path, metavar="GOLD", help="the questions, with their gold answers")
    parser.add_argument(
        "predictions",
        type=Path,
        nargs="*",
        default=[],
        metavar="PREDICTIONS",
        help="one file per system, as JSON lines or {id: answer}; the first is the baseline; with none, "
        "the report describes the data",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("report.html"), metavar="R.html", help="default: report.html"
    )
    parser.add_argument("--json", type=Path, metavar="M.json", help="also write {system name: {metric: value}} here")
    parser.add_argument("--names", nargs="+", metavar="NAME", help="the systems' names (default: from the files')")
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)


def run(arguments: argparse.Namespace) -> None:
    names = _get_system_names(arguments.predictions, arguments.names)
    if arguments.json and arguments.json.resolve() == arguments.output.resolve():
        raise InputError(f"-o and --json both name {arguments.output}; they must be different files")
    jobs = {path: Job.from_paths("report", arguments.gold, path) for path in (arguments.output, arguments.json) if path}
    for path, job in jobs.items():
        check_output_file(path, job, inputs=[arguments.gold, *arguments.predictions], force=arguments.force)
    questions = read_questions(arguments.gold)
    print_lines(questions.summary(), sys.stderr)
    if names:
        questions.require_labels("scoring")
    systems = {name: read_predictions(path) for name, path in zip(names, arguments.predictions, strict=True)}
    with ExitStack() as stack:
        temporary_paths = {
            path: stack.enter_context(write_output_file(path, job, force=arguments.force)) for path, job in jobs.items()
        }
        comparison = write_report(
            questions.records,
            systems,
            temporary_paths[arguments.output],
            title=arguments.gold.name,
            json_output=temporary_paths.get(arguments.json),
        )
    print_lines(headline_table(comparison), sys.stdout)
    for message, ids in collect_warnings(comparison):
        examples = ", ".join(map(repr, ids[:_MAX_EXAMPLE_IDS])) + (", ..." if len(ids) > _MAX_EXAMPLE_IDS else "")
        print_to_stderr(f"warning: {message} Ids: {examples}" if ids else f"warning: {message}")
    print_to_stderr(f"Wrote {' and '.join(map(str, jobs))}")


def _get_system_names(paths: list[Path], given_names: list[str] | None) -> list[str]:
    """Return `given_names`, or else the first of these that is unique for `paths`: stem, directory and stem, path."""
    if given_names:
        if not len(given_names) == len(set(given_names)) == len(paths):
            raise InputError(
                f"--names must give each of {len(paths)} predictions files its own name, got {given_names}"
            )
        return given_names
    for get_name in (lambda path: path.stem, lambda path: f"{path.absolute().parent.name}/{path.stem}", str):
        names = [get_name(path) for path in paths]
        if len(set(names)) == len(paths):
            return names
    raise InputError(f"{max(paths, key=paths.count)} is given twice; pass each predictions file once")
