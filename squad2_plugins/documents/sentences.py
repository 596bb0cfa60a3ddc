"""The sentences of retrieved passages, with features that measure how well each matches the question."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.text.retrieval import QueryTerm
from squad2_plugins.core.text.tokenizer import Tokens, tokenize, tokenize_question
from squad2_plugins.documents.blocks import BlockKind
from squad2_plugins.documents.passages import Passage
from squad2_plugins.documents.questions import get_cue_keys
from squad2_plugins.documents.retrieval import Hit, Retrieval

type Features = dict[str, np.ndarray]
"""By name, a value for each sentence."""

_PRIOR_PASSAGE_COUNT = 100
_FITTED_PASSAGE_COUNTS = (10, 2000)
"""The range of collection sizes that the weights were fitted on."""
_OPENING_TOKENS = 5
_MIN_BIGRAM_SIMILARITY = 0.25
_MIN_SENTENCE_CHARACTERS = 8
"""A shorter one, such as the `2.1.` of a numbered clause, is part of the next."""


class Sentence(NamedTuple):
    """A sentence, or a whole heading, code block or table row."""

    hit_index: int
    block_index: int
    start: int
    end: int


class _TokenRanges(NamedTuple):
    sentences: np.ndarray
    """Shape: (2, num_sentences); the first token of each, and the one after its last."""
    texts: np.ndarray
    """Shape: (2, 4 * num_hits)"""
    hit_indices: np.ndarray
    """Shape: (num_sentences,)"""


class SentenceMatches(NamedTuple):
    sentences: list[Sentence]
    """In the order of the hits, and of the text within each."""
    features: Features


def match_sentences(question: str, retrieval: Retrieval) -> SentenceMatches:
    hits = retrieval.hits
    # Each hit has four texts, all tokenized in one call: its file, its innermost heading, its context, and its passage.
    texts = [
        f"{text}\n\n"
        for _, passage, file, _ in hits
        for text in (file.get_context(), "".join(passage.headings[-1:]), passage.get_context(), passage.text)
    ]
    tokens = tokenize("".join(texts))
    text_offsets = np.array([0, *accumulate(map(len, texts))])
    passage_offsets = text_offsets[3::4]
    sentence_starts = tokens.starts[tokens.is_sentence_start]
    sentences: list[Sentence] = []
    for index, (hit, offset, end) in enumerate(zip(hits, passage_offsets, text_offsets[4::4], strict=True)):
        starts = sentence_starts[slice(*sentence_starts.searchsorted([offset, end]))] - offset
        sentences += _split_passage(index, hit.passage, starts.tolist())
    hit_indices, _, starts, ends = np.array(sentences).T
    ranges = _TokenRanges(
        sentences=tokens.starts.searchsorted(np.array([starts, ends]) + passage_offsets[hit_indices]),
        texts=tokens.starts.searchsorted([text_offsets[:-1], text_offsets[1:]]),
        hit_indices=hit_indices,
    )
    features = _compute_term_features(retrieval, tokens, ranges) | _compute_word_features(question, tokens, ranges)
    return SentenceMatches(sentences, features | _compute_layout_features(hits, sentences))


def _compute_term_features(retrieval: Retrieval, tokens: Tokens, ranges: _TokenRanges) -> Features:
    """Measure matches of the query terms and their neighbors. A coverage is the matched share of the terms' IDF."""
    terms, hit_indices = retrieval.terms, ranges.hit_indices
    passage_count = len(retrieval.snapshot.passage_sizes)
    idfs = np.array([term.idfs[0] for term in terms])
    # In a small collection IDF says little, and a word that it lacks would outweigh all the others.
    shares = idfs + np.log1p(_PRIOR_PASSAGE_COUNT / (passage_count + 1))
    shares /= shares.sum()
    rarities = np.array([term.rarity for term in terms])

    # Shape: (num_terms, num_tokens + 1)
    similarities = _match_tokens(terms, tokens)
    # Shape of each: (num_terms, num_sentences)
    text_matches = _pool_ranges(similarities, ranges.texts)
    file, heading, context, passage = (text_matches[:, part::4][:, hit_indices] for part in range(4))
    context = np.maximum(context, np.maximum(file, heading))
    sentence = _pool_ranges(similarities, ranges.sentences)
    first, stop = ranges.sentences
    opening = _pool_ranges(similarities, np.array([first, np.minimum(first + _OPENING_TOKENS, stop)]))
    neighborhood = np.maximum(context, sentence)
    is_same_hit = hit_indices[1:] == hit_indices[:-1]
    np.maximum(neighborhood[:, 1:], sentence[:, :-1] * is_same_hit, out=neighborhood[:, 1:])
    np.maximum(neighborhood[:, :-1], sentence[:, 1:] * is_same_hit, out=neighborhood[:, :-1])

    # Two consecutive terms, at most one token apart.
    is_matched = similarities >= _MIN_BIGRAM_SIMILARITY
    bigrams = np.zeros_like(is_matched[1:])
    bigrams[:, :-2] = is_matched[:-1, :-2] & (is_matched[1:, 1:-1] | is_matched[1:, 2:])
    hit_bigrams = _pool_ranges(bigrams, np.array([ranges.texts[0, 0::4], ranges.texts[1, 3::4]]))
    heading_lengths = ranges.texts[1, 1::4] - ranges.texts[0, 1::4]
    scores = np.array([hit.score for hit in retrieval.hits])[hit_indices]
    return {
        "passage_score": scores / idfs.sum(),
        "passage_score_gap": (scores - scores[0]) / 10,
        "passage_coverage": shares @ np.maximum(context, passage),
        "passage_bigrams": (shares[:-1] + shares[1:]) / 2 @ hit_bigrams[:, hit_indices],
        "context_coverage": shares @ np.maximum(context, sentence),
        "sentence_coverage": shares @ sentence,
        "opening_coverage": shares @ opening,
        "file_coverage": shares @ file,
        "heading_coverage": shares @ heading,
        "heading_precision": heading.sum(axis=0) / (heading_lengths[hit_indices] + 1),
        # Weighted by rarity in English, over the sentence, its context and the sentences beside it.
        "rarity_coverage": rarities @ neighborhood / rarities.sum(),
        "unindexed_share": np.full(len(scores), shares @ [not term.is_indexed for term in terms]),
        "log_term_count": np.full(len(scores), np.log(len(terms))),
        "log_passage_count": np.full(len(scores), np.log(np.clip(passage_count, *_FITTED_PASSAGE_COUNTS)) / 4),
    }


