import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.text import token_features
from squad2_plugins.core.text.token_features import WORD, encode_token, encode_token_uncased, hash_word, normalize_word


def get_record(token):
    return np.frombuffer(encode_token(token), dtype=WORD)[0]


@pytest.mark.parametrize(
    ("written", "normalized"),
    [
        ("Café", "cafe"),
        ("Cafe\u0301", "cafe"),
        ("STRAßE", "strasse"),
        ("İzmir", "izmir"),
        ("ﬁnal", "final"),
        ("Ｒｏｕｔｅ", "route"),
        ("Bri\u00addge", "bridge"),
        ("Bri\u200bdge", "bridge"),
        ("’s", "'s"),
        ("“", '"'),
        ("``", '"'),
        ("—", "-"),
        ("--", "-"),
        ("…", "..."),
    ],
)
def test_word_variants_normalize_to_one_spelling(written, normalized):
    assert normalize_word(written) == normalized
    assert get_record(written)["key"] == hash_word(normalized)


@given(st.text(), st.sampled_from(["NFC", "NFD"]))
def test_normalization_ignores_unicode_form(text, form):
    assert normalize_word(unicodedata.normalize(form, text)) == normalize_word(text)


@given(st.text(st.characters(), min_size=1, max_size=80))
def test_token_record_is_never_padding_or_null(token):
    assert len(encode_token(token)) == len(encode_token_uncased(token)) == WORD.itemsize
    assert token_features.NULL < get_record(token)["shape"] < token_features.NUM_SHAPES
    assert get_record(token)["key"] > 1


@pytest.mark.parametrize(
    ("shape", "tokens"),
    [
        (token_features.LOWER, "depot été"),
        (token_features.TITLE, "Alder Été"),
        (token_features.UPPER, "NASA"),
        (token_features.MIXED, "iPhone McAdam"),
        (token_features.INITIAL, "J"),
        (token_features.SMALL_NUMBER, "6 12"),
        (token_features.YEAR, "1066 2004"),
        (token_features.NUMBER, "365 9000 1,000.5"),
        (token_features.DIGITS_AND_LETTERS, "12th"),
        (token_features.STOP, ". ? ! 。"),
        (token_features.CLOSER, ") ” '"),
        (token_features.SYMBOL, "$ , 🚌"),
        (token_features.UNCASED, "橋"),
    ],
)
def test_shapes(shape, tokens):
    assert {get_record(token)["shape"] for token in tokens.split()} == {shape}


def test_related_words_share_stem_or_prefix():
    assert get_record("Repairs")["stem"] == get_record("repaired")["stem"]
    assert get_record("inventor")["stem"] != get_record("invented")["stem"]
    assert get_record("inventor")["prefix"] == get_record("invented")["prefix"]
    assert get_record("19000")["prefix"] != get_record("19001")["prefix"]


def test_characters_are_shape_then_truncated_word():
    assert get_record("Bo")["characters"].tobytes() == bytes([token_features.TITLE]) + b"bo".ljust(15, b"\0")
    assert get_record("x" * 40)["characters"].tobytes() == bytes([token_features.LOWER]) + b"x" * 15


def test_uncased_record_equals_lower_case_record():
    assert (
        encode_token_uncased("ALDER") == encode_token_uncased("Alder") == encode_token("alder") != encode_token("Alder")
    )
