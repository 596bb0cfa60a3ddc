"""Retrieval of the windows that match a question best without answering it."""

import string
from collections.abc import Sequence

import numpy as np

from squad2_plugins.core.features.preprocessing import Example, WindowFeatures
from squad2_plugins.core.text.retrieval import InvertedIndex
from squad2_plugins.core.text.token_features import WORD, encode_token
from squad2_plugins.core.text.tokenizer import Tokens, tokenize_question
from squad2_plugins.plugin.data.synthetic.lexicon import FUNCTION_WORDS

_FUNCTION_STEMS = frozenset(
    np.frombuffer(b"".join(map(encode_token, [*FUNCTION_WORDS, *string.punctuation])), dtype=WORD)["stem"].tolist()
)

_CANDIDATE_COUNT = 10
_MAX_RARE_FREQUENCY = 0.01
"""A stem is rare if at most this fraction of the windows, or at most two windows, contain it."""
_MAX_SHORT_ANSWER_TOKENS = 4
_MIN_MISSING_FRACTION = 1 / 3
"""Another window can state a long answer in other words, so it must lack this much of the question's content."""


def get_content_stems(words: np.ndarray) -> set[int]:
    return set(words["stem"].tolist()) - _FUNCTION_STEMS


class HardNegativeMiner:
    """Searches the windows of one source."""

    def __init__(self, examples: Sequence[Example]) -> None:
        documents = dict.fromkeys(example.document for example in examples)
        self._windows = [window for document in documents for window in document.windows]
        self._index = InvertedIndex.from_words(
            np.concatenate([window.words for window in self._windows]), np.array(list(map(len, self._windows)))
        )
        window_counts = np.diff(self._index.posting_offsets)
        is_rare = window_counts <= max(2, _MAX_RARE_FREQUENCY * len(self._windows))
        self._rare_stems = set(self._index.stems[is_rare].tolist())

    def find_windows(self, example: Example, feature: WindowFeatures, max_count: int) -> list[Tokens]:
        """Return the best BM25 matches for an answerable `feature` that are unlikely to answer it.

        The question must share a rare word with its own window: many windows answer a generic question. A result lacks
        most words of each answer, and one of the shared words. For a long answer it lacks several, with a rare one.
        """
        question_stems = get_content_stems(feature.question)
        shared_stems = question_stems & get_content_stems(feature.window.words)
        if shared_stems.isdisjoint(self._rare_stems):
            return []
        answers = [tokenize_question(gold.text) for gold in example.record.golds or ()]
        answer_stems = [get_content_stems(words) - question_stems or set(words["stem"].tolist()) for words in answers]
        is_short_answer = all(len(words) <= _MAX_SHORT_ANSWER_TOKENS for words in answers)

        def is_negative(window: Tokens) -> bool:
            stems = set(window.words["stem"].tolist())
            missing_stems = shared_stems - stems
            if not missing_stems or any(2 * len(answer & stems) >= len(answer) for answer in answer_stems):
                return False
            is_other_subject = not missing_stems.isdisjoint(self._rare_stems)
            return is_short_answer or (
                is_other_subject and len(missing_stems) >= _MIN_MISSING_FRACTION * len(shared_stems)
            )

        query = feature.question[[stem in question_stems for stem in feature.question["stem"].tolist()]]
        scores = self._index.score_terms(self._index.build_query(query))
        windows: list[Tokens] = []
        for _ in range(_CANDIDATE_COUNT):
            index = int(scores.argmax())
            if len(windows) == max_count or not scores[index]:
                break
            scores[index] = 0
            if is_negative(self._windows[index]):
                windows.append(self._windows[index])
        return windows
