"""Loading a collection for a command."""

from collections.abc import Iterable

from squad2_plugins.cli.terminal import print_to_stderr
from squad2_plugins.core.paths import PathLike
from squad2_plugins.documents.collection import Collection


def load_collection(paths: Iterable[PathLike], command: str) -> Collection:
    """Load `paths`, and report skipped files and outdated indexes on standard error."""
    return Collection.from_paths(paths, notify=lambda notice: print_to_stderr(f"squad2 {command}: {notice}"))
