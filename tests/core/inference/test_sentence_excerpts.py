import math
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.features.wordpieces import join_tokens
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.sentence_excerpts import build_excerpt, select_excerpt_ranges
from squad2_plugins.core.text.tokenizer import tokenize, tokenize_question

TEXT = "The railway carries slate. Rain is common. It opened in 1884. Tickets cost little. It closed in 1951."


def get_excerpt_text(text, question, probabilities):
    spans = [
        ScoredSpan(math.log(probability), 0, 0, text.index(answer), text.index(answer) + len(answer))
        for answer, probability in probabilities.items()
    ]
    tokens = tokenize(text)
    return join_tokens(build_excerpt(tokens, select_excerpt_ranges(tokens, tokenize_question(question), spans)))[0]


def test_excerpt_has_fewest_sentences_covering_the_probability():
    assert get_excerpt_text(TEXT, "When?", {"1884": 0.95, "1951": 0.04}) == "It opened in 1884."
    assert get_excerpt_text(TEXT, "When?", {"1951": 0.3, "1884": 0.1}) == "It opened in 1884. It closed in 1951."


def test_excerpt_includes_antecedent_sentence():
    actual = get_excerpt_text(TEXT, "When did the railway open?", {"1884": 0.9})
    assert actual == "The railway carries slate. It opened in 1884."


def test_excerpt_of_unpunctuated_text_is_bounded():
    assert len(get_excerpt_text("moss " * 5000 + "1884" + " moss" * 5000, "When?", {"1884": 0.9}).split()) == 101


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["railway", "It", "opened", "."]), min_size=1, max_size=300), st.data())
def test_ranges_are_disjoint_and_contain_a_single_candidate(words, data):
    tokens = tokenize(" ".join(words))
    index = data.draw(st.integers(0, len(tokens) - 1))
    span = ScoredSpan(-1, 0, 0, int(tokens.starts[index]), int(tokens.ends[index]))
    ranges = select_excerpt_ranges(tokens, tokenize_question("When did the railway open?"), [span])
    assert any(first <= index < stop for first, stop in ranges)
    assert all(stop < first for (_, stop), (first, _) in pairwise(ranges))
