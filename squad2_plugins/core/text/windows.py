"""Splitting of a long document into windows, and selection of the windows that a question reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.text.retrieval import WindowIndex
from squad2_plugins.core.text.tokenizer import Tokens, tokenize

_PARAGRAPH_BREAK = regex.compile(r"\n[^\S\n]*\n|\u2029|\f|[.?!][\"'”’)\]]?[^\S\n]*\n")
_MIN_PARAGRAPH_TOKENS = 40
"""A shorter paragraph, such as a heading, is merged with the next."""


@dataclass(frozen=True, kw_only=True)
class WindowConfig:
    """Lengths are in tokens. The field names are keys of configs and of `reader.json`."""

    whole: int = 400
    """A text or paragraph of at most this length is not split."""
    size: int = 200
    overlap: int = 50
    most: int | None = 8
    """The maximum number of windows that a question reads in the first pass; `None` reads all windows."""
    cutoff: float = 0.5
    """The first pass skips windows whose retrieval score is below this fraction of the highest."""

    def __post_init__(self) -> None:
        if not 0 <= 2 * self.overlap < self.size <= self.whole:
            raise InputError(f"window settings must satisfy 0 <= 2 * overlap < size <= whole, got {self}")
        if (self.most is not None and self.most < 1) or not 0 <= self.cutoff <= 1:
            raise InputError(f"window settings must satisfy most >= 1 and 0 <= cutoff <= 1, got {self}")


def _find_last_in_range(sorted_values: np.ndarray, low: int, high: int) -> int:
    """Return the last of `sorted_values` in [low, high], or `high` if there is none."""
    index = sorted_values.searchsorted(high, side="right") - 1
    return int(sorted_values[index]) if index >= 0 and sorted_values[index] >= low else high


def split_into_windows(text: str, tokens: Tokens, config: WindowConfig) -> list[tuple[int, int]]:
    """Return token ranges that cover the text: its paragraphs, and overlapping sentence groups within long ones."""
    if len(tokens) <= config.whole:
        return [(0, len(tokens))] if len(tokens) else []
    paragraph_starts = [0]
    for index in tokens.starts.searchsorted([match.end() for match in _PARAGRAPH_BREAK.finditer(text)]).tolist():
        if min(index - paragraph_starts[-1], len(tokens) - index) >= _MIN_PARAGRAPH_TOKENS:
            paragraph_starts.append(index)
    sentence_starts = np.flatnonzero(tokens.is_sentence_start)
    size, overlap = config.size, config.overlap
    ranges = []
    for first, end in zip(paragraph_starts, [*paragraph_starts[1:], len(tokens)], strict=True):
        if end - first > config.whole:
            tolerance = (size - overlap) // 3
            while end - first > size:
                stop = _find_last_in_range(sentence_starts, first + size - tolerance, first + size)
                ranges.append((first, stop))
                first = _find_last_in_range(sentence_starts, stop - overlap - tolerance, stop - overlap)
        ranges.append((first, end))
    return ranges


class Document:
    """A text that is tokenized, split and indexed once for all its questions."""

    def __init__(self, text: str, window_config: WindowConfig, tokens: Tokens | None = None) -> None:
        self.text = text
        self.tokens = tokenize(text) if tokens is None else tokens
        ranges = split_into_windows(text, self.tokens, window_config)
        self.windows = [self.tokens.slice_tokens(first, stop) for first, stop in ranges]
        self.window_config = window_config

    @cached_property
    def index(self) -> WindowIndex:
        return WindowIndex(self.windows)

    @cached_property
    def window_indices(self) -> dict[Tokens, int]:
        return {window: index for index, window in enumerate(self.windows)}

    def retrieve_windows(self, question: np.ndarray) -> list[Tokens]:
        """Return the windows of the first pass. Skipping poor lexical matches saves time and avoids false answers."""
        max_windows = self.window_config.most
        if max_windows is None or len(self.windows) <= 1:
            return self.windows
        scores = self.index.score(question, expand=False)
        ranking = np.argsort(-scores, kind="stable")[:max_windows]
        return [
            self.windows[index] for index in ranking if scores[index] >= self.window_config.cutoff * scores[ranking[0]]
        ]
