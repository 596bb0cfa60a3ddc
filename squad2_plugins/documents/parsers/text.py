"""Plain text. The text is kept as it is; only its block structure is inferred."""

import re
from collections.abc import Iterator

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.blocks import Anchor, Block, BlockKind, ParsedDocument, check_text_length

LIST_MARKER = re.compile(r"(?:[-*+•◦▪‣–·]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)])[ \t]+(?=\S)")
_LINE_END = re.compile(r"\r\n?|\n")
# A page or paragraph separator, or a blank line. It begins with a character class, which `re` scans for quickly.
_BLOCK_SEPARATOR = re.compile(r"[\r\n\f\u2029](?:(?<![\r\n])|(?:(?<=\r)\n)?+[^\S\r\n]*+[\r\n])\s*")
_LINE_START = re.compile(rf"\n[ \t]*+(?={LIST_MARKER.pattern}|#+ )")
_ATX_HEADING = re.compile(r"(#{1,6}) [^\r\n]*")
_UNDERLINED_HEADING = re.compile(r"([^\r\n]{1,100})\r?\n[ \t]*([-=~^*])\2{2,200}(?=\s|\Z)")
_NUMBERED_HEADING = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.? +[A-Z][^\r\n]{0,80}")
_MAX_HEADING_WORDS = 8


def count_line_ends(text: str, start: int, end: int) -> int:
    """Count LF, CRLF and lone CR in `text[start:end]`."""
    return text.count("\n", start, end) + text.count("\r", start, end) - text.count("\r\n", start, end)


def get_line_offsets(text: str) -> list[int]:
    return [0, *(match.end() for match in _LINE_END.finditer(text))]


def decode_text(data: bytes, encoding: str = "utf-8") -> str:
    """Decode a text file, less its byte-order mark."""
    if b"\0" in data:
        raise InputError("is not UTF-8 text; save it as UTF-8 text, HTML, PDF or DOCX")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = 1 + data.count(b"\n", 0, error.start)
        raise InputError(
            f"line {line}: byte 0x{data[error.start]:02X} is not valid {encoding.upper()}; save the file as UTF-8"
        ) from None


def parse_document(data: bytes) -> ParsedDocument:
    text = decode_text(data)
    check_text_length(len(text))
    blocks: list[Block] = []
    anchors: list[Anchor] = []
    line, previous_start = 1, 0
    for start, end in _iter_paragraph_ranges(text):
        line += count_line_ends(text, previous_start, start)
        previous_start = start
        anchors.append(Anchor(start, start, line))
        blocks += _split_paragraph(text, start, end)
    return ParsedDocument(text, blocks, anchors)


def _iter_paragraph_ranges(text: str) -> Iterator[tuple[int, int]]:
    start = len(text) - len(text.lstrip())
    for separator in _BLOCK_SEPARATOR.finditer(text, start):
        yield start, separator.start()
        start = separator.end()
    yield start, len(text)


def _split_paragraph(text: str, start: int, end: int) -> Iterator[Block]:
    """Yield the headings, list items and prose in a run of nonblank lines."""
    starts = [start, *(match.end() for match in _LINE_START.finditer(text, start, end))]
    for block_start, block_end in zip(starts, [*starts[1:], end], strict=True):
        content = text[block_start:block_end].rstrip()
        if heading := _match_heading(content, is_whole_paragraph=len(starts) == 1):
            title_length, heading_length, level = heading
            yield Block(BlockKind.HEADING, block_start, block_start + title_length, level)
            body = content[heading_length:].lstrip()
            block_start, content = block_start + len(content) - len(body), body
        if LIST_MARKER.match(content):
            yield Block(BlockKind.LIST_ITEM, block_start, block_start + len(content), 1)
        elif content:
            yield Block(BlockKind.PARAGRAPH, block_start, block_start + len(content))


def _match_heading(content: str, is_whole_paragraph: bool) -> tuple[int, int, int] | None:
    """Return the length of a leading heading's title, its length with any underline, and its level."""
    if match := _ATX_HEADING.match(content):
        return match.end(), match.end(), len(match[1])
    if match := _UNDERLINED_HEADING.match(content):
        return match.end(1), match.end(), 1 if match[2] == "=" else 2
    match = _NUMBERED_HEADING.fullmatch(content) if is_whole_paragraph else None
    if match and len(content.split()) <= _MAX_HEADING_WORDS and content[-1] not in ",;:":
        return len(content), len(content), 3 + match[1].count(".")
    return None
