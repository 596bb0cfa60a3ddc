"""Alignment of an answer with its context. A file's offset is a hint, which is verified and repaired if wrong."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate

CharacterSpan = tuple[int, int]

_TYPOGRAPHY = str.maketrans("‘’‚‛`“”„‟«»‐‑‒–—―−", '\'\'\'\'\'""""""-------')
# An occurrence within this many characters of the offset is accepted even if it splits a word.
_OFFSET_TOLERANCE = 3
# An explicit span that is less similar than this to the answer's text has wrong offsets.
_MIN_SPAN_SIMILARITY = 0.7
_MAX_COMPARED_CHARACTERS = 200


class _NormalizationTable(dict[int, str]):
    """A `str.translate` table that normalizes case, Unicode form and typography, and drops invisible characters."""

    def __missing__(self, code_point: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code_point).casefold()).translate(_TYPOGRAPHY)
        self[code_point] = "".join(part for part in parts if not part.isspace() and unicodedata.category(part) != "Cf")
        return self[code_point]


_NORMALIZATION = _NormalizationTable()


@lru_cache(maxsize=4096)
def _is_word_character(character: str) -> bool:
    """Digits, combining marks and cased letters. Uncased scripts often lack spaces, so they may be split anywhere."""
    return character.isdigit() or character.lower() != character.upper() or unicodedata.combining(character) > 0


def _find_nearest(text: str, substring: str, center: int, predicate: Callable[[int], bool]) -> int | None:
    """Return the occurrence nearest to `center` that satisfies `predicate`, in time proportional to its distance."""
    radius = 64 if center else len(text)
    while True:
        nearest = None
        end = center + radius + len(substring)
        index = text.find(substring, max(0, center - radius), end)
        while index >= 0 and (nearest is None or abs(index - center) < abs(nearest - center)):
            if predicate(index):
                nearest = index
                if index >= center:
                    break
            index = text.find(substring, index + 1, end)
        if nearest is not None or (radius >= center and end >= len(text)):
            return nearest
        radius *= 16


class Aligner:
    """Finds answers in one context. Its indexes are built on first use and shared by all of the context's answers."""

    def __init__(self, context: str) -> None:
        self.context = context

    def verify_offset(self, text: str, start: int) -> CharacterSpan | None:
        """Return the span without outer whitespace if the context has `text` at `start`, after normalization."""
        answer = text.strip()
        if start < 0 or not answer:
            return None
        if answer is not text:
            start += len(text) - len(text.lstrip())
        actual = self.context[start : start + len(answer)]
        if actual == answer or (
            len(actual.strip()) == len(answer) and actual.translate(_NORMALIZATION) == answer.translate(_NORMALIZATION)
        ):
            return start, start + len(answer)
        return None

    def compare_span(self, text: str, start: int, end: int) -> tuple[CharacterSpan | None, float]:
        """Return the span without outer whitespace, or `None` if it does not resemble `text`, and the similarity.

        The similarity is from 0 to 1, and compares only letters and digits.
        """
        if not 0 <= start < end <= len(self.context):
            return None, 0
        actual = self.context[start:end]
        first, second = (re.sub(r"[\W_]+", "", item.translate(_NORMALIZATION)) for item in (actual, text))
        if not first or (first != second and max(len(first), len(second)) > _MAX_COMPARED_CHARACTERS):
            return None, 0
        similarity = 1 if first == second else SequenceMatcher(None, first, second, autojunk=False).ratio()
        span = (end - len(actual.lstrip()), start + len(actual.rstrip()))
        # An inexact match that splits a word has shifted offsets.
        is_valid = similarity == 1 or (similarity >= _MIN_SPAN_SIMILARITY and self._is_word_aligned(*span))
        return (span, similarity) if is_valid else (None, 0)

    def locate_answer(
        self, text: str, hint: int | None = None, *, maybe_word_index: bool = False
    ) -> CharacterSpan | None:
        """Return the occurrence of `text` that the offset `hint` most likely refers to, or `None` if there is none.

        In order: at `hint`, in any supported unit; the nearest whole-word occurrence; the nearest that differs only in
        case, spacing, typography or Unicode form; the nearest inside a word.
        """
        answer = text.strip()
        if not answer:
            return None
        center = 0
        if hint is not None and hint >= 0:
            for offset in self._iter_candidate_offsets(hint, maybe_word_index):
                if span := self.verify_offset(text, offset):
                    return span
            center = min(hint, len(self.context))
        elif (first := self.context.find(answer)) >= 0 and self._is_word_aligned(first, first + len(answer)):
            return first, first + len(answer)  # The usual case in a table without offsets.

        def is_plausible(index: int) -> bool:
            is_near_hint = center > 0 and abs(index - center) <= _OFFSET_TOLERANCE
            return is_near_hint or self._is_word_aligned(index, index + len(answer))

        start = _find_nearest(self.context, answer, center, is_plausible)
        if start is None:
            if span := self._locate_normalized(answer.translate(_NORMALIZATION), center):
                return span
            start = _find_nearest(self.context, answer, center, lambda _: True)
        return None if start is None else (start, start + len(answer))

    def _iter_candidate_offsets(self, hint: int, maybe_word_index: bool) -> Iterator[int]:
        """Interpret `hint` as code points, words, code points without carriage returns, and UTF-16 code units."""
        yield hint
        if maybe_word_index and hint < len(self._word_offsets):
            yield self._word_offsets[hint]
        if self._carriage_return_offsets:
            yield hint + bisect_right(self._carriage_return_offsets, hint)
        if self._surrogate_pair_offsets:
            yield hint - bisect_left(self._surrogate_pair_offsets, hint)

    def _is_word_aligned(self, start: int, end: int) -> bool:
        return not (self._is_inside_word(start) or self._is_inside_word(end))

    def _is_inside_word(self, offset: int) -> bool:
        text = self.context
        return 0 < offset < len(text) and _is_word_character(text[offset - 1]) and _is_word_character(text[offset])

    def _locate_normalized(self, answer: str, center: int) -> CharacterSpan | None:
        if not answer or answer not in self._normalized_context:
            return None
        offsets = self._normalized_offsets

        def get_original_span(index: int) -> CharacterSpan:
            return bisect_right(offsets, index) - 1, bisect_left(offsets, index + len(answer))

        def is_aligned(index: int) -> bool:
            start, end = get_original_span(index)
            return offsets[start] == index and offsets[end] == index + len(answer) and self._is_word_aligned(start, end)

        index = _find_nearest(self._normalized_context, answer, offsets[center], is_aligned)
        return None if index is None else get_original_span(index)

    @cached_property
    def _word_offsets(self) -> array[int]:
        return array("i", (match.start() for match in re.finditer(r"\S+", self.context)))

    @cached_property
    def _carriage_return_offsets(self) -> array[int]:
        """The offset of each carriage return, not counting the preceding ones."""
        return array("i", (match.start() - count for count, match in enumerate(re.finditer("\r", self.context))))

    @cached_property
    def _surrogate_pair_offsets(self) -> array[int]:
        """The offset, in UTF-16 code units, of each character that takes two of them."""
        matches = () if self.context.isascii() else re.finditer("[\U00010000-\U0010ffff]", self.context)
        return array("i", (match.start() + count for count, match in enumerate(matches)))

    @cached_property
    def _normalized_context(self) -> str:
        return self.context.translate(_NORMALIZATION)

    @cached_property
    def _normalized_offsets(self) -> array[int]:
        """For each offset in the context, the corresponding offset in the normalized context."""
        return array("i", accumulate(map(len, map(_NORMALIZATION.__getitem__, map(ord, self.context))), initial=0))
