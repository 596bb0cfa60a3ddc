"""The index file. It holds data only:

    the signature line
    one line of JSON: the format version, the indexed paths, a record per file, and the length of each array
    the arrays, little-endian, in the order of `_ARRAY_TYPES`; each of these three parts is padded to 8 bytes
    the XXH3-128 digest of everything before it

Relative paths are stored relative to the index file, so that it can be moved together with its documents.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from xxhash import xxh3_128

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.paths import PathLike
from squad2_plugins.core.text.retrieval import InvertedIndex
from squad2_plugins.documents.snapshot import FileRecord, Snapshot
from squad2_plugins.documents.sources import Root

FORMAT_VERSION = 1

_SIGNATURE = b"\x89squad2_plugins collection\0\0\0\0\0\n"
_ALIGNMENT = 8
_DIGEST_SIZE = 16
_ARRAY_TYPES = {
    "passage_data": "u1",
    "passage_sizes": "<i4",
    "lengths": "<i4",
    "stems": "<i4",
    "posting_offsets": "<i8",
    "posting_windows": "<i4",
    "posting_counts": "u1",
    "word_keys": "<i8",
    "word_stems": "<i4",
}


class DamagedIndexError(InputError):
    """The file has an index's signature, but its content is truncated or altered."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(f"{os.fspath(path)}: the index is damaged; create it again with `squad2 index`")


def is_index_file(path: PathLike) -> bool:
    if not os.path.isfile(path):  # Reading from a pipe would consume it.
        return False
    try:
        with open(path, "rb") as stream:
            return stream.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False


def write_index(path: PathLike, roots: Sequence[Root], snapshot: Snapshot) -> None:
    directory = os.path.dirname(os.path.realpath(path))
    stored_roots = [root.path if os.path.isabs(root.name) else os.path.relpath(root.path, directory) for root in roots]
    root_indices = {root.path: index for index, root in enumerate(roots)}
    stored_files = []
    for file in snapshot.files:
        root_path = file.path
        while root_path not in root_indices:
            root_path = os.path.dirname(root_path)
        relative_path = Path(file.path[len(root_path) :].lstrip(os.sep)).as_posix()
        stored_files.append([root_indices[root_path], relative_path, *file[2:]])
    arrays = {
        name: np.ascontiguousarray(getattr(snapshot if hasattr(snapshot, name) else snapshot.index, name), dtype)
        for name, dtype in _ARRAY_TYPES.items()
    }
    header = {
        "format_version": FORMAT_VERSION,
        "roots": [Path(root).as_posix() for root in stored_roots],
        "files": stored_files,
        "array_lengths": {name: len(array) for name, array in arrays.items()},
    }
    digest = xxh3_128()
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as stream:
        for part in (_SIGNATURE, json.dumps(header).encode() + b"\n", *arrays.values()):
            view = memoryview(part)  # type: ignore[arg-type]
            for chunk in (view, bytes(-view.nbytes % _ALIGNMENT)):
                stream.write(chunk)
                digest.update(chunk)
        stream.write(digest.digest())


def read_index_roots(path: PathLike) -> list[Root]:
    with open(path, "rb") as stream:
        return _read_header(stream, path)[0]


def read_index(path: PathLike) -> tuple[list[Root], Snapshot]:
    with open(path, "rb") as stream:
        roots, header = _read_header(stream, path)
        offset = stream.tell()
        stream.seek(0)
        data = np.fromfile(stream, np.uint8)
    if xxh3_128(data[:-_DIGEST_SIZE]).digest() != data[-_DIGEST_SIZE:].tobytes():  # type: ignore[arg-type]
        raise DamagedIndexError(path)
    arrays = {}
    for name, dtype in _ARRAY_TYPES.items():
        offset += -offset % _ALIGNMENT
        arrays[name] = np.frombuffer(data, dtype, header["array_lengths"][name], offset)
        offset += arrays[name].nbytes
    files = []
    for root_index, relative_path, signature, *other_fields in header["files"]:
        name, file_path = roots[root_index]
        if relative_path != os.curdir:
            relative_path = relative_path.replace("/", os.sep)
            name = relative_path if name == os.curdir else os.path.join(name, relative_path)
            file_path = os.path.join(file_path, relative_path)
        files.append(FileRecord(name, file_path, tuple(signature), *other_fields))
    index = InvertedIndex(**{field.name: arrays[field.name] for field in fields(InvertedIndex)})
    return roots, Snapshot(files, arrays["passage_data"], arrays["passage_sizes"], index)


def _read_header(stream: BinaryIO, path: PathLike) -> tuple[list[Root], dict[str, Any]]:
    if stream.read(len(_SIGNATURE)) != _SIGNATURE:
        raise InputError(f"{os.fspath(path)} is not an index file; create one with `squad2 index`")
    directory = os.path.dirname(os.path.realpath(path))
    try:
        header = json.loads(stream.readline())
        is_newer = header["format_version"] > FORMAT_VERSION
        roots = []
        for stored_path in [] if is_newer else header["roots"]:
            root_path = os.path.normpath(os.path.join(directory, stored_path))
            roots.append(Root(root_path if os.path.isabs(stored_path) else os.path.relpath(root_path), root_path))
    except ValueError, LookupError, TypeError, RecursionError:
        raise DamagedIndexError(path) from None
    if is_newer:
        raise InputError(
            f"{os.fspath(path)}: the index has format version {header['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}; install a newer release of squad2_plugins"
        )
    return roots, header
