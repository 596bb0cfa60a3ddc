"""A token's features: its normalized form, stem, shape and characters."""

import struct
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex
import Stemmer
from xxhash import xxh3_64_intdigest

NUM_CHARACTERS = 16
NUM_CHARACTER_IDS = 256

(PADDING, NULL, LOWER, TITLE, UPPER, MIXED, INITIAL, SMALL_NUMBER, YEAR, NUMBER, DIGITS_AND_LETTERS, STOP, CLOSER,
 SYMBOL, UNCASED, NUM_SHAPES) = range(16)  # fmt: skip

WORD = np.dtype(
    [("key", "<i8"), ("stem", "<i4"), ("prefix", "<i4"), ("shape", "u1"), ("characters", "u1", (NUM_CHARACTERS,))]
)
"""`key`, `stem` and `prefix` are hashes of normalized text, so words compare without a vocabulary."""

_PACK = struct.Struct(f"<qiiB{NUM_CHARACTERS}s").pack
_PREFIX_LENGTH = 4

PADDING_WORD = _PACK(0, 0, 0, PADDING, b"")
NULL_WORD = _PACK(1, 1, 1, NULL, bytes([NULL]))

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´`", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | {"⁄": "/", "ı": "i"}
)
_INVISIBLE = regex.compile(r"[\p{Mn}\p{Me}\p{Cf}\p{Cs}]")
_LINE_END_HYPHEN = regex.compile(r"[-\u2010\xad][ \t]*\r?\n[ \t]*")
_DIGRAPHS = {"--": "-", "---": "-", "''": '"'}
_STEMMER = Stemmer.Stemmer("english", 0)


def _normalize_unicode(text: str) -> str:
    """Remove line-end hyphens, accents, invisible marks, compatibility forms and typography, but keep case."""
    if "\n" in text:
        text = _LINE_END_HYPHEN.sub("", text)
    if not text.isascii() or "`" in text:
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKD", text.translate(_TYPOGRAPHY))).translate(_TYPOGRAPHY)
    return _DIGRAPHS.get(text, text)


def normalize_word(text: str) -> str:
    """Return the spelling that is shared by all of a word's Unicode forms, cases and typographic variants."""
    return _normalize_unicode(text).casefold()


def hash_word(normalized: str) -> int:
    """Return a 63-bit hash."""
    return xxh3_64_intdigest(normalized.encode()) >> 1


def hash_words(normalized_words: Sequence[str]) -> np.ndarray:
    """Return `hash_word` of each word, without a Python call for each."""
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, normalized_words)), np.uint64, len(normalized_words))
    return (hashes >> 1).view(np.int64)


def _get_shape(cased: str) -> int:
    if cased[:1].isdigit():
        if cased.isdigit():
            return SMALL_NUMBER if len(cased) <= 2 else YEAR if len(cased) == 4 and cased[0] in "12" else NUMBER
        return DIGITS_AND_LETTERS if any(map(str.isalpha, cased)) else NUMBER
    if cased.islower():
        return LOWER
    if cased.isupper():
        return INITIAL if len(cased) == 1 else UPPER
    if cased.istitle():
        return TITLE
    if cased.isalnum():
        return UNCASED if cased.lower() == cased else MIXED
    return STOP if cased in (".", "?", "!", "。") else CLOSER if cased in ('"', "'", ")", "]") else SYMBOL


@lru_cache(maxsize=1 << 17)
def encode_token(token: str) -> bytes:
    """Return a `WORD` record. Its characters are the shape, which encodes case, then the normalized word's UTF-8."""
    cased = _normalize_unicode(token)
    normalized = cased.casefold()
    shape = _get_shape(cased)
    # Numbers with the same prefix, such as 19,000 and 19,001, must not match.
    prefix = normalized[:_PREFIX_LENGTH] if normalized.isalpha() else normalized
    return _PACK(
        hash_word(normalized),
        hash_word(_STEMMER.stemWord(normalized)) >> 32,
        hash_word(prefix) >> 32,
        shape,
        bytes([shape]) + normalized.encode(),
    )


@lru_cache(maxsize=1 << 16)
def encode_token_uncased(token: str) -> bytes:
    """Return the `WORD` record of the token in lower case."""
    return encode_token(normalize_word(token))
