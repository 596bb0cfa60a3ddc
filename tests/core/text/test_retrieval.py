import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.text.retrieval import BM25_B, BM25_K1, WindowIndex
from squad2_plugins.core.text.tokenizer import tokenize, tokenize_question

WORD_LISTS = st.lists(st.sampled_from(["moss", "wall", "rain", "hill"]), min_size=1, max_size=8)


@given(st.lists(WORD_LISTS, min_size=1, max_size=5), WORD_LISTS)
def test_lexical_score_equals_bm25_definition(windows, question):
    mean_length = sum(map(len, windows)) / len(windows)

    def score_word(word, window):
        frequency = sum(word in other for other in windows)
        idf = math.log(1 + (len(windows) - frequency + 0.5) / (frequency + 0.5))
        count = window.count(word)
        return idf * count / (count + BM25_K1 * (1 - BM25_B + BM25_B * len(window) / mean_length))

    index = WindowIndex([tokenize(" ".join(window)) for window in windows])
    expected = [sum(score_word(word, window) for word in set(question)) for window in windows]
    assert index.score(tokenize_question(" ".join(question)), expand=False) == pytest.approx(expected)


def test_expansion_retrieves_paraphrase():
    index = WindowIndex(list(map(tokenize, ["Tea is served at noon.", "It is 34 metres high.", "Bo plays chess."])))
    question = tokenize_question("How tall?")
    assert not index.score(question, expand=False).any()
    assert index.score(question).argmax() == 1
