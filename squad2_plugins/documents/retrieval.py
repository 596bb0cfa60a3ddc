"""The passages of a snapshot that match a question."""

import re
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.text.retrieval import InvertedIndex, QueryExpansion, QueryTerm
from squad2_plugins.core.text.token_features import hash_words
from squad2_plugins.core.text.tokenizer import tokenize_question
from squad2_plugins.core.text.vectors import get_default_vectors
from squad2_plugins.documents.passages import Passage
from squad2_plugins.documents.questions import get_content_words
from squad2_plugins.documents.snapshot import FileRecord, Snapshot

EXPANSION = QueryExpansion(num_neighbors=20, min_similarity=0.4)

_CORRECTABLE_WORD = re.compile(r"\b[A-Za-z]{5,24}\b")


class Hit(NamedTuple):
    passage_index: int
    passage: Passage
    file: FileRecord
    score: float
    """BM25, with query expansion."""


class Retrieval(NamedTuple):
    snapshot: Snapshot
    terms: list[QueryTerm]
    hits: list[Hit]
    """Best first."""


def retrieve_passages(snapshot: Snapshot, question: str, count: int) -> Retrieval:
    terms = snapshot.index.build_query(get_content_words(_correct_spelling(question, snapshot.index)), EXPANSION)
    # A rare neighbor of a frequent word must not count for more than the word itself.
    terms = [term._replace(idfs=term.idfs.clip(max=term.idfs[0])) for term in terms]
    scores = snapshot.index.score_terms(terms)
    # Selecting among the upper range first is faster than partitioning all scores, most of which tie at 0.
    indices = np.flatnonzero(scores > 0.25 * scores.max(initial=0))
    if len(indices) > count:
        indices = indices[scores[indices] >= np.partition(scores[indices], -count)[-count]]
    elif terms and not len(indices):  # Nothing matches, but the reader may still find an answer in a short text.
        indices = np.arange(min(count, len(scores)))
    ranking = indices[np.argsort(-scores[indices], kind="stable")[:count]].tolist()
    hits = [Hit(index, snapshot.get_passage(index), snapshot.get_file(index), scores.item(index)) for index in ranking]
    return Retrieval(snapshot, terms, hits)


def _correct_spelling(question: str, index: InvertedIndex) -> str:
    """Replace each word that neither the index nor the vector table has by the most frequent word one edit away."""

    def correct_word(match: re.Match[str]) -> str:
        word = match[0].lower()
        record = tokenize_question(word)
        if (
            index.get_document_frequencies(record["stem"]).any()
            or get_default_vectors().get_vectors(record["key"]).any()
        ):
            return match[0]
        splits = [(word[:position], word[position:]) for position in range(len(word) + 1)]
        edits = [left + right[1:] for left, right in splits]
        edits += [left + right[1::-1] + right[2:] for left, right in splits]
        edits += [
            left + letter + right[skip:] for left, right in splits for letter in ascii_lowercase for skip in (0, 1)
        ]
        frequencies = index.get_word_frequencies(hash_words(edits))
        return edits[frequencies.argmax()] if frequencies.any() else match[0]

    return _CORRECTABLE_WORD.sub(correct_word, question)
