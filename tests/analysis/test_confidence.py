import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.analysis import Comparison, Prediction
from squad2_plugins.core.evaluation.calibration import compute_metrics
from squad2_plugins.core.formats import read_questions


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["", "Bridge", "6 am"]), st.sampled_from([0, 0.3, 0.6, 1])), min_size=1))
def test_threshold_curve_equals_f1_at_each_threshold(records, rows):
    def compare_at_threshold(threshold):
        predictions = [
            Prediction(record.id, "" if probability > threshold else span, None, None, probability, span)
            for record, (span, probability) in zip(records, rows, strict=False)
        ]
        return Comparison(records[:9], {"s": predictions[:9]})

    curve = compare_at_threshold(0.5).confidence["s"].f1_by_threshold
    assert {threshold for threshold, _ in curve} == {0, *(probability for _, probability in rows[:9])}
    for threshold, f1 in curve:
        assert compare_at_threshold(threshold).figures()["s"]["f1"] == pytest.approx(f1)


def test_precision_and_reliability(records):
    rows = [("Alder Bridge", 1.0), ("depot", 0.5), ("", 0.9), ("Alder Bridge", 0.5)]
    predictions = [
        Prediction(record.id, text, score=score) for record, (text, score) in zip(records, rows, strict=False)
    ]
    confidence = Comparison(records[:4], {"s": predictions}).confidence["s"]
    assert confidence.precision_by_coverage == [(25, 100), (75, pytest.approx(200 / 3))]
    assert confidence.reliability_bins == [(0.5, 0.5, 2), (0.95, 1, 2)]
    assert confidence.get_scalar_metrics() == {"ece": pytest.approx(0.025)}


def test_precision_curve_is_empty_without_answers(records):
    confidence = Comparison(records, {"s": [Prediction(record.id, "", score=1) for record in records]}).confidence["s"]
    assert confidence.precision_by_coverage == []
    assert confidence.get_scalar_metrics() == {"ece": pytest.approx(2 / 3)}


def test_calibration_error_equals_evaluate_metric(reader, sample):
    records = read_questions(sample / "dev-v2.0.json").records[:36]
    predictions = [
        Prediction(answer.id, answer.answer, score=answer.score) for answer in reader.answer_records(records)
    ]
    expected = compute_metrics(reader.collect_evaluation_samples(records), reader.calibration)["ece"]
    assert 0 < expected < 1
    assert Comparison(records, {"s": predictions}).figures()["s"]["ece"] == pytest.approx(expected)
