"""A frozen table of word vectors, looked up by normalized word."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY, VECTORS_FILENAME
from squad2_plugins.core.text.token_features import hash_words


class VectorTable:
    """Row `i` belongs to `words[i]`, and is `scales[i] * values[i]`.

    With a `codebook`, `values` holds bytes, each of which indexes a codebook row of a few dimensions.
    """

    def __init__(
        self, words: Sequence[str], values: np.ndarray, scales: np.ndarray, codebook: np.ndarray | None = None
    ) -> None:
        self.words = words
        self._values, self._scales, self._codebook = values, scales, codebook
        keys = hash_words(words)
        self._rows = keys.argsort()
        self._keys = keys[self._rows]
        self.dimension: int = values.shape[1] * (1 if codebook is None else codebook.shape[1])

    @classmethod
    def from_vectors(cls, words: Sequence[str], vectors: np.ndarray) -> VectorTable:
        return cls(words, vectors.astype(np.float16), np.ones(len(words), dtype=np.float16))

    def get_vectors(self, keys: np.ndarray) -> np.ndarray:
        """Return the vectors of the words with these keys, and zeros for a word that the table lacks."""
        indices = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        rows = self._rows[indices]
        values = self._values.take(rows, axis=0)
        if self._codebook is not None:
            values = self._codebook.take(values, axis=0).reshape(len(keys), self.dimension)
        return values * (self._scales[rows] * (self._keys[indices] == keys)).astype(np.float32)[:, None]

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {
            "words": np.frombuffer("\n".join(self.words).encode(), dtype=np.uint8),
            "values": self._values,
            "scales": self._scales,
        }
        if self._codebook is not None:
            arrays["codebook"] = self._codebook
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> VectorTable:
        is_default = Path(path) == PRETRAINED_DIRECTORY / VECTORS_FILENAME
        return get_default_vectors() if is_default else cls._read_file(path)

    @classmethod
    def _read_file(cls, path: str | os.PathLike[str]) -> VectorTable:
        with np.load(path) as arrays:
            words = arrays["words"].tobytes().decode().split("\n")
            return cls(words, arrays["values"], arrays["scales"], arrays.get("codebook"))


@cache
def get_default_vectors() -> VectorTable:
    """Return the shipped table, which the shipped model and retrieval share."""
    return VectorTable._read_file(PRETRAINED_DIRECTORY / VECTORS_FILENAME)
