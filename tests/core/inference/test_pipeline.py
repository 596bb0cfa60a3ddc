from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.inference.decoding import Scores
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import InferenceConfig

B = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
Q = "Where does route 12 end?"
CONFIG = InferenceConfig(max_answer_length=15)


def score_labels(features):
    """A score function that points at the label of a window, or at the null token if it has none."""
    start, end = np.zeros(
        (2, len(features), 1 + max(len(window_features.window) for window_features in features)), dtype=np.float32
    )
    for index, window_features in enumerate(features):
        start[index, max(window_features.label[0], 0)] = end[index, max(window_features.label[1], 0)] = 20
    return Scores(start, end, np.zeros(1, dtype=np.float32))


@given(st.text(max_size=30), st.text(max_size=30))
def test_offsets_index_original_text(make_examples, before, after):
    context = f"{before} Alder\u00a0 Bridge {after}"
    [answer] = CONFIG.answer(make_examples((Q, context, "Alder\u00a0 Bridge")), score_labels)
    assert answer.answer == "Alder\u00a0 Bridge"
    for result in (answer, *answer.candidates):
        assert context[result.start : result.end] == result.answer == result.answer.strip()


@pytest.mark.parametrize("max_tokens", [1, 100, 10_000])
def test_answer_order_is_independent_of_batching(make_examples, make_filler_text, max_tokens):
    cases = [
        (Q, B, "6 am"),
        (Q, "", ""),
        (Q, f"{make_filler_text(900)} {B}", "Alder"),
        ("", B, ""),
        (Q, B, ""),
        (Q, "Bo", "Bo"),
    ]
    examples = make_examples(*cases, most=None)
    config = InferenceConfig(max_answer_length=15, max_tokens=max_tokens)
    answers = config.answer(examples, score_labels)
    assert [(result.id, result.answer) for result in answers] == [(index, case[2]) for index, case in enumerate(cases)]
    with ThreadPoolExecutor(2) as pool:
        assert config.find_spans(examples, score_labels, pool.map) == config.find_spans(examples, score_labels)


def test_no_examples_give_no_answers():
    assert CONFIG.answer([], score_labels) == []


def test_answer_is_found_at_every_window_offset(make_examples):
    cases = [(Q, "moss " * offset + "Alder Bridge" + " moss" * (60 - offset), "Alder Bridge") for offset in range(61)]
    answers = CONFIG.answer(make_examples(*cases, whole=20, size=20, overlap=4, most=None), score_labels)
    assert [(result.start, result.answer) for result in answers] == [
        (5 * offset, "Alder Bridge") for offset in range(61)
    ]


def test_span_in_overlapping_windows_is_deduplicated(make_examples):
    [example] = make_examples(
        (Q, "moss " * 14 + "Alder Bridge" + " moss" * 14, "Alder Bridge"), whole=20, size=20, overlap=9
    )
    assert sum(window_features.label[0] > 0 for window_features in example.features) == 2
    [answer] = CONFIG.answer([example], score_labels)
    assert len({(result.start, result.end) for result in answer.candidates}) == 3
    assert [result.score for result in answer.candidates] == sorted(
        (result.score for result in answer.candidates), reverse=True
    )


def test_max_answer_length_override_is_strict(make_examples, make_filler_text):
    gold = make_filler_text(40)
    examples = make_examples((Q, f"It reads: {gold} That is all.", gold))
    assert len(CONFIG.with_overrides(max_answer_length=15).answer(examples, score_labels)[0].answer.split()) <= 15
    assert CONFIG.with_overrides(max_answer_length=45).answer(examples, score_labels)[0].answer == gold


def test_overrides_change_only_given_settings():
    stored = InferenceConfig(
        max_answer_length=20, calibration=NoAnswerCalibration(threshold=0.3, no_answer_weights=(1, 2, 3))
    )
    assert stored.with_overrides() == stored
    assert stored.with_overrides(no_answer_threshold=0, top_k=1) == InferenceConfig(
        max_answer_length=20, top_k=1, calibration=NoAnswerCalibration(threshold=0, no_answer_weights=(1, 2, 3))
    )


@pytest.mark.parametrize("setting", [{"top_k": 0}, {"top_k": "3"}, {"max_answer_length": 2.5}])
def test_invalid_setting_is_named_in_error(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} must be a positive integer"):
        CONFIG.with_overrides(**setting)


def test_second_pass_reads_more_windows_only_without_an_answer(make_examples, make_filler_text):
    text = "\n\n".join([f"{B} {make_filler_text(40)}", *(make_filler_text(80, seed) for seed in range(40))])
    for answer, is_second_pass_expected in (("Alder Bridge", False), ("", True)):
        windows = []

        def score_and_record(features, windows=windows):
            windows.extend(window_features.window for window_features in features)
            return score_labels(features)

        assert CONFIG.answer(make_examples((Q, text, answer), most=4), score_and_record)[0].answer == answer
        assert len(set(windows)) == len(windows) == (8 if is_second_pass_expected else 1)


def test_retrieval_score_breaks_tie_between_windows(make_examples, make_filler_text):
    def score_first_token(features):
        start = np.zeros((len(features), 1 + max(len(item.window) for item in features)), dtype=np.float32)
        start[:, 1] = 20
        return Scores(start, start, np.zeros(1, dtype=np.float32))

    text = "\n\n".join(
        [make_filler_text(240), f"Route 12 ends here. {make_filler_text(240)}", make_filler_text(240, seed=1)]
    )
    [answer] = CONFIG.answer(make_examples((Q, text), most=None), score_first_token)
    assert answer.answer == "Route"
    assert answer.candidates[0].score > answer.candidates[1].score


def test_non_latin_window_is_skipped_in_mixed_document(make_examples, make_filler_text):
    text = "东京塔位于港区。" * 40 + f"\n\n{B} {make_filler_text(160)}"
    [answer] = CONFIG.answer(make_examples((Q, text, "Alder Bridge"), most=None), score_labels)
    assert (answer.answer, answer.reason) == ("Alder Bridge", None)
    assert all(candidate.answer.isascii() for candidate in answer.candidates)
