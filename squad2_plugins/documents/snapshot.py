"""The immutable contents of a collection at one time, and their incremental update."""

import os
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.text.retrieval import InvertedIndex
from squad2_plugins.core.text.token_features import WORD, encode_token
from squad2_plugins.core.text.tokenizer import split_tokens
from squad2_plugins.documents.parsers import parse_bytes
from squad2_plugins.documents.passages import Passage, get_title, split_into_passages
from squad2_plugins.documents.sources import STDIN, Signature, SourceFile, get_extension, read_source

MAX_COLLECTION_BYTES = 1024**3
"""Of serialized passages: about 100 million words."""

_BATCH_PASSAGES = 2000
"""The number that is indexed at once. It bounds the memory that their tokens take."""
_MAX_CACHED_CHUNKS = 200_000
_MAX_CACHED_CHUNK_LENGTH = 40
_LINE_END_HYPHEN = re.compile(r"[-\u00ad\u2010][ \t]*[\r\n]")


class FileRecord(NamedTuple):
    name: str
    path: str
    signature: Signature | None
    checksum: str = ""
    title: str = ""
    passage_count: int = 0
    error: str | None = None
    """Why the file has no passages."""
    warnings: Sequence[str] = ()

    def get_context(self) -> str:
        """Return the words that identify the file, which match a question as if every passage contained them."""
        stem = os.path.basename(self.name).removesuffix(".gz").removesuffix(get_extension(self.name))
        return f"{stem} {self.title}\n"


@dataclass(frozen=True, eq=False)
class Snapshot:
    files: Sequence[FileRecord]
    passage_data: np.ndarray
    """The bytes of all passages, in the order of `files`. Only retrieved passages are deserialized."""
    passage_sizes: np.ndarray
    index: InvertedIndex

    @cached_property
    def _passage_ends(self) -> np.ndarray:
        return self.passage_sizes.cumsum()

    @cached_property
    def _file_ends(self) -> np.ndarray:
        return np.cumsum([file.passage_count for file in self.files])

    def get_passage(self, passage_index: int) -> Passage:
        end = self._passage_ends[passage_index]
        return Passage.from_bytes(self.passage_data[end - self.passage_sizes[passage_index] : end].tobytes())

    def get_file(self, passage_index: int) -> FileRecord:
        return self.files[int(self._file_ends.searchsorted(passage_index, side="right"))]

    def select_files(self, records: Sequence[FileRecord | None]) -> Snapshot:
        """Replace each file's record by its counterpart in `records`, and drop the file where that is `None`."""
        files = [record for record in records if record]
        if len(files) == len(records):
            return Snapshot(files, self.passage_data, self.passage_sizes, self.index)
        mask = np.repeat([record is not None for record in records], [file.passage_count for file in self.files])
        data = self.passage_data[np.repeat(mask, self.passage_sizes)]
        return Snapshot(files, data, self.passage_sizes[mask], self.index.select_windows(mask))

    @classmethod
    def concatenate(cls, snapshots: Sequence[Snapshot]) -> Snapshot:
        snapshots = [snapshot for snapshot in snapshots if snapshot.files] or snapshots[:1]
        if len(snapshots) == 1:
            return snapshots[0]
        return cls(
            list(chain.from_iterable(snapshot.files for snapshot in snapshots)),
            np.concatenate([snapshot.passage_data for snapshot in snapshots]),
            np.concatenate([snapshot.passage_sizes for snapshot in snapshots]),
            InvertedIndex.concatenate([snapshot.index for snapshot in snapshots]),
        )


class Changes(NamedTuple):
    """The files by which a snapshot differs from its predecessor."""

    added: list[FileRecord]
    modified: list[FileRecord]
    removed: list[FileRecord]


