"""`squad2 index`: store a collection, or bring a stored one up to date."""

import argparse
from contextlib import suppress

from squad2_plugins.cli.terminal import print_to_stderr, print_to_stdout
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_count
from squad2_plugins.documents.collection import Collection, check_index_path
from squad2_plugins.documents.sources import STDIN, create_root
from squad2_plugins.documents.storage import is_index_file, read_index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a document or a directory of documents")
    parser.add_argument(
        "-o", "--output", required=True, metavar="INDEX", help="the index file; if it exists, only changes are read"
    )
    parser.add_argument("--force", action="store_true", help="replace INDEX even if it is not an index of these paths")


def run(arguments: argparse.Namespace) -> None:
    for name in arguments.paths:
        if name == STDIN:
            raise InputError("cannot index standard input; name documents or directories")
        if is_index_file(name):
            raise InputError(f"{name} is an index; name its documents, and give the index as -o to update it")
    roots = [create_root(name) for name in arguments.paths]
    check_index_path(arguments.output, roots, force=arguments.force)
    previous = None
    if is_index_file(arguments.output):
        with suppress(InputError):  # A damaged index, or with --force a newer one, is rebuilt from the documents.
            previous = read_index(arguments.output)[1]
    collection = Collection(
        roots,
        previous,
        required_paths={root.path for root in roots},
        notify=lambda notice: print_to_stderr(f"squad2 index: {notice}"),
    )
    collection.check_contents(max_names=None)
    collection.save(arguments.output, force=arguments.force)
    added, modified, removed = (sum(not file.error for file in files) for files in collection.changes)
    print_to_stdout(
        f"{arguments.output}: {format_count(collection.passage_count, 'passage')} from "
        f"{format_count(len(collection.files), 'file')} ({added:,} added, {modified:,} modified, "
        f"{len(collection.files) - added - modified:,} unchanged); {removed:,} removed, "
        f"{len(collection.skipped):,} skipped"
    )
