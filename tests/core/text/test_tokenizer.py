import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.text.tokenizer import build_tokens, split_tokens, tokenize, tokenize_question

EDGE_CASE_STRINGS = st.sampled_from([*" \n\r\t\u00a0\u200b\u00ad\u0301\ufeff.,'’-aZ9é橋🚌\ud83d", "n't", "U.S.", "..."])
TEXTS = st.lists(EDGE_CASE_STRINGS | st.characters(), max_size=40).map("".join)
WORDS = "where does didn't Zoë's route 12 U.S. café 1,000 1998-2004 \"depot\" Straße O'Neil (Hà Nội's) we'll"
QUESTIONS = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8).map(" ".join)
TYPING_VARIANTS = [
    str.upper,
    str.lower,
    str.swapcase,
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace("'", "’").replace('"', "”").replace("-", "–"),
    lambda text: text.replace(" ", " \u00a0\n"),
    lambda text: "\ufeff" + text.replace("ou", "o\u00adu"),
]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It ran 1998-2004.", "It ran 1998 - 2004 ."),
        ("She didn't pay $1,000.50 in the U.S.", "She did n't pay $ 1,000.50 in the U.S."),
        ("Bo’s bus, we'll see...", "Bo ’s bus , we 'll see ..."),
        ("Gate:   \r\n\n  Alder\u00a0Bridge🚌", "Gate : Alder Bridge 🚌"),
        ("東京 tower", "東 京 tower"),
        (" \u200b\n\x00", ""),
    ],
)
def test_split_tokens(text, tokens):
    assert split_tokens(text) == tokens.split()


@given(TEXTS)
def test_offsets_index_original_text(text):
    tokens = tokenize(text)
    pieces = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert pieces == split_tokens(text)
    assert len(tokens) == len(pieces)
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert (tokens.starts[1:] >= tokens.ends[:-1]).all()


@given(TEXTS)
def test_no_letter_or_digit_is_lost(text):
    assert list(filter(str.isalnum, "".join(split_tokens(text)))) == list(filter(str.isalnum, text))


def test_long_word_is_split():
    assert max(map(len, split_tokens("x" * 5000))) == 64


@given(QUESTIONS, st.sampled_from(TYPING_VARIANTS), st.sampled_from(["", "?", " ?", "??", "？", "?!"]))
def test_question_features_ignore_typing_variants(question, retype, ending):
    assert tokenize_question(retype(question) + ending).tobytes() == tokenize_question(question + "?").tobytes()


@pytest.mark.parametrize("question", ["", " \n", "?", "\u200b"])
def test_blank_question_has_no_tokens(question):
    assert len(tokenize_question(question)) == 0


@pytest.mark.parametrize(
    ("text", "first_tokens"),
    [
        ("The depot is_start at 6 am. Route 12 ends here! Why? Nobody knows", ["The", "Route", "Why", "Nobody"]),
        ("Dr. Quelmar met J. Zorvik at St. Ives. They left.", ["Dr", "They"]),
        ('He said "Stop." Then he left (quickly.) Rain fell.', ["He", "Then", "Rain"]),
        ("See example.org for 1.5 hours", ["See"]),
        ("", []),
    ],
)
def test_sentence_starts(text, first_tokens):
    assert [
        token for token, is_start in zip(split_tokens(text), tokenize(text).is_sentence_start, strict=True) if is_start
    ] == first_tokens


@given(TEXTS, st.integers(0, 40), st.integers(1, 10))
def test_char_span_maps_to_overlapping_tokens(text, start, length):
    tokens, end = tokenize(text), start + length
    overlapping = [index for index in range(len(tokens)) if tokens.starts[index] < end and start < tokens.ends[index]]
    assert tokens.char_span_to_token_span(start, end) == ((overlapping[0], overlapping[-1]) if overlapping else None)


def test_slice_keeps_document_offsets():
    window = tokenize("Route 12 ends at Alder Bridge.").slice_tokens(4, 6)
    assert (len(window), window.starts.tolist(), window.ends.tolist()) == (2, [17, 23], [22, 29])


@pytest.mark.parametrize("line_end", ["-\n", "-\r\n", "- \n    ", "\u00ad\n", "\u2010\n"])
@pytest.mark.parametrize("word", ["funi|cular", "Man|aged", "WAR|RANTY", "in|ter|national"])
def test_word_hyphenated_at_line_end_is_one_token(word, line_end):
    text = word.replace("|", line_end)
    tokens = tokenize(text)
    assert tokens.words.tobytes() == tokenize(word.replace("|", "")).words.tobytes()
    assert (tokens.starts.tolist(), tokens.ends.tolist()) == ([0], [len(text)])


@pytest.mark.parametrize("text", ["pre-\nand", "Anglo-\nSaxon", "1998-\n2004", "end-\n\nnext"])
def test_other_hyphens_at_line_end_stay_separate(text):
    assert len(tokenize(text)) == 3


@given(TEXTS)
def test_build_tokens_from_own_offsets_equals_tokenize(text):
    expected = tokenize(text)
    actual = build_tokens(text, expected.starts, expected.ends)
    assert actual.words.tobytes() == expected.words.tobytes()
    assert actual.is_sentence_start.tolist() == expected.is_sentence_start.tolist()
