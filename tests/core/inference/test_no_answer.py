import json
import math
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.records import Record

RECORD = Record(7, "Where does route 12 end?", "The depot opens at 6 am. Route 12 ends at Alder Bridge.")
# The spans have 0.6 and 0.2 of the probability, and no answer has 0.2.
SPANS = [ScoredSpan(math.log(0.6), math.log(3), math.log(4), 42, 54), ScoredSpan(math.log(0.2), 0, math.log(4), 42, 47)]


def test_default_scores_are_raw_probabilities():
    answer = NoAnswerCalibration().build_answer(RECORD, SPANS)
    assert (answer.id, answer.answer, answer.start, answer.end) == (7, "Alder Bridge", 42, 54)
    assert (answer.score, answer.no_answer_probability) == pytest.approx((0.6, 0.2 / (0.2 + 0.6)))
    assert [candidate.answer for candidate in answer.candidates] == ["Alder Bridge", "Alder"]
    assert [candidate.score for candidate in answer.candidates] == pytest.approx([0.6, 0.2])


def test_abstention_has_candidates_but_no_offsets():
    answer = NoAnswerCalibration(threshold=0.2).build_answer(RECORD, SPANS)
    assert (answer.answer, answer.start, answer.end) == ("", None, None)
    assert answer.score == pytest.approx(0.2)
    assert answer.candidates == NoAnswerCalibration().build_answer(RECORD, SPANS).candidates


def test_no_spans_abstains_at_any_threshold():
    assert NoAnswerCalibration(threshold=1).build_answer(RECORD, []) == Answer(7, "", None, None, 1.0, 1.0, ())


@given(st.floats(-1e5, 0), st.floats(-1e5, 1e5), st.floats(-1e5, 1e5))
def test_scores_are_probabilities_and_extreme_thresholds_are_absolute(
    log_probability, span_log_odds, answerable_log_odds
):
    span = ScoredSpan(log_probability, span_log_odds, answerable_log_odds, 42, 54)
    answer = NoAnswerCalibration().build_answer(RECORD, [span])
    assert all(0 <= value <= 1 for value in (answer.score, answer.no_answer_probability, answer.candidates[0].score))
    assert NoAnswerCalibration(threshold=0).should_abstain(span)
    assert not NoAnswerCalibration(threshold=1).should_abstain(span)


@pytest.mark.parametrize("threshold", [-0.1, 40, math.nan, "0.4", None])
def test_invalid_threshold_raises(threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        NoAnswerCalibration(threshold=threshold)


def test_calibration_json_round_trip():
    calibration = NoAnswerCalibration(threshold=0.3, no_answer_weights=(1, 2, 3), span_score_weights=(4, 5, 6))
    assert NoAnswerCalibration.from_json(json.loads(json.dumps(calibration.to_json()))) == calibration


def test_answer_json_has_every_field():
    answer = NoAnswerCalibration().build_answer(RECORD, SPANS)
    assert json.dumps(answer.to_json()) == json.dumps({k: v for k, v in asdict(answer).items() if k != "reason"})
    assert replace(answer, reason="Unreadable").to_json()["reason"] == "Unreadable"
