import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER
from squad2_plugins.plugin.data.sentence_selection import SentenceSelectionConfig, select_sentences

QUESTION, ANSWER_SENTENCE, DISTRACTOR = (
    "Where does route 12 end?",
    "It stops at Alder Bridge.",
    "Route 12 does not end here.",
)


def get_window_text(feature, context):
    return " ".join(context[start:end] for start, end in zip(feature.window.starts, feature.window.ends, strict=True))


@pytest.mark.parametrize(
    "answer, expected",
    [("Alder Bridge", "Route 12 does not end here . It stops at Alder Bridge ."), ("", "Route 12 does not end here .")],
)
def test_selection_keeps_answer_and_best_distractor(answer, expected, make_window_features, make_filler_text):
    context = f"{make_filler_text(40)} {DISTRACTOR} {make_filler_text(40)} {ANSWER_SENTENCE} {make_filler_text(40)}"
    (feature,) = make_window_features((QUESTION, context, answer))
    assert get_window_text(select_sentences(feature, 10 if answer else 8, random.Random(0)), context) == expected


@given(st.integers(0, 12), st.integers(0, 12), st.integers(1, 150), st.sampled_from(["", "It", "Bridge. Route"]))
def test_label_points_at_same_tokens_after_selection(
    make_window_features, make_filler_text, before, after, length, answer
):
    (feature,) = make_window_features(
        (
            QUESTION,
            f"{make_filler_text(8 * before)} {ANSWER_SENTENCE} {DISTRACTOR} {make_filler_text(8 * after)}",
            answer,
        )
    )
    reduced = select_sentences(feature, length, random.Random(before))
    assert 0 < len(reduced.window) <= max(length + 5, 13) and reduced.window.is_sentence_start[0]
    assert reduced.window.starts.tolist() == sorted(set(reduced.window.starts) & set(feature.window.starts))
    if answer:
        actual, expected = (
            item.window.starts[item.label[0] - 1 : item.label[1]].tolist() for item in (reduced, feature)
        )
        assert actual == expected
    else:
        assert reduced.label == NO_ANSWER


@pytest.mark.parametrize("config", [{"share": 85}, {"share": -0.1}, {"length": 0}])
def test_invalid_config_is_rejected(config):
    with pytest.raises(InputError, match="abridgement"):
        SentenceSelectionConfig(**config)
