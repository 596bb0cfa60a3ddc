"""Atomic file writes and file checksums."""

import glob
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_128

_TOKEN_LENGTH = 8


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and is deleted if it raises."""
    target_path = Path(path)
    if target_path.exists() and not target_path.is_file():  # A device or a pipe cannot be replaced by a rename.
        yield target_path
        return
    target_path = target_path.resolve()
    target_path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target_path.with_name(f".{uuid.uuid4().hex[:_TOKEN_LENGTH]}.{target_path.name}")
    try:
        yield temporary_path
        if target_path.exists():
            temporary_path.chmod(target_path.stat().st_mode)
        os.replace(temporary_path, target_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(path: Path) -> None:
    """Delete what a killed `atomic_write(path)` left. A concurrent write to `path` would fail."""
    path = path.resolve()
    for temporary_path in path.parent.glob(f".{'[0-9a-f]' * _TOKEN_LENGTH}.{glob.escape(path.name)}"):
        temporary_path.unlink(missing_ok=True)


def compute_checksum(path: Path) -> str:
    """Return the XXH3-128 digest of a file in hexadecimal. It detects corruption, not tampering."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxh3_128).hexdigest()  # type: ignore[arg-type]
