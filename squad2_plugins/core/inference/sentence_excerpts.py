"""Selection of the sentences that a verifier reads, from the first model's candidate spans."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.text.tokenizer import Tokens, tokenize_question

TokenRange = tuple[int, int]
"""The first token's index, and the index after the last."""

_COVERAGE = 0.9
_MAX_CANDIDATE_SENTENCES = 3
_MAX_MARGIN_TOKENS = 50
"""Of a longer sentence, or of text without punctuation, this many tokens are kept on each side of a span."""
_MAX_ANTECEDENT_DISTANCE = 200
"""In tokens."""

_FUNCTION_WORDS = """a an and are as at be by did do does for from had has have how in is it its many much of on or that
the to was were what when where which who why with 's , " -"""
_FUNCTION_STEMS = frozenset(tokenize_question(_FUNCTION_WORDS)["stem"].tolist())


def _select_candidate_sentences(tokens: Tokens, spans: Sequence[ScoredSpan]) -> list[TokenRange]:
    """Return the fewest sentences that hold the fraction `_COVERAGE` of the probability of `spans`."""
    weights: dict[TokenRange, float] = defaultdict(float)
    # A span may have been widened to a literal, so it need not start at a token.
    firsts = tokens.ends.searchsorted(np.array([span.start for span in spans], tokens.ends.dtype), side="right")
    stops = tokens.starts.searchsorted(np.array([span.end for span in spans], tokens.starts.dtype))
    for span, first, stop in zip(spans, firsts.tolist(), stops.tolist(), strict=True):
        sentence_range = tokens.get_sentence_range(first, stop, _MAX_MARGIN_TOKENS)
        weights[sentence_range] += math.exp(span.log_probability - spans[0].log_probability)
    selected, remaining_weight = [], _COVERAGE * sum(weights.values())
    for sentence_range in sorted(weights, key=weights.__getitem__, reverse=True)[:_MAX_CANDIDATE_SENTENCES]:
        selected.append(sentence_range)
        if (remaining_weight := remaining_weight - weights[sentence_range]) <= 0:
            break
    return selected


def _select_antecedent_sentence(tokens: Tokens, question: np.ndarray, ranges: list[TokenRange]) -> list[TokenRange]:
    """Return the earlier sentence, if any, with the most content words of `question` that `ranges` lack.

    Without it, a verifier rejects "It opened in 1884" as an answer to "When did the railway open?".
    """
    stems = tokens.words["stem"]
    missing_stems = set(question["stem"].tolist()) - _FUNCTION_STEMS
    missing_stems.difference_update(*(stems[first:stop].tolist() for first, stop in ranges))
    high = max(ranges)[0]
    low = max(high - _MAX_ANTECEDENT_DISTANCE, 0)
    matched_stems: dict[TokenRange, set[int]] = defaultdict(set)
    for index, stem in enumerate(stems[low:high].tolist(), low):
        if stem in missing_stems:
            matched_stems[tokens.get_sentence_range(index, index + 1, _MAX_MARGIN_TOKENS)].add(stem)
    return sorted(matched_stems, key=lambda sentence_range: (len(matched_stems[sentence_range]), sentence_range))[-1:]


def _merge_ranges(ranges: Iterable[TokenRange]) -> list[TokenRange]:
    merged: list[TokenRange] = []
    for first, stop in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], stop)
        else:
            merged.append((first, stop))
    return merged


def select_excerpt_ranges(tokens: Tokens, question: np.ndarray, spans: Sequence[ScoredSpan]) -> list[TokenRange]:
    """Return the sentences around `spans`, which are sorted best first, as disjoint ranges in document order."""
    ranges = _select_candidate_sentences(tokens, spans)
    return _merge_ranges(ranges + _select_antecedent_sentence(tokens, question, ranges))


def build_excerpt(tokens: Tokens, ranges: Sequence[TokenRange]) -> Tokens:
    """Concatenate token ranges to one window, whose offsets still index the whole text."""
    indices = np.concatenate([np.arange(*token_range) for token_range in ranges])
    is_sentence_start = tokens.is_sentence_start[indices] | (np.diff(indices, prepend=-2) > 1)
    return Tokens(tokens.words[indices], tokens.starts[indices], tokens.ends[indices], is_sentence_start, tokens.text)
