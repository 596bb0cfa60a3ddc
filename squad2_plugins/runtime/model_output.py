"""Writing a model directory, under the overwrite policy and safely against a killed process."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from squad2_plugins.core.overwrite import Job, check_overwrite
from squad2_plugins.runtime.model_directory import (
    MANIFEST_FILENAME,
    NETWORK_FILENAME,
    Manifest,
    is_archive_directory,
    list_data_files,
    read_manifest_json,
    write_manifest_json,
)

_STAGING_PATTERN = f".{'[0-9a-f]' * 8}.partial"


@dataclass(frozen=True)
class ModelOutput:
    """The model directory that `job` writes. The `origin` key of `reader.json` records the job."""

    directory: Path
    job: Job
    force: bool = False
    inputs: tuple[Path, ...] = ()
    in_place: bool = False
    """True if `directory` is the unpacked archive that is being exported. The archive's files are preserved."""

    def check(self) -> None:
        """Raise `InputError` if `directory` may not be written. Call it before the work starts."""
        check_overwrite(self.directory, self._find_conflict, inputs=self.inputs, force=self.force, is_directory=True)

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """Yield an empty directory to write a model to. Its files move to `directory` if the block succeeds."""
        self.check()
        is_new = not self.directory.exists()
        # The parent of the output directory may be read-only or on another file system.
        staging_directory = self.directory / f".{uuid.uuid4().hex[:8]}.partial"
        staging_directory.mkdir(parents=True)
        try:
            yield staging_directory
            self.check()  # Another process may have written a model meanwhile.
            self._commit(staging_directory)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
            if is_new:
                with suppress(OSError):  # Succeeds only if nothing was committed.
                    self.directory.rmdir()

    def write_copy(self, model_directory: Path, manifest: Manifest) -> None:
        """Write the data files of `model_directory` with another manifest."""
        with self.stage() as staging_directory:
            for name in list_data_files(model_directory):
                (staging_directory / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(model_directory / name, staging_directory / name)
            manifest.save(staging_directory)

    def _commit(self, staging_directory: Path) -> None:
        content = read_manifest_json(staging_directory)
        write_manifest_json(staging_directory, content | {"origin": self._make_origin(content)})
        new_names = list_data_files(staging_directory)
        replaces_export = (self.directory / MANIFEST_FILENAME).exists() and not is_archive_directory(self.directory)
        stale_names = set(list_data_files(self.directory)) - set(new_names) if replaces_export else set()
        for name in stale_names:
            (self.directory / name).unlink()
            with suppress(OSError):  # Removes the directories of former ensemble members once they are empty.
                os.removedirs((self.directory / name).parent)
        # The manifest moves first. If the process is killed after that, the checksums prevent loading a mix of two
        # models, and the origin lets the same command run again.
        for name in (MANIFEST_FILENAME, *new_names):
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(staging_directory / name, self.directory / name)
        for path in self.directory.glob(_STAGING_PATTERN):
            shutil.rmtree(path, ignore_errors=True)

    def _make_origin(self, content: dict[str, Any]) -> dict[str, str]:
        return self.job._asdict() | {"checksum": xxh3_128_hexdigest(json.dumps(content, sort_keys=True).encode())}

    def _find_conflict(self, directory: Path) -> str | None:
        if is_archive_directory(directory) and not self.in_place:
            return "contains the AllenNLP archive of another model"
        if not (directory / MANIFEST_FILENAME).exists():
            if self.in_place:
                return f"already contains a {NETWORK_FILENAME}" if (directory / NETWORK_FILENAME).exists() else None
            is_empty = all(path.match(_STAGING_PATTERN) for path in directory.iterdir())
            return None if is_empty else "is neither empty nor an exported model"
        try:
            content = read_manifest_json(directory)
            origin = content.pop("origin")
            earlier_job = Job(origin["command"], origin["source"])
        except ValueError, LookupError, TypeError, AttributeError:
            return f"contains a model that is not a recorded output of `squad2 {self.job.command}`"
        if earlier_job.command != self.job.command:
            return f"contains a model written by `squad2 {earlier_job.command}`"
        if earlier_job != self.job:
            return "contains a model made from another source"
        return (
            None if origin == self._make_origin(content) else f"contains a model whose {MANIFEST_FILENAME} was edited"
        )
