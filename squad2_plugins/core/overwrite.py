"""The overwrite policy of every command.

An existing output is replaced only if it is empty, if it is the unmodified output of the same job, or with `--force`.
An input is never replaced.

JSON Lines, CSV and `{id: text}` files have no field for metadata, and their content cannot show whether a person has
edited it. The job and the checksum of an output file are therefore stored in a hidden sidecar file, `.NAME.squad2`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write, compute_checksum

FORCE_HELP = "replace the output even if it is not this command's own earlier output for the same input"


class Job(NamedTuple):
    """What produces an output. Options are not part of it, so a rerun with other options may replace the output."""

    command: str
    source: str
    """Identifies the main input, by path or by checksum."""

    @classmethod
    def from_paths(cls, command: str, input_path: Path, output_path: Path) -> Job:
        """Identify the input by its path relative to the output, which survives edits and a move of both files."""
        if input_path.exists() and not (input_path.is_file() or input_path.is_dir()):
            return cls(command, "a pipe")
        source = input_path.resolve()
        output_directory = output_path.resolve().parent
        if source.anchor == output_directory.anchor:
            source = source.relative_to(output_directory, walk_up=True)
        return cls(command, source.as_posix())


def check_overwrite(
    path: Path,
    find_conflict: Callable[[Path], str | None],
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    is_directory: bool = False,
) -> None:
    """Raise `InputError` unless a command may write the file or directory at `path`.

    `find_conflict` is called only if `path` exists and is not empty. It returns `None` for the job's own earlier
    output, and otherwise a phrase that follows the path in the message, such as `holds another model`.
    """
    if not path.exists():
        return
    if path.is_dir() != is_directory:
        actual, expected = ("a file", "a directory") if is_directory else ("a directory", "a file")
        raise InputError(f"{path} is {actual}, but the output must be {expected}")
    if not (is_directory or path.is_file()):  # A device or a pipe has no content to lose.
        return
    if any(input_path.exists() and path.samefile(input_path) for input_path in inputs):
        raise InputError(f"{path} is one of the inputs; choose another output path")
    is_empty = not any(path.iterdir()) if is_directory else path.stat().st_size == 0
    if not (force or is_empty) and (conflict := find_conflict(path)):
        raise InputError(f"{path} {conflict}; choose another output path, or pass --force to overwrite")


def check_output_file(path: Path, job: Job, *, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """`check_overwrite` for a file that `write_output_file` writes. Call it before the work starts."""

    def find_conflict(path: Path) -> str | None:
        if not (jobs := _read_sidecar(path)):
            return f"exists and is not a recorded output of `squad2 {job.command}`"
        if (earlier_job := jobs.get(compute_checksum(path))) is None:
            return "was modified after squad2 wrote it"
        if earlier_job != job:
            return f"is the output of `squad2 {earlier_job.command}` for {earlier_job.source}"
        return None

    check_overwrite(path, find_conflict, inputs=inputs, force=force)


@contextmanager
def write_output_file(path: Path, job: Job, *, force: bool = False) -> Iterator[Path]:
    """`atomic_write`, which also records `job` and the checksum of the content in the sidecar file."""
    with atomic_write(path) as temporary_path:
        yield temporary_path
        if not temporary_path.is_file():
            return
        check_output_file(path, job, force=force)  # The file may have been edited while the job ran.
        entry = {compute_checksum(temporary_path): job}
        # The sidecar lists both versions during the rename, so a killed process leaves a recognised file.
        _write_sidecar(path, _read_sidecar(path) | entry)
    _write_sidecar(path, entry)


def _get_sidecar_path(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name}.squad2")


def _read_sidecar(path: Path) -> dict[str, Job]:
    """Return the jobs by the checksum of their output. A missing or invalid sidecar has none."""
    try:
        entries = json.loads(_get_sidecar_path(path).read_bytes())
        return {checksum: Job(**fields) for checksum, fields in entries.items()}
    except OSError, ValueError, TypeError, AttributeError:
        return {}


def _write_sidecar(path: Path, jobs: dict[str, Job]) -> None:
    with atomic_write(_get_sidecar_path(path)) as temporary_path:
        entries = {checksum: job._asdict() for checksum, job in jobs.items()}
        temporary_path.write_text(json.dumps(entries) + "\n", encoding="utf-8")
