"""Size limits of the input. docs/data-formats.md lists them."""

from squad2_plugins.core.errors import InputError

MAX_FILE_BYTES = 2 * 1024**3
MAX_LINE_BYTES = 64 * 1024**2
MAX_LINE_VALUES = 2_000_000
MAX_DOCUMENT_CHARACTERS = 20_000_000
MAX_QUESTION_CHARACTERS = 2_000
MAX_NESTING_DEPTH = 32
# Above Excel's 1,048,576 rows, all of which a CSV export may contain.
MAX_CONSECUTIVE_BLANK_LINES = 2_000_000
# Rows times non-empty columns of one worksheet.
MAX_SHEET_CELLS = 30_000_000

# Compressed data may expand to the base allowance, or by the ratio, whichever is larger. Text compresses about 4 times,
# rows that repeat their context up to about 140 times, and a decompression bomb 400 times or more.
BASE_DECOMPRESSED_BYTES = 32 * 1024**2
MAX_COMPRESSION_RATIO = 200
BASE_DECOMPRESSED_VALUES = 1_000_000
MAX_VALUES_PER_COMPRESSED_BYTE = 10


def check_lengths(question: str, context: str) -> None:
    """Raise `InputError` if `question` or `context` exceeds its length limit."""
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"the question has {len(question):,} characters and the limit is {MAX_QUESTION_CHARACTERS:,}; "
            "are the question and the context swapped?"
        )
    if len(context) > MAX_DOCUMENT_CHARACTERS:
        check_document_length(len(context))


def check_document_length(character_count: int) -> None:
    if character_count > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"the document has {character_count:,} characters and the limit is {MAX_DOCUMENT_CHARACTERS:,} "
            "(about three million words); split it into several documents"
        )


def check_file_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(f"the uncompressed file exceeds the limit of {MAX_FILE_BYTES:,} bytes; split the file")


def check_line_size(byte_count: int, location: str = "a line") -> None:
    if byte_count > MAX_LINE_BYTES:
        raise InputError(f"{location} exceeds the limit of {MAX_LINE_BYTES:,} bytes; split its text")


def check_line_values(value_count: int) -> None:
    if value_count > MAX_LINE_VALUES:
        raise InputError(f"a line exceeds the limit of {MAX_LINE_VALUES:,} unquoted values")


def check_blank_lines(line_count: int) -> None:
    if line_count > MAX_CONSECUTIVE_BLANK_LINES:
        raise InputError(f"the file exceeds the limit of {MAX_CONSECUTIVE_BLANK_LINES:,} consecutive blank lines")


def check_expansion(compressed_size: int, byte_count: int, value_count: int = 0) -> None:
    """Reject a decompression bomb: `compressed_size` bytes that hold `byte_count` bytes or `value_count` values."""
    for count, unit, limit in (
        (byte_count, "bytes", max(BASE_DECOMPRESSED_BYTES, MAX_COMPRESSION_RATIO * compressed_size)),
        (value_count, "values", max(BASE_DECOMPRESSED_VALUES, MAX_VALUES_PER_COMPRESSED_BYTE * compressed_size)),
    ):
        if count > limit:
            raise InputError(
                f"{compressed_size:,} compressed bytes expand beyond the limit of {limit:,} {unit}; "
                "if this content is intended, save it as an uncompressed text file"
            )
