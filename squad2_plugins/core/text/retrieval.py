"""BM25 retrieval of windows, with query expansion by word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.text.token_features import hash_words
from squad2_plugins.core.text.tokenizer import Tokens
from squad2_plugins.core.text.vectors import get_default_vectors

BM25_K1 = 0.6
BM25_B = 0.4

_NUM_STOP_WORDS = 100
_NUM_RANKED_WORDS = 20_000
_MAX_NEIGHBOR_VOCABULARY = 10_000
"""Neighbors are searched among this many of the most frequent words, which bounds the time per question."""


class QueryExpansion(NamedTuple):
    """How many of a question word's nearest neighbors in the text match it too, and from what cosine similarity."""

    num_neighbors: int
    min_similarity: float


_LONG_TEXT_EXPANSION = QueryExpansion(num_neighbors=64, min_similarity=0.3)


@cache
def _get_word_ranks() -> dict[int, int]:
    """Return the ranks, by key, of the most frequent English words, which come first in the shipped table."""
    return dict(zip(hash_words(get_default_vectors().words[:_NUM_RANKED_WORDS]).tolist(), count(1)))


def _get_unit_vectors(keys: np.ndarray) -> np.ndarray:
    vectors = get_default_vectors().get_vectors(keys)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-6)[:, None]
    return vectors


class QueryTerm(NamedTuple):
    """A question word: its own stem, then the stems of its nearest neighbors in the indexed text."""

    stems: np.ndarray
    weights: np.ndarray
    """1 for the word's own stem, and a neighbor's squared cosine similarity."""
    idfs: np.ndarray
    is_indexed: bool
    rarity: float
    """From near 0 for the most frequent English words to 1 for rare and unknown ones."""