def _compute_word_features(question: str, tokens: Tokens, ranges: _TokenRanges) -> Features:
    """Measure exact matches of the question's words, stop words included."""
    matches = tokenize_question(question)["stem"][:, None] == np.r_[tokens.words["stem"], 0, 0]
    is_cue = np.r_[tokens.words["key"], 0] == get_cue_keys(question)[:, None]
    return {
        "word_coverage": _pool_ranges(matches, ranges.sentences).mean(axis=0),
        "word_bigrams": _pool_ranges(matches[:-1, :-1] & matches[1:, 1:], ranges.sentences).sum(axis=0) / 5,
        "has_cue": _pool_ranges(is_cue.any(axis=0, keepdims=True), ranges.sentences)[0].astype(float),
        "log_length": np.log1p(ranges.sentences[1] - ranges.sentences[0]) / 4,
    }


def _compute_layout_features(hits: list[Hit], sentences: list[Sentence]) -> Features:
    kinds = np.array([hits[sentence.hit_index].passage.blocks[sentence.block_index].kind for sentence in sentences])
    is_code = kinds == BlockKind.CODE
    precedes_block = [
        first.hit_index == second.hit_index and first.block_index < second.block_index
        for first, second in pairwise(sentences)
    ]
    is_attachment = is_code | (kinds == BlockKind.LIST_ITEM)
    return {
        "is_code": is_code.astype(float),
        "is_table_row": (kinds == BlockKind.TABLE_ROW).astype(float),
        "introduces_block": np.r_[is_attachment[1:] * precedes_block, 0.0] * ~is_code,
    }


def _split_passage(hit_index: int, passage: Passage, sentence_starts: list[int]) -> Iterator[Sentence]:
    for block_index, block in enumerate(passage.blocks):
        boundaries = [block.start]
        if block.kind in (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM):
            for start in sentence_starts:
                if boundaries[-1] + _MIN_SENTENCE_CHARACTERS <= start < block.end:
                    boundaries.append(start)
        for start, end in pairwise([*boundaries, block.end]):
            yield Sentence(hit_index, block_index, start, start + len(passage.text[start:end].rstrip()))


def _match_tokens(terms: list[QueryTerm], tokens: Tokens) -> np.ndarray:
    """Return each token's similarity to each term. A last column of zeros keeps every range index in bounds."""
    stems, token_indices = np.unique(tokens.words["stem"], return_inverse=True)
    similarities = np.zeros((len(terms), len(stems) + 1), np.float32)
    for row, term in zip(similarities, terms, strict=True):
        columns = stems.searchsorted(term.stems)
        is_present = columns < stems.searchsorted(term.stems, side="right")
        row[columns[is_present]] = (term.weights * term.idfs / term.idfs[0])[is_present]
    return similarities[:, np.r_[token_indices, len(stems)]]


def _pool_ranges(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return the maximum of each row over each range of columns, or 0 if it is empty. `ranges` is (2, num_ranges)."""
    return np.maximum.reduceat(values, ranges.T.ravel(), axis=1)[:, ::2] * (ranges[1] > ranges[0])
