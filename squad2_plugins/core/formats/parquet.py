"""Parsing of Parquet. Only the used columns are decoded, and a repeated string is converted once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import ROW_FIELD_NAMES, canonicalize_names
from squad2_plugins.core.formats.files import ParsedRow
from squad2_plugins.core.formatting import format_single_line

_QUESTION_FIELD_NAMES = {"question", "questions", "qas", "paragraphs", "data"}
_CONTEXT_FIELD_NAMES = {"context", "ctxs", "paragraphs", "data"}


def read_parquet_rows(data: bytes, require_context: bool = True) -> Iterator[ParsedRow]:
    import pyarrow

    try:
        for row_number, row in enumerate(_iter_rows(data, require_context), 1):
            yield ParsedRow(f"row {row_number}", row)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, LookupError) as error:
        advice = "; it is a Git LFS pointer: run `git lfs pull`" if data.startswith(b"version https://git-lfs") else ""
        raise InputError(f"cannot be read as Parquet ({format_single_line(str(error))}){advice}") from None


def _iter_rows(data: bytes, require_context: bool) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pyarrow.BufferReader(data))
    all_names = tuple(file.schema_arrow.names)
    canonical_names = dict(zip(all_names, canonicalize_names(all_names), strict=True))
    has_context = not _CONTEXT_FIELD_NAMES.isdisjoint(canonical_names.values())
    if _QUESTION_FIELD_NAMES.isdisjoint(canonical_names.values()) or (require_context and not has_context):
        yield dict.fromkeys(all_names)  # `iter_entries` reports the actual and expected columns.
        return
    names = [name for name in all_names if canonical_names[name] in ROW_FIELD_NAMES]
    leaf_indices = [index for index, path in enumerate(file.reader.column_paths) if path[0] in names]
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in leaf_indices]
    byte_count = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_file_size(byte_count)
    limits.check_expansion(len(data), byte_count, sum(chunk.num_values for chunk in chunks))

    # Arrow cannot decode delta-encoded strings into a dictionary. One such string is at most as long as its chunk.
    delta_chunks = [chunk for chunk in chunks if any(name.endswith("_BYTE_ARRAY") for name in chunk.encodings)]
    dictionary_paths = {chunk.path_in_schema for chunk in chunks} - {chunk.path_in_schema for chunk in delta_chunks}
    max_string_size = sum(
        chunk.total_uncompressed_size for chunk in delta_chunks if "DELTA_BYTE_ARRAY" in chunk.encodings
    )
    file = ParquetFile(pyarrow.BufferReader(data), metadata=file.metadata, read_dictionary=sorted(dictionary_paths))
    prefix_encoded_bytes = 0
    for index, group in enumerate(groups):
        batch_size = limits.BASE_DECOMPRESSED_BYTES // max_string_size if max_string_size else group.num_rows
        for batch in file.iter_batches(max(batch_size, 1), [index], names, use_threads=False):
            if max_string_size:
                prefix_encoded_bytes += sum(
                    column.nbytes for column in batch.columns if not pyarrow.types.is_dictionary(column.type)
                )
                limits.check_expansion(len(data), prefix_encoded_bytes)
            batch_names = batch.schema.names
            for values in zip(*map(_convert_array, batch.columns), strict=True):
                yield dict(zip(batch_names, values, strict=True))


def _convert_array(array: Any) -> list[Any]:
    """Like `array.to_pylist()`, but equal dictionary values share one object and timestamps become text."""
    from pyarrow import types

    if types.is_dictionary(array.type):
        values = _convert_array(array.dictionary)
        return [None if index is None else values[index] for index in array.indices.to_pylist()]
    if types.is_temporal(array.type):  # Python's `datetime` has no nanoseconds.
        return array.cast("string").to_pylist()
    if types.is_struct(array.type):
        names = [field.name for field in array.type]
        columns = (_convert_array(array.field(index)) for index in range(len(names)))
        rows: list[Any] = [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]
    elif types.is_list(array.type) or types.is_large_list(array.type):
        values = _convert_array(array.values)
        rows = [values[start:end] for start, end in pairwise(array.offsets.to_pylist())]
    else:
        return array.to_pylist()
    if array.null_count:
        return [row if is_valid else None for row, is_valid in zip(rows, array.is_valid().to_pylist(), strict=True)]
    return rows