@dataclass(frozen=True, eq=False)
class InvertedIndex:
    """An inverted index from stems to the windows that contain them. Index files store these arrays by name."""

    lengths: np.ndarray
    """The token count of each window."""
    stems: np.ndarray
    """Sorted and distinct. The postings of `stems[i]` are those from `posting_offsets[i]` to the next offset."""
    posting_offsets: np.ndarray
    posting_windows: np.ndarray
    posting_counts: np.ndarray
    word_keys: np.ndarray
    """The distinct words, by which vectors are looked up."""
    word_stems: np.ndarray

    @classmethod
    def from_words(cls, words: np.ndarray, lengths: np.ndarray) -> InvertedIndex:
        """Index consecutive windows, given the `WORD` records of all of them and the length of each."""
        window_indices = np.repeat(np.arange(len(lengths)), lengths)
        pairs, counts = np.unique(words["stem"].astype(np.int64) << 32 | window_indices, return_counts=True)
        return cls._from_postings(lengths, pairs, counts.clip(max=255), words["key"], words["stem"])

    @classmethod
    def concatenate(cls, indexes: Sequence[InvertedIndex]) -> InvertedIndex:
        """Merge one or more indexes, numbering their windows consecutively."""
        if len(indexes) == 1:
            return indexes[0]
        first_windows = np.cumsum([0, *(len(index.lengths) for index in indexes[:-1])])
        pairs = np.concatenate(
            [index._get_pairs() + first for index, first in zip(indexes, first_windows, strict=True)]
        )
        order = pairs.argsort(kind="stable")  # Merges the sorted runs.
        lengths, counts, word_keys, word_stems = (
            np.concatenate([getattr(index, name) for index in indexes])
            for name in ("lengths", "posting_counts", "word_keys", "word_stems")
        )
        return cls._from_postings(lengths, pairs[order], counts[order], word_keys, word_stems)

    def select_windows(self, mask: np.ndarray) -> InvertedIndex:
        """Return the index of the windows where `mask` is true."""
        if mask.all():
            return self
        is_kept = mask[self.posting_windows]
        pairs = self._get_pairs()[is_kept] - (~mask).cumsum()[self.posting_windows[is_kept]]
        counts = self.posting_counts[is_kept]
        return self._from_postings(self.lengths[mask], pairs, counts, self.word_keys, self.word_stems)

    def _get_pairs(self) -> np.ndarray:
        return np.repeat(self.stems.astype(np.int64) << 32, np.diff(self.posting_offsets)) | self.posting_windows

    @classmethod
    def _from_postings(
        cls, lengths: np.ndarray, pairs: np.ndarray, counts: np.ndarray, word_keys: np.ndarray, word_stems: np.ndarray
    ) -> InvertedIndex:
        """`pairs` holds `stem << 32 | window` for each posting, sorted."""
        posting_stems = (pairs >> 32).astype(np.int32)
        offsets = np.flatnonzero(np.r_[len(pairs) > 0, posting_stems[1:] != posting_stems[:-1]])
        stems = posting_stems[offsets]
        word_keys, first_indices = np.unique(word_keys, return_index=True)
        word_stems = word_stems[first_indices]
        is_indexed = np.isin(word_stems, stems)
        return cls(
            lengths=lengths.astype(np.int32),
            stems=stems,
            posting_offsets=np.r_[offsets, len(pairs)],
            posting_windows=pairs.astype(np.int32),
            posting_counts=counts.astype(np.uint8),
            word_keys=word_keys[is_indexed],
            word_stems=word_stems[is_indexed],
        )

    def build_query(self, question: np.ndarray, expansion: QueryExpansion | None = None) -> list[QueryTerm]:
        """Return a term for each distinct stem in the `WORD` records of `question`, in order."""
        words = question[np.sort(np.unique(question["stem"], return_index=True)[1])]
        stem_weights = [{stem: 1.0} for stem in words["stem"].tolist()]
        # Without expansion the vectors are not loaded, and every word counts as rare.
        word_ranks = _get_word_ranks() if expansion else {}
        ranks = np.array([word_ranks.get(key, _NUM_RANKED_WORDS) for key in words["key"].tolist()])
        rarities = np.log1p(ranks / _NUM_STOP_WORDS) / np.log1p(_NUM_RANKED_WORDS / _NUM_STOP_WORDS)
        rows = np.flatnonzero(ranks > _NUM_STOP_WORDS)
        if expansion and len(rows):
            vocabulary_stems, vocabulary_vectors = self._neighbor_vocabulary
            # A matrix product would wake BLAS threads, which then spin on the cores that the network needs.
            all_similarities = np.vecdot(vocabulary_vectors[:, None], _get_unit_vectors(words["key"][rows])).T
            for row, similarities in zip(rows, all_similarities, strict=True):
                neighbors = np.flatnonzero(similarities >= expansion.min_similarity)
                for neighbor in neighbors[np.argsort(-similarities[neighbors])[: expansion.num_neighbors]].tolist():
                    stem_weights[row].setdefault(vocabulary_stems.item(neighbor), similarities.item(neighbor) ** 2)
        terms = []
        for rarity, weights in zip(rarities.tolist(), stem_weights, strict=True):
            stems = np.array(list(weights), dtype=np.int32)
            document_frequency = self.get_document_frequencies(stems)
            idfs = np.log1p((len(self.lengths) - document_frequency + 0.5) / (document_frequency + 0.5))
            terms.append(QueryTerm(stems, np.array(list(weights.values())), idfs, bool(document_frequency[0]), rarity))
        return terms

    def score_terms(self, terms: Sequence[QueryTerm]) -> np.ndarray:
        """Return each window's BM25 score. A term scores the L2 norm over its stems, so that weak matches add up."""
        scores = np.zeros(len(self.lengths), np.float32)
        for term in terms:
            starts, ends = self._get_posting_ranges(term.stems)
            ranges = list(map(slice, starts.tolist(), ends.tolist(), strict=True))
            windows = np.concatenate([self.posting_windows[postings] for postings in ranges], dtype=np.intp)
            counts = np.concatenate([self.posting_counts[postings] for postings in ranges], dtype=np.float32)
            weights = np.repeat((term.weights * term.idfs).astype(np.float32), ends - starts)
            weights *= counts / (counts + self._length_norms.take(windows))
            squared_scores = np.zeros_like(scores)
            np.add.at(squared_scores, windows, weights * weights)
            scores += np.sqrt(squared_scores, out=squared_scores)
        return scores

    def get_document_frequencies(self, stems: np.ndarray) -> np.ndarray:
        starts, ends = self._get_posting_ranges(stems)
        return ends - starts

    def get_word_frequencies(self, keys: np.ndarray) -> np.ndarray:
        """Return the document frequency of each word's stem, or 0 if the word is not indexed in this form."""
        indices = self.word_keys.searchsorted(keys)
        is_indexed = indices < self.word_keys.searchsorted(keys, side="right")
        frequencies = np.zeros(len(keys), np.int64)
        frequencies[is_indexed] = self.get_document_frequencies(self.word_stems[indices[is_indexed]])
        return frequencies

    def _get_posting_ranges(self, stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, right = self.stems.searchsorted(stems), self.stems.searchsorted(stems, side="right")
        return self.posting_offsets[left], self.posting_offsets[right]

    @cached_property
    def _length_norms(self) -> np.ndarray:
        mean_length = max(self.lengths.sum(), 1) / max(len(self.lengths), 1)
        return (BM25_K1 * (1 - BM25_B + BM25_B * self.lengths / mean_length)).astype(np.float32)

    @cached_property
    def _neighbor_vocabulary(self) -> tuple[np.ndarray, np.ndarray]:
        """The stems and the unit vectors of the words among which neighbors are searched."""
        indices = np.argsort(-self.get_document_frequencies(self.word_stems), kind="stable")[:_MAX_NEIGHBOR_VOCABULARY]
        return self.word_stems[indices], _get_unit_vectors(self.word_keys[indices])


class WindowIndex:
    """The index of one long text's windows."""

    def __init__(self, windows: Sequence[Tokens]) -> None:
        words = np.concatenate([window.words for window in windows])
        self._index = InvertedIndex.from_words(words, np.array([len(window) for window in windows]))

    def score(self, question: np.ndarray, expand: bool = True) -> np.ndarray:
        """Return each window's BM25 score for the `WORD` records of `question`, with or without query expansion."""
        terms = self._index.build_query(question, _LONG_TEXT_EXPANSION if expand else None)
        return self._index.score_terms(terms).astype(np.float64)