def update_snapshot(
    previous: Snapshot | None, sources: Sequence[SourceFile], required_paths: Set[str] = frozenset()
) -> tuple[Snapshot, Changes]:
    """Return the snapshot of `sources`, parsing only the files whose content `previous` does not have.

    A file that cannot be read is recorded with its error, or raises `InputError` if it is in `required_paths`.
    """
    previous_files = previous.files if previous else []
    previous_indices = {file.path: index for index, file in enumerate(previous_files)}
    kept_records: list[FileRecord | None] = [None] * len(previous_files)
    builder, changes = _SnapshotBuilder(), Changes([], [], [])
    for source in sources:
        index = previous_indices.pop(source.path, None)
        record = None if index is None else previous_files[index]._replace(name=source.name, signature=source.signature)
        if index is not None and source.signature in (None, previous_files[index].signature):
            kept_records[index] = record
            continue
        try:
            data = read_source(source)
            checksum = xxh3_128_hexdigest(data)
            if index is not None and previous_files[index].checksum == checksum:  # Copied or touched.
                kept_records[index] = record
                continue
            builder.add_file(source, data, checksum)
        except InputError as error:
            if source.path in required_paths:
                raise InputError(f"{'standard input' if source.path == STDIN else source.name}: {error}") from None
            builder.files.append(FileRecord(*source, error=str(error)))
        (changes.added if index is None else changes.modified).append(builder.files[-1])
        if builder.byte_count > MAX_COLLECTION_BYTES:
            raise InputError(
                f"the collection exceeds the limit of {MAX_COLLECTION_BYTES:,} bytes of passages "
                f"(about 100 million words) at {source.name}; split it into several"
            )
    changes.removed.extend(previous_files[index] for index in previous_indices.values())
    kept = [previous.select_files(kept_records)] if previous else []
    return Snapshot.concatenate([*kept, builder.build_snapshot()]), changes


class WordEncoder(dict[str, bytes]):
    """Gives the `WORD` records that `tokenize` does, several times faster, by caching whitespace-delimited chunks."""

    def encode_text(self, text: str) -> bytes:
        # Only a word that is hyphenated at a line end contains whitespace.
        chunks = [text] if _LINE_END_HYPHEN.search(text) else text.split()
        return b"".join(map(self.__getitem__, chunks))

    def __missing__(self, chunk: str) -> bytes:
        is_plain_word = len(chunk) <= _MAX_CACHED_CHUNK_LENGTH and chunk.isascii() and chunk.isalpha()
        words = encode_token(chunk) if is_plain_word else b"".join(map(encode_token, split_tokens(chunk)))
        if len(chunk) <= _MAX_CACHED_CHUNK_LENGTH and len(self) < _MAX_CACHED_CHUNKS:
            self[chunk] = words
        return words


class _SnapshotBuilder:
    def __init__(self) -> None:
        self.files: list[FileRecord] = []
        self._passage_data = bytearray()
        self._passage_sizes: list[int] = []
        self._indexes: list[InvertedIndex] = []
        self._encoder = WordEncoder()
        self._pending_words: list[bytes] = []

    @property
    def byte_count(self) -> int:
        return len(self._passage_data)

    def add_file(self, source: SourceFile, data: bytes, checksum: str) -> None:
        document = parse_bytes(data, get_extension(source.name))
        record = FileRecord(*source, checksum, get_title(document), warnings=document.warnings)
        file_words, first_index = self._encoder.encode_text(record.get_context()), len(self._passage_sizes)
        for passage in split_into_passages(document):
            passage_bytes = passage.to_bytes()
            self._passage_data += passage_bytes
            self._passage_sizes.append(len(passage_bytes))
            self._pending_words.append(file_words + self._encoder.encode_text(passage.get_context() + passage.text))
            if len(self._pending_words) >= _BATCH_PASSAGES:
                self._index_pending_words()
        passage_count = len(self._passage_sizes) - first_index
        self.files.append(record._replace(passage_count=passage_count, error=None if passage_count else "has no text"))

    def _index_pending_words(self) -> None:
        words = np.frombuffer(b"".join(self._pending_words), WORD)
        lengths = np.array(list(map(len, self._pending_words)), np.int32) // WORD.itemsize
        self._indexes.append(InvertedIndex.from_words(words, lengths))
        self._pending_words = []

    def build_snapshot(self) -> Snapshot:
        if self._pending_words or not self._indexes:
            self._index_pending_words()
        data, sizes = np.frombuffer(self._passage_data, np.uint8), np.array(self._passage_sizes, np.int32)
        return Snapshot(self.files, data, sizes, InvertedIndex.concatenate(self._indexes))
