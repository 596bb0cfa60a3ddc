from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.text.tokenizer import tokenize, tokenize_question
from squad2_plugins.core.text.windows import Document, WindowConfig, split_into_windows

B = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
Q = tokenize_question("Where does route 12 end?")


@st.composite
def generate_window_configs(draw):
    size = draw(st.integers(1, 60))
    return WindowConfig(size=size, overlap=draw(st.integers(0, (size - 1) // 2)), whole=size + draw(st.integers(0, 40)))


def generate_texts(*endings):
    sentences = st.tuples(st.integers(1, 70), st.sampled_from(endings))
    return st.lists(sentences, max_size=12).map(lambda parts: "".join("moss " * n + ending for n, ending in parts))


def get_window_text(document, window):
    return document.text[window.starts[0] : window.ends[-1]]


@given(generate_texts(". ", ".\n", "\n\n", "\f", ""), generate_window_configs())
def test_windows_cover_all_tokens_within_length_limit(text, windowing):
    tokens = tokenize(text)
    ranges = split_into_windows(text, tokens, windowing)
    assert {index for first, stop in ranges for index in range(first, stop)} == set(range(len(tokens)))
    assert all(0 < stop - first <= windowing.whole for first, stop in ranges)
    assert all(one[0] < other[0] for one, other in pairwise(ranges))


@given(generate_texts(". ", ""), generate_window_configs())
def test_windows_of_paragraph_overlap(text, windowing):
    ranges = split_into_windows(text, tokenize(text), windowing)
    assert all(stop - first >= windowing.overlap for (_, stop), (first, _) in pairwise(ranges))


def test_short_text_has_one_window_and_blank_text_none(make_filler_text):
    assert len(Document(make_filler_text(160) + "\n\n" + make_filler_text(160), WindowConfig()).windows) == 1
    assert Document(" \n", WindowConfig()).retrieve_windows(Q) == []


def test_heading_is_merged_with_next_paragraph(make_filler_text):
    paragraphs = [make_filler_text(200), "Timetable\n\n" + make_filler_text(80), make_filler_text(320)]
    document = Document("\r\n\r\n".join(paragraphs), WindowConfig())
    assert [get_window_text(document, window) for window in document.windows] == paragraphs


def test_long_paragraph_is_split_between_sentences(make_filler_text):
    document = Document(make_filler_text(1000), WindowConfig())
    assert len(document.windows) > 5
    assert all(
        window.is_sentence_start[0] and get_window_text(document, window).endswith(".") for window in document.windows
    )


@pytest.mark.parametrize("num_words", [600, 200_000])
def test_first_pass_retrieves_only_matching_windows(make_filler_text, num_words):
    document = Document(f"{make_filler_text(num_words)} {B}", WindowConfig())
    assert [get_window_text(document, window).endswith(B) for window in document.retrieve_windows(Q)] == [True]


def test_most_bounds_retrieved_windows(make_filler_text):
    text = make_filler_text(4000)
    assert len(Document(text, WindowConfig(most=3)).retrieve_windows(Q)) == 3
    document = Document(text, WindowConfig(most=None))
    assert document.retrieve_windows(Q) == document.windows


@pytest.mark.parametrize("settings", [{"overlap": 100}, {"overlap": -1}, {"size": 401}, {"most": 0}, {"cutoff": 1.5}])
def test_invalid_settings_raise(settings):
    with pytest.raises(InputError, match="must satisfy"):
        WindowConfig(**settings)
