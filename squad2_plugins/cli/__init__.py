"""The `squad2` command. Each subcommand is a module here with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import NoReturn

from squad2_plugins import __version__
from squad2_plugins.cli.terminal import print_lines, print_to_stderr
from squad2_plugins.core.dependencies import MissingDependency
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_single_line

COMMANDS = {
    "init": "create a project directory with the configs, sample data and the shipped model",
    "check": "validate and summarise a question file",
    "ask": "answer a question from documents",
    "index": "store a collection of documents for fast questions",
    "answer": "answer every question of a file",
    "export": "convert an AllenNLP archive or a Hugging Face checkpoint to a model directory",
    "calibrate": "fit a model's threshold and confidence to a labelled file",
    "serve": "answer over HTTP, with a demo page",
    "report": "write an HTML report on a data set and on predictions for it",
    "ablate": "train and compare several configs under one budget",
}


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Escape the arguments that argparse echoes."""
        super().error(format_single_line(message))


@cache
def _import_command(name: str) -> ModuleType:
    """Import a command's module, and exempt the imported objects from garbage collection, also at exit."""
    gc.disable()
    try:
        return importlib.import_module(f"{__name__}.{name}")
    finally:
        gc.freeze()
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = _ArgumentParser(
        prog="squad2", description="Question answering that knows when there is no answer.", suggest_on_error=True
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, to keep startup fast.
        if argv and argv[0] == name:
            command = _import_command(name)
            command.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        return command.run(arguments) or 0
    except (InputError, OSError) as error:
        print_to_stderr(f"squad2 {arguments.command}: {error}")
        return 2
    except MissingDependency as error:
        print_lines(f"squad2 {arguments.command}: {error}", sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
