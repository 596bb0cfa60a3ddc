"""The text lines of a PDF with their geometry, by PDFium."""

import ctypes
import math
import re
import threading
from itertools import pairwise
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.blocks import check_text_length

MAX_PAGES = 20_000

_PDFIUM_LOCK = threading.Lock()
"""PDFium is not thread-safe, even across documents."""

_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_SOFT_HYPHENS = ("\x02", "\ufffe")
"""PDFium's markers for a hyphen at a line end."""

_REPLACEMENTS = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\uf0b7": "•", "\x02": "", "\ufffe": ""}
)
_BOLD_FONT = re.compile(rb"bold|black|demi|medi\b|bx", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(rb"mono|courier|consolas|menlo|nimbusmon|cmtt|sftt|txtt|t1xtt", re.IGNORECASE)

_MIN_COLUMN_GAP = 1.0
"""In units of the font size."""


class Cell(NamedTuple):
    """A run of words that a wide gap separates from its neighbours on the line."""

    text: str
    left: float
    right: float


class Line(NamedTuple):
    page: int
    cells: list[Cell]
    baseline: float
    font_size: float
    is_bold: bool
    is_monospace: bool
    is_hyphenated: bool

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    character_index: int


def read_pages(data: bytes) -> tuple[list[list[Line]], list[int]]:
    """Return the lines of each page, and the numbers of the pages that have an image but no text."""
    pages, scanned_pages, character_count = [], [], 0
    with _PDFIUM_LOCK:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_PASSWORD:
                raise InputError("is a password-protected PDF; save a copy without the password") from None
            raise
        with document:
            if len(document) > MAX_PAGES:
                raise InputError(f"has {len(document):,} pages, over the limit of {MAX_PAGES:,}; split the document")
            for number, page in enumerate(document, 1):
                text_page = page.get_textpage()
                character_count += text_page.count_chars()
                check_text_length(character_count)
                pages.append(_read_lines(text_page, number))
                if not pages[-1] and next(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]), None):
                    scanned_pages.append(number)
                page.close()
    return pages, scanned_pages


def _read_lines(text_page: pypdfium2.PdfTextPage, page: int) -> list[Line]:
    handle, box = text_page.raw, pdfium.FS_RECTF()
    # Character by character, because `get_text_range` omits some and so loses the indices of the rest.
    code_points = (pdfium.FPDFText_GetUnicode(handle, index) for index in range(text_page.count_chars()))
    text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in code_points)
    lines: list[list[_Word]] = []
    previous_end = 0
    for match in _WORD.finditer(text):
        pdfium.FPDFText_GetLooseCharBox(handle, match.start(), box)
        left, bottom, height = box.left, box.bottom, box.top - box.bottom
        pdfium.FPDFText_GetLooseCharBox(handle, match.end() - 1, box)
        previous = lines[-1][-1] if lines else None
        has_line_break = "\n" in text[previous_end : match.start()]
        if (
            previous is None
            or previous.text.endswith(_SOFT_HYPHENS)
            or (has_line_break and (left < previous.left or abs(bottom - previous.baseline) > 0.6 * height))
        ):
            lines.append([])
        lines[-1].append(_Word(match[0], left, box.right, bottom, match.start()))
        previous_end = match.end()
    return [_build_line(text_page, page, words) for words in lines]


def _get_font(text_page: pypdfium2.PdfTextPage, index: int) -> tuple[float, bool, bool]:
    """Return the rendered size of a character's font, and whether it is bold and monospace."""
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetMatrix(text_page.raw, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page.raw, index, name, len(name), None)
    size = pdfium.FPDFText_GetFontSize(text_page.raw, index) * math.hypot(matrix.c, matrix.d)
    return round(size, 1), bool(_BOLD_FONT.search(name.value)), bool(_MONOSPACE_FONT.search(name.value))


def _build_line(text_page: pypdfium2.PdfTextPage, page: int, words: list[_Word]) -> Line:
    samples = (words[0], words[len(words) // 2], words[-1])
    sizes, bold_flags, monospace_flags = zip(
        *(_get_font(text_page, word.character_index) for word in samples), strict=True
    )
    font_size = sorted(sizes)[1]
    groups = [[words[0]]]
    for previous, word in pairwise(words):
        # Justified text stretches the space after a sentence most.
        min_gap = _MIN_COLUMN_GAP * font_size * (2.5 if previous.text.endswith((".", "?", "!", ".)")) else 1)
        if word.left - previous.right > min_gap:
            groups.append([])
        groups[-1].append(word)
    cells = [
        Cell(_clean_text(" ".join(word.text for word in group)), group[0].left, group[-1].right) for group in groups
    ]
    is_hyphenated = words[-1].text.endswith(_SOFT_HYPHENS)
    baseline = sorted(word.baseline for word in samples)[1]
    return Line(page, cells, baseline, font_size, all(bold_flags), all(monospace_flags), is_hyphenated)


def _clean_text(text: str) -> str:
    """Join surrogate pairs, expand ligatures and drop hyphenation markers."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_REPLACEMENTS)
