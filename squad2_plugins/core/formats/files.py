"""Reading and decompression of a file's bytes. The size limits apply while reading."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, BytesIO, RawIOBase
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError

CHUNK_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
# Input of unknown size is buffered on disk beyond this size, so rejecting it at the limit takes little memory.
_MAX_BUFFERED_BYTES = 128 * 1024**2
# The bytes that delimit a value in JSON or CSV. Their count bounds the number of objects that a parser creates.
_DELIMITERS = b"\r\n\t,;|:[{"


class ParsedRow(NamedTuple):
    """A parsed value or its `InputError`, with a location such as `line 3`, which is empty for a whole file."""

    location: str
    value: object


class ExpansionCounter:
    """Applies `limits.check_expansion` to decompressed text as it is read."""

    def __init__(self, count_values: Callable[[bytes], int]) -> None:
        self.count_values = count_values
        self.byte_count = self.value_count = 0

    def add_chunk(self, chunk: bytes, compressed_size: int) -> None:
        """Count `chunk`. `compressed_size` is the number of compressed bytes consumed so far."""
        self.byte_count += len(chunk)
        # A value takes at least one byte, so below this ratio the limit on values cannot be reached.
        if self.byte_count > limits.MAX_VALUES_PER_COMPRESSED_BYTE * compressed_size:
            self.value_count += self.count_values(chunk)
            limits.check_expansion(compressed_size, self.byte_count, self.value_count)


class _ChunkStream(RawIOBase):
    """A readable stream over non-empty chunks, which counts the bytes read."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.byte_count = 0
        self._chunks = iter(chunks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        pending = self._pending or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(pending))
        buffer[:size] = pending[:size]
        self._pending = pending[size:] if size < len(pending) else memoryview(b"")
        self.byte_count += size
        return size


def get_extension(path: Path) -> str:
    """Return the extension that identifies the format: `.jsonl` for `Dev.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file or a pipe, and decompress it if its content is gzip."""
    try:
        with path.open("rb") as stream:
            is_gzip = stream.peek(2).startswith(_GZIP_MAGIC)
            yield BufferedReader(_ChunkStream(_decompress_gzip(stream)), CHUNK_BYTES) if is_gzip else stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be decompressed ({error}); expected a complete gzip file") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None


def prepend_bytes(prefixes: Iterable[bytes], stream: BufferedIOBase) -> BufferedIOBase:
    """Return a stream of `prefixes` and then the rest of `stream`. This replaces seeking, which pipes lack."""
    return BufferedReader(_ChunkStream(chain(filter(None, prefixes), _iter_chunks(stream))), CHUNK_BYTES)


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return read_remaining_bytes(stream)


def read_remaining_bytes(stream: BufferedIOBase) -> bytes:
    """Read `stream` to its end, within the limits on file size and line size."""
    if stream.seekable():
        start = stream.tell()
        size = stream.seek(0, 2) - start
        limits.check_file_size(size)
        stream.seek(start)
        if size:  # Character devices report a size of 0.
            if size > limits.MAX_LINE_VALUES:
                _check_stream(stream)
                stream.seek(start)
            return stream.read(size)
    with SpooledTemporaryFile(_MAX_BUFFERED_BYTES) as buffer:
        for chunk in _iter_checked_chunks(stream):
            buffer.write(chunk)
        buffer.seek(0)
        return buffer.read()


def check_lines(data: bytes) -> None:
    """Apply the line limits of `read_remaining_bytes` to data that was read by other means."""
    _check_stream(BytesIO(data))


def format_decode_error(error: UnicodeDecodeError, first_line: int) -> str:
    line_number = first_line + error.object.count(b"\n", 0, error.start)
    return (
        f"line {line_number}: the byte 0x{error.object[error.start]:02X} is not UTF-8 text; "
        'save the file as UTF-8 (in Excel, "CSV UTF-8")'
    )


def _count_delimiters(chunk: bytes) -> int:
    return len(chunk) - len(chunk.translate(None, _DELIMITERS))


def _check_stream(stream: BufferedIOBase) -> None:
    for _ in _iter_checked_chunks(stream):
        pass


def _iter_chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: stream.read1(CHUNK_BYTES), b"")


def _iter_checked_chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    file_size = line_size = value_count = 0
    for chunk in _iter_chunks(stream):
        file_size += len(chunk)
        limits.check_file_size(file_size)
        # A JSON document is often one line, so a quotation mark also ends a line here.
        if b'"' in chunk or b"\n" in chunk or b"\r" in chunk:
            line_size = value_count = 0
        else:
            line_size += len(chunk)
            value_count += _count_delimiters(chunk)
            limits.check_line_size(line_size)
            limits.check_line_values(value_count)
        yield chunk


def _decompress_gzip(stream: BufferedIOBase) -> Iterator[bytes]:
    source = _ChunkStream(_iter_chunks(stream))
    counter = ExpansionCounter(_count_delimiters)
    with gzip.GzipFile(fileobj=BufferedReader(source, CHUNK_BYTES)) as decompressed:
        for chunk in _iter_chunks(decompressed):
            counter.add_chunk(chunk, source.byte_count)
            yield chunk
