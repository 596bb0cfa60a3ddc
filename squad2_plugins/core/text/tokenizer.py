"""Tokenization. The text is never modified, so offsets index the caller's string."""

from dataclasses import dataclass

import numpy as np
import regex

from squad2_plugins.core.text import token_features
from squad2_plugins.core.text.token_features import WORD

# A token has at most 64 letters, which bounds the size of an entry in the token cache.
_PATTERN = r"""(?x)(
      [A-Za-z]{{1,64}}+(?=[ ,])                                                     # most tokens skip the other rules
    | (?:{letter}{invisible}*\.){{2,8}}(?!{alnum})                                     # U.S., e.g.
    | {digit}{{1,16}}(?:{invisible}*[.,]{invisible}*{digit}{{1,16}}){{1,8}}               # 1,000.5
    | {letter}{{2,6}}(?={negation})                                                 # the did of didn't
    | {negation}
    | {alnum}(?:{invisible}*{alnum}|{line_break}{alnum}){{0,63}}{accent}*
    | (?<={alnum}{invisible}?|\.){apostrophe}(?:[sSdDmM]|[rRvV][eE]|[lL][lL])(?!{invisible}*{alnum})
    | \.\.\. | ---? | '' | ``
    | {other}{accent}*
)"""
_APOSTROPHE = "['’‘ʼ´`′＇]"
_TOKEN = regex.compile(
    _PATTERN.format(
        letter=r"\p{L}",
        digit=r"\p{Nd}",
        alnum=r"[[\p{L}\p{N}]--[ʼ\p{Han}]]",
        invisible=r"[\p{M}\p{Cf}]",
        accent=r"\p{M}",
        apostrophe=_APOSTROPHE,
        negation=rf"[nN]{_APOSTROPHE}[tT](?![\p{{L}}\p{{N}}])",
        # A hyphen at a line end joins a word's halves, unless it is suspended, as in "pre- and post-war".
        line_break=r"(?<=\p{L})[\x2d\u2010\xad][ \t]{0,8}\r?\n[ \t]{0,80}(?!(?:and|or|to)\b)"
        r"(?=\p{Ll}|(?<=\p{Lu}{2}\W+)\p{Lu}{2})",
        other=r"[^\s\p{M}\p{Cf}\p{Cc}]",
    ),
    regex.VERSION1,
)

_ABBREVIATIONS_TEXT = "mr mrs ms dr st mt prof gen rev jr sr no vs v c ca fig al inc lt col"
_ABBREVIATION_KEYS = np.array([token_features.hash_word(word) for word in _ABBREVIATIONS_TEXT.split()])
_QUESTION_ENDINGS = frozenset(token_features.encode_token(mark) for mark in ("?", ".", "!", "..."))


@dataclass(frozen=True, slots=True, eq=False)
class Tokens:
    """A text's tokens, or a window on them, as parallel arrays."""

    words: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_sentence_start: np.ndarray
    text: str
    """The whole text, which `starts` and `ends` index."""

    def __len__(self) -> int:
        return len(self.words)

    def slice_tokens(self, first: int, stop: int) -> Tokens:
        """Return the tokens from `first` up to `stop`. Their offsets still index the whole text."""
        token_slice = slice(first, stop)
        return Tokens(
            self.words[token_slice],
            self.starts[token_slice],
            self.ends[token_slice],
            self.is_sentence_start[token_slice],
            self.text,
        )

    def get_sentence_indices(self) -> np.ndarray:
        """Return each token's sentence index."""
        return self.is_sentence_start.cumsum() - self.is_sentence_start[:1]

    def get_sentence_range(self, first: int, stop: int, max_margin: int | None = None) -> tuple[int, int]:
        """Widen the tokens from `first` up to `stop` to whole sentences, by at most `max_margin` on each side."""
        margin = len(self) if max_margin is None else max_margin
        low, high = max(first - margin, 0), min(stop + margin, len(self))
        sentence_starts = (low + np.flatnonzero(self.is_sentence_start[low:high])).tolist()
        return (
            max((index for index in sentence_starts if index <= first), default=low),
            min((index for index in sentence_starts if index >= stop), default=high),
        )

    def char_span_to_token_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the indices of the first and last token that overlap a character span, or `None` if none does."""
        first = int(self.ends.searchsorted(start, side="right"))
        last = int(self.starts.searchsorted(end)) - 1
        return (first, last) if first <= last else None


def split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def _find_sentence_starts(tokens: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Mark tokens after a full stop, and any closing quote or bracket next to it, unless it ends an abbreviation."""
    shapes = tokens["shape"]
    is_stop = shapes == token_features.STOP
    stop_indices = np.flatnonzero(is_stop[1:])
    is_abbreviation = (shapes[stop_indices] == token_features.INITIAL) | (
        tokens["key"][stop_indices, None] == _ABBREVIATION_KEYS
    ).any(axis=1)
    is_stop[stop_indices[is_abbreviation] + 1] = False
    has_space_before = starts[1:] > ends[:-1]
    is_stop[1:] |= is_stop[:-1] & ~has_space_before & (shapes[1:] == token_features.CLOSER)
    is_sentence_start = np.ones(len(tokens), dtype=bool)
    is_sentence_start[1:] = is_stop[:-1] & has_space_before
    return is_sentence_start


def tokenize(text: str) -> Tokens:
    pieces = _TOKEN.split(text)  # gap, token, gap, ..., gap
    offsets = np.fromiter(map(len, pieces), dtype=np.int32, count=len(pieces)).cumsum(dtype=np.int32)
    tokens = np.frombuffer(b"".join(map(token_features.encode_token, pieces[1::2])), dtype=WORD)
    starts, ends = offsets[:-1:2], offsets[1::2]
    return Tokens(tokens, starts, ends, _find_sentence_starts(tokens, starts, ends), text)


def build_tokens(text: str, starts: np.ndarray, ends: np.ndarray) -> Tokens:
    """Build `Tokens` from the character offsets that another tokenizer found."""
    token_texts = (text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True))
    words = np.frombuffer(b"".join(map(token_features.encode_token, token_texts)), dtype=WORD)
    return Tokens(words, starts, ends, _find_sentence_starts(words, starts, ends), text)


def tokenize_question(text: str) -> np.ndarray:
    """Return a question's `WORD` records without case or final punctuation, which therefore cannot affect an answer."""
    records = list(map(token_features.encode_token_uncased, split_tokens(text)))
    while records and records[-1] in _QUESTION_ENDINGS:
        records.pop()
    return np.frombuffer(b"".join(records), dtype=WORD)
