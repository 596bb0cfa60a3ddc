"""Window features as a transformer's input, and its wordpiece logits as scores of our tokens.

Training and the ONNX backend both use this module, so it needs no torch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.tokenizer import Tokens

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MAX_QUESTION_WORDPIECES = 64

_MIN_SEQUENCE_LENGTH = 32
_INNER_BOUNDARY_PENALTY = 10.0
"""Subtracted from a logit where the span boundary would split a wordpiece, such as RoBERTa's `%.`."""
_MASK_VALUE = -1e4
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Alignment(NamedTuple):
    """Parallel arrays with one entry for each pair of a token and a wordpiece that overlap."""

    token_indices: np.ndarray
    wordpiece_indices: np.ndarray
    penalties: np.ndarray
    """Shape: (num_pairs, 2), for the start and the end logit."""


@dataclass(frozen=True, slots=True)
class WordpieceBatch:
    """Unpadded input sequences. A window has one, or several that overlap if it exceeds the maximum length."""

    input_ids: list[np.ndarray]
    token_type_ids: list[np.ndarray]
    null_indices: list[np.ndarray]
    """For each window, the index of the first wordpiece of each of its sequences."""
    alignments: list[_Alignment]
    passage_length: int
    """The longest window's token count, plus one for the null token."""

    def select_logits(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Max-pool wordpieces to tokens, as indices, so that the caller can gather from an array or a tensor.

        `logits` has the shape (num_wordpieces, 2), over the concatenated sequences. The start and end scores are
        `logits.reshape(-1)[indices] + offsets`, with the shape (2, num_windows, passage_length).
        """
        indices = np.zeros((2, len(self.alignments), self.passage_length), dtype=np.int64)
        offsets = np.full(indices.shape, _MASK_VALUE, dtype=np.float32)
        offsets[:, :, 0] = 0.0
        for row, (nulls, alignment) in enumerate(zip(self.null_indices, self.alignments, strict=True)):
            token_indices, wordpiece_indices, penalties = alignment
            # A window is as answerable as its most answerable sequence.
            null_index = nulls[logits[nulls].sum(axis=1).argmin()]
            for boundary in (0, 1):
                order = np.argsort(penalties[:, boundary] - logits[wordpiece_indices, boundary], kind="stable")
                tokens, first_occurrences = np.unique(token_indices[order], return_index=True)
                best = order[first_occurrences]
                indices[boundary, row] = 2 * null_index + boundary
                indices[boundary, row, tokens + 1] = 2 * wordpiece_indices[best] + boundary
                offsets[boundary, row, tokens + 1] = -penalties[best, boundary]
        return indices, offsets


def join_tokens(window: Tokens) -> tuple[str, np.ndarray, np.ndarray]:
    """Return the window's text with each gap between tokens as one space, and the tokens' offsets in that text.

    Line breaks and indentation therefore change no score, and the tokens need not be contiguous.
    """
    has_gap = np.r_[False, window.starts[1:] != window.ends[:-1]]
    lengths = window.ends - window.starts
    ends = (lengths + has_gap).cumsum()
    spans = zip(has_gap.tolist(), window.starts.tolist(), window.ends.tolist(), strict=True)
    return "".join(" " * gap + window.text[start:end] for gap, start, end in spans), ends - lengths, ends


class WordpieceEncoder:
    """Encodes a question and a window as a sequence pair of at most `max_length` wordpieces. It is thread-safe."""

    def __init__(self, tokenizer: Tokenizer, max_length: int) -> None:
        if max_length < _MIN_SEQUENCE_LENGTH:
            raise InputError(f"max_length must be at least {_MIN_SEQUENCE_LENGTH}, got {max_length}")
        self.max_length = max_length
        self._tokenizer = tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_length)
        self._serialized = self._tokenizer.to_str()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A `[SEP]` or `<s>` in the user's text is plain text.

        # The tokenizer's own template for a pair: the special wordpieces and the segment type of each part.
        template = self._tokenizer.encode("a", "a")
        content = np.flatnonzero(np.array(template.special_tokens_mask) == 0)
        if len(content) != 2 or content[0] == 0:
            raise InputError(f"expected a tokenizer that encodes a pair as BERT or RoBERTa do, got {template.tokens}")
        question_index, passage_index = content.tolist()
        boundaries = [question_index, question_index + 1, passage_index, passage_index + 1]
        self._prefix, _, self._separator, _, self._suffix = np.split(np.array(template.ids), boundaries)
        self._template_type_ids = np.array(template.type_ids)
        self._content_indices = content

    @classmethod
    def from_pretrained(cls, tokenizer: Any, config: Any, max_length: int = 512) -> WordpieceEncoder:
        """Build an encoder from a Hugging Face tokenizer, within the length that the model's `config` allows."""
        if not tokenizer.is_fast:
            raise InputError(f"{type(tokenizer).__name__} gives no character offsets; expected a tokenizer.json")
        # RoBERTa counts positions from after its padding index.
        reserved_count = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        position_count = config.max_position_embeddings - reserved_count
        return cls(tokenizer.backend_tokenizer, min(max_length, position_count, tokenizer.model_max_length))

    @classmethod
    def load(cls, path: Path) -> WordpieceEncoder:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8"))
        return cls(tokenizer, tokenizer.truncation["max_length"])

    def save(self, path: Path) -> None:
        """Write a `tokenizer.json` whose truncation length is `max_length`."""
        path.write_text(self._serialized, encoding="utf-8")

    def encode_batch(self, features: Sequence[WindowFeatures]) -> WordpieceBatch:
        passages = {window: self._encode_window(window) for window in {feature.window for feature in features}}
        input_ids, token_type_ids, null_indices, alignments = [], [], [], []
        wordpiece_count = 0
        for feature in features:
            question_ids, _ = self._encode_text(" ".join(feature.question_text.split()))
            question_ids = question_ids[: min(MAX_QUESTION_WORDPIECES, self.max_length // 2)]
            head = np.concatenate([self._prefix, question_ids, self._separator])
            passage_ids, (token_indices, wordpiece_indices, penalties) = passages[feature.window]
            capacity = self.max_length - len(head) - len(self._suffix)
            overlap = capacity // 3
            nulls, parts = [], []
            for first in range(0, max(len(passage_ids) - overlap, 1), capacity - overlap):
                part_ids = passage_ids[first : first + capacity]
                repeats = np.ones(len(self._template_type_ids), dtype=np.int64)
                repeats[self._content_indices] = len(question_ids), len(part_ids)
                input_ids.append(np.concatenate([head, part_ids, self._suffix]))
                token_type_ids.append(self._template_type_ids.repeat(repeats))
                pairs = slice(*wordpiece_indices.searchsorted([first, first + capacity]))
                shift = wordpiece_count + len(head) - first
                parts.append((token_indices[pairs], wordpiece_indices[pairs] + shift, penalties[pairs]))
                nulls.append(wordpiece_count)
                wordpiece_count += len(input_ids[-1])
            null_indices.append(np.array(nulls))
            alignments.append(_Alignment(*map(np.concatenate, zip(*parts, strict=True))))
        return WordpieceBatch(input_ids, token_type_ids, null_indices, alignments, max(map(len, passages)) + 1)

    def _encode_text(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the wordpiece ids and their character offsets, with the shape (num_wordpieces, 2)."""
        encoding = self._tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
        return np.array(encoding.ids, dtype=np.int64), np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2)

    def _encode_window(self, window: Tokens) -> tuple[np.ndarray, _Alignment]:
        text, token_starts, token_ends = join_tokens(window)
        ids, offsets = self._encode_text(text)
        first_tokens = token_ends.searchsorted(offsets[:, 0], side="right")
        last_tokens = token_starts.searchsorted(offsets[:, 1]) - 1
        token_counts = (last_tokens - first_tokens + 1).clip(min=0)
        wordpiece_indices = np.arange(len(ids)).repeat(token_counts)
        token_indices = np.arange(token_counts.sum()) + (last_tokens + 1 - token_counts.cumsum())[wordpiece_indices]
        is_inner = token_indices[:, None] != np.stack([first_tokens, last_tokens], axis=1)[wordpiece_indices]
        return ids, _Alignment(token_indices, wordpiece_indices, is_inner * np.float32(_INNER_BOUNDARY_PENALTY))
