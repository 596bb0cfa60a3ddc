"""Finding and reading the files that a user names: documents, directories and standard input."""

import gzip
import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import PurePath
from typing import NamedTuple

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.parsers import FORMATS_BY_EXTENSION

STDIN = "-"
MAX_TEXT_FILE_BYTES = 80 * 1024**2
"""For every format but PDF and DOCX, after decompression."""
MAX_BINARY_FILE_BYTES = 512 * 1024**2

_TEXT_FILE_NAMES = frozenset(["readme", "license", "licence", "copying", "notice", "changelog", "install", "faq"])
_DEPENDENCY_DIRECTORIES = frozenset(["node_modules", "site-packages"])

type Signature = tuple[int, int, int]


class Root(NamedTuple):
    """A path that the user named."""

    name: str
    """As it is displayed."""
    path: str
    """Absolute, so that it is independent of later changes of the working directory."""


class SourceFile(NamedTuple):
    name: str
    path: str
    signature: Signature | None
    """Size, modification time and change time. `None` for a stream, which can be read only once."""


class SkippedFile(NamedTuple):
    file: str
    reason: str


def create_root(name: str) -> Root:
    """Return the root for a path that the user named, which must exist."""
    if name == STDIN:
        return Root(STDIN, STDIN)
    try:
        os.stat(name)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: cannot be read: {getattr(error, 'strerror', error)}") from None
    # Symbolic links above the last component are resolved, so that a relative path from an index file is valid.
    parent, base = os.path.split(name.rstrip(os.sep) or os.sep)
    path = (
        os.path.realpath(name) if base in ("", os.curdir, os.pardir) else os.path.join(os.path.realpath(parent), base)
    )
    return Root(str(PurePath(name)) if os.path.isdir(name) else name, path)


def get_extension(name: str) -> str:
    """Return the extension that determines the format: `.md` for `Notes.MD.gz`."""
    return os.path.splitext(name.lower().removesuffix(".gz"))[1]


def _get_signature(status: os.stat_result) -> Signature:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def has_changed(path: str, signature: Signature | None) -> bool:
    try:
        return signature is not None and _get_signature(os.stat(path)) != signature
    except OSError:
        return True


def scan_roots(roots: Iterable[Root]) -> tuple[list[SourceFile], list[SkippedFile]]:
    """List each document once, and all that is skipped. Named files come first, so a directory does not claim them."""
    roots = sorted(roots, key=lambda root: os.path.isdir(root.path))
    real_roots = tuple(os.path.join(os.path.realpath(root.path), "") for root in roots)
    root_paths = {root.path for root in roots}
    files: dict[object, SourceFile] = {}
    skipped: dict[str, SkippedFile] = {}
    for root in roots:
        if root.name == STDIN:
            files[STDIN] = SourceFile(STDIN, STDIN, None)
            continue
        entries = _walk_directory(root, real_roots) if os.path.isdir(root.path) else [(root.name, root.path, None)]
        for name, path, reason in entries:
            try:
                if reason is None:
                    status = os.stat(path)
                    signature = _get_signature(status) if stat.S_ISREG(status.st_mode) else None
                    files.setdefault((status.st_dev, status.st_ino or path), SourceFile(name, path, signature))
                    continue
            except OSError as error:
                reason = f"cannot be read: {error.strerror}"
            if path not in root_paths or name == root.name:  # A path that is also named is read as its own root.
                skipped.setdefault(path, SkippedFile(name, reason))
    return list(files.values()), list(skipped.values())


def _walk_directory(root: Root, real_roots: tuple[str, ...]) -> Iterator[tuple[str, str, str | None]]:
    """Yield the name and path of each entry, with the reason to skip it if there is one."""
    directories = [root]
    while directories:
        directory = directories.pop()
        try:
            with os.scandir(directory.path) as iterator:
                entries = sorted(iterator, key=lambda entry: entry.name)
        except OSError as error:
            yield directory.name, directory.path, f"cannot be read: {error.strerror}"
            continue
        prefix = "" if directory.name == os.curdir else os.path.join(directory.name, "")
        subdirectories = []
        for entry in entries:
            name, reason = prefix + entry.name, _get_skip_reason(entry, real_roots)
            if reason or not entry.is_dir():
                yield name, entry.path, reason
            elif not entry.is_symlink():  # The target of a link is inside a root, and is walked by its own name.
                subdirectories.append(Root(name, entry.path))
        directories += reversed(subdirectories)


def _get_skip_reason(entry: os.DirEntry[str], real_roots: tuple[str, ...]) -> str | None:
    if entry.name.startswith("."):
        return "hidden"
    if entry.is_symlink():
        if not os.path.exists(entry.path):
            return "broken symbolic link"
        if not os.path.join(os.path.realpath(entry.path), "").startswith(real_roots):
            return "symbolic link that leaves the given paths"
    if entry.is_dir():
        return "dependency directory" if entry.name in _DEPENDENCY_DIRECTORIES else None
    is_supported = get_extension(entry.name) in FORMATS_BY_EXTENSION or entry.name.lower() in _TEXT_FILE_NAMES
    return None if is_supported and entry.is_file() else "unsupported file type"


def read_source(source: SourceFile) -> bytes:
    """Return a file's content, decompressed if its name ends in `.gz`. Reading stops at the size limit."""
    is_binary = get_extension(source.name) in (".pdf", ".docx")
    limit = MAX_BINARY_FILE_BYTES if is_binary else MAX_TEXT_FILE_BYTES
    data = bytearray()
    open_file = gzip.open if source.name.lower().endswith(".gz") else open
    is_oversized = source.signature is not None and source.signature[0] > limit
    try:
        with nullcontext(sys.stdin.buffer) if source.path == STDIN else open_file(source.path, "rb") as stream:
            while not is_oversized and (chunk := stream.read(1 << 20)):
                data += chunk
                is_oversized = len(data) > limit
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"is not a complete gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None
    if is_oversized:
        raise InputError(f"exceeds the limit of {limit:,} bytes for its format; split it into several files")
    return bytes(data)
