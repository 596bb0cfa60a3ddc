import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.formats.alignment import Aligner

property_settings = settings(derandomize=True, max_examples=100, deadline=None, database=None)
texts = st.text("abAB é\u0301ßİﬁ.’'\n\r\u00a0\u200b😀駅1", max_size=30)


@pytest.mark.parametrize(
    ("context", "answer", "expected"),
    [
        ("It ends at Alder Bridge.", "ALDER BRIDGE", "Alder Bridge"),
        ("It ends at Alder\r\n  Bridge.", "Alder Bridge", "Alder\r\n  Bridge"),
        ("It ends at Alder\u00a0Bri\u200bdge.", "Alder Bridge", "Alder\u00a0Bri\u200bdge"),
        ("Ask at Zoë’s café.", unicodedata.normalize("NFD", "Zoë's café"), "Zoë’s café"),
        ("Ask at the cafe\u0301 now.", "café", "cafe\u0301"),
        ("Die Große Straße endet.", "GROSSE STRASSE", "Große Straße"),
        ("It ran 1998–2004.", "1998 - 2004", "1998–2004"),
        ("終点は東京駅です。", "東京", "東京"),
        ("It is overcrowded.", "crowded", "crowded"),
    ],
)
def test_locate_matches_normalized_answer(context, answer, expected):
    start, end = Aligner(context).locate_answer(answer)
    assert context[start:end] == expected


@pytest.mark.parametrize("answer", ["Elm Park", "", " ", "\u200b", "NOTA", "no table!"])
def test_locate_returns_none_for_absent_answer(answer):
    assert Aligner("A notable stop.").locate_answer(answer, 9) is None


def test_locate_prefers_whole_word_match():
    assert Aligner("In 1990 Bo was 9.").locate_answer("9") == (15, 16)
    assert Aligner("Planning, replanning and a Plan.").locate_answer("plan") == (27, 31)


def test_locate_accepts_subword_match_near_hint():
    assert Aligner("The buses wait for one more bus.").locate_answer("bus", 5) == (4, 7)


@pytest.mark.parametrize(
    ("context", "hint"),
    [("a\r\n" * 20 + "Bay 4, Bay 4", 47), ("😀" * 9 + " Bay 4, Bay 4, Bay 4", 26)],
    ids=["without carriage returns", "UTF-16"],
)
def test_locate_prefers_converted_offset_to_nearest_match(context, hint):
    second = context.index(", Bay") + 2
    assert Aligner(context).locate_answer("Bay 4", hint) == (second, second + 5)


def test_locate_interprets_hint_as_word_index():
    assert Aligner("Bay 4 is shut, so use Bay 4").locate_answer("Bay 4", 6, maybe_word_index=True) == (22, 27)


def test_locate_time_is_independent_of_context_length():
    def measure_cpu_seconds(word_count):
        context = " ".join(f"w{number}" for number in range(word_count))
        aligner, hint = Aligner(context), context.index("w500 ") + 9
        start_time = time.process_time()
        spans = {aligner.locate_answer("w500", hint) for _ in range(1000)}
        assert spans == {(hint - 9, hint - 5)}
        return time.process_time() - start_time

    assert measure_cpu_seconds(200_000) < 10 * measure_cpu_seconds(1_000) + 0.05


@property_settings
@given(texts, texts, texts)
def test_locate_keeps_correct_offset_and_strips_whitespace(before, answer, after):
    start = len(before + answer) - len(answer.lstrip())
    expected = (start, start + len(answer.strip())) if answer.strip() else None
    assert Aligner(before + answer + after).locate_answer(answer, len(before)) == expected


@property_settings
@given(texts, texts, texts, st.none() | st.integers(-5, 200))
def test_locate_finds_present_answer_from_any_hint(before, answer, after, hint):
    context = f"{before}{answer}x{after}"
    start, end = Aligner(context).locate_answer(answer + "x", hint)
    assert 0 <= start < end <= len(context)
    assert context[start:end] == context[start:end].strip()
    assert context[end - 1] == "x"


@property_settings
@given(st.lists(st.sampled_from(["bay", "gate", "-" * 90]), max_size=40), st.integers(0, 1500))
def test_locate_matches_naive_nearest_search(words, hint):
    context = " ".join(words)
    starts = [index for index in range(len(context)) if context.startswith("bay", index)]
    nearest = min(starts, key=lambda index: abs(index - hint), default=None)
    assert Aligner(context).locate_answer("bay", hint) == (None if nearest is None else (nearest, nearest + 3))
