import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.features.preprocessing import Preprocessor
from squad2_plugins.core.inference.decoding import ScoredSpan, Scores
from squad2_plugins.core.inference.pipeline import InferenceConfig
from squad2_plugins.core.inference.verifier import TWO_STAGE_CALIBRATION, Verifier, fuse_spans, needs_verification
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig

TEXT = "It opened in 1884. Tickets cost little. It closed in 1951."


def make_spans(log_odds, probabilities):
    """Build spans of `TEXT` from the log-odds of any answer and each span's probability given an answer."""
    log_answerable = -np.logaddexp(0, -log_odds)
    return [
        ScoredSpan(log_answerable + math.log(p), log_odds + math.log(p), log_odds, start, start + len(answer))
        for answer, p in probabilities.items()
        for start in [TEXT.index(answer)]
    ]


@pytest.mark.parametrize(
    "log_odds, probabilities, expected",
    [
        (4, {"1884": 0.9, "1951": 0.1}, False),
        (4, {"1884": 0.45, "in 1884": 0.45}, False),
        (4, {"1884": 0.45, "1951": 0.45}, True),
        (0, {"1884": 0.99}, True),
        (-6, {"1884": 0.99}, False),
    ],
)
def test_only_uncertain_questions_are_verified(log_odds, probabilities, expected):
    assert needs_verification(make_spans(log_odds, probabilities), TWO_STAGE_CALIBRATION) == expected


def test_rejected_question_is_verified_if_threshold_would_answer_it():
    assert needs_verification(make_spans(-6, {"1884": 0.9}), replace(TWO_STAGE_CALIBRATION, threshold=1))


def test_confident_verifier_overrides_span_and_decision():
    proposed = make_spans(-1, {"1884": 0.6, "Tickets": 0.3})
    best = fuse_spans(proposed, make_spans(12, {"1951": 0.999, "1884": 0.001}))[0]
    assert TEXT[best.start : best.end] == "1951" and not TWO_STAGE_CALIBRATION.should_abstain(best)
    best = fuse_spans(make_spans(1, {"1884": 0.9}), make_spans(-12, {"1884": 0.9}))[0]
    assert TWO_STAGE_CALIBRATION.should_abstain(best)


def test_verifier_that_cannot_abstain_leaves_answerability_unchanged():
    fused = fuse_spans(make_spans(-1, {"1884": 0.9}), make_spans(20, {"1951": 0.9}), use_verifier_null=False)
    assert fused[0].answerable_log_odds == -1


@settings(max_examples=50)
@given(st.floats(-50, 50), st.floats(-50, 50), st.floats(1e-6, 0.5), st.floats(1e-6, 0.5))
def test_fused_spans_and_null_form_a_distribution(first_log_odds, second_log_odds, first_rest, second_rest):
    fused = fuse_spans(
        make_spans(first_log_odds, {"1884": 1 - first_rest, "Tickets": first_rest}),
        make_spans(second_log_odds, {"1951": 1 - second_rest, "1884": second_rest}),
    )
    probabilities = [math.exp(span.log_probability) for span in fused]
    assert len(fused) == 3 and probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) + 1 / (1 + math.exp(fused[0].answerable_log_odds)) == pytest.approx(1)


def test_span_never_crosses_an_unread_sentence():
    windows = []

    def score_longest_span_highest(features):
        windows.append(features[0].window)
        positions = np.arange(len(features[0].window) + 1, dtype=np.float32)[None]
        return Scores(-np.abs(positions - 4), np.minimum(positions, 5) - np.abs(positions - 6), np.zeros(1))

    examples = list(Preprocessor(WindowConfig())([Record(1, "When?", TEXT)]))
    verifier = Verifier(score_longest_span_highest, InferenceConfig(max_answer_length=30))
    (spans,) = verifier.verify_spans(examples, [make_spans(0, {"1884": 0.5, "1951": 0.5})], TWO_STAGE_CALIBRATION)
    assert len(windows[0]) == 10 and len(spans) > 2
    assert not any("Tickets" in TEXT[span.start : span.end] for span in spans)
