from dataclasses import replace

import pytest

from squad2_plugins.analysis import Comparison, Prediction
from squad2_plugins.analysis.report_warnings import collect_warnings
from squad2_plugins.analysis.systems import Outcome, evaluate_system
from squad2_plugins.core.errors import InputError


@pytest.mark.parametrize(
    ("record_index", "answer", "outcome"),
    [
        (0, "the alder bridge.", Outcome.RIGHT_ANSWER),
        (0, "Bridge", Outcome.PARTIAL_SPAN),
        (0, "6 am", Outcome.WRONG_SPAN),
        (0, "", Outcome.FALSE_ABSTENTION),
        (2, "", Outcome.RIGHT_ABSTENTION),
        (2, "6 am", Outcome.FALSE_ANSWER),
    ],
)
def test_outcome_classification(records, record_index, answer, outcome):
    record = records[record_index]
    assert evaluate_system("s", [record], [Prediction(record.id, answer)]).outcomes == [outcome]


def test_missing_predictions_score_zero_and_extra_ids_are_listed(records):
    predictions = [Prediction("unknown", "x"), Prediction("10-end", "Alder Bridge")]
    comparison = Comparison(records[:3], {"s": predictions})
    metrics = comparison.figures()["s"]
    assert (metrics["total"], metrics["missing"], metrics["extra"], metrics["NoAns_exact"]) == (3, 2, 1, 0)
    assert metrics["exact"] == metrics["AvNA"] == pytest.approx(100 / 3)
    assert [ids for _, ids in collect_warnings(comparison) if ids] == [["10-open", "10-driver"], ["unknown"]]


@pytest.mark.parametrize(
    ("answers", "expected_answers", "num_extra"),
    [("x", ["x", "x", "x"], 0), ("xy", ["x", "y", None], 0), ("xyz", ["x", "y", "z"], 0), ("wxyz", ["w", "x", "y"], 1)],
)
def test_duplicate_ids_are_matched_in_order(records, answers, expected_answers, num_extra):
    predictions = [Prediction("7", answer) for answer in answers]
    system = evaluate_system("s", [replace(record, id=7) for record in records[:3]], predictions)
    assert [prediction and prediction.answer for prediction in system.predictions] == expected_answers
    assert system.extra_ids == ["7"] * num_extra


def test_matching_by_order_requires_equal_counts(records, systems):
    predictions = [replace(prediction, id=None) for prediction in systems["strong"]]
    comparison = Comparison(records, {"s": predictions})
    assert comparison.figures()["s"]["exact"] == 100
    assert "in order" in collect_warnings(comparison)[0].text
    with pytest.raises(InputError, match="35 predictions without ids for 36 questions"):
        evaluate_system("s", records, predictions[1:])


def test_disjoint_ids_raise_input_error(records):
    with pytest.raises(InputError, match=r"s: no prediction id .*'q1'.*'10-end'"):
        evaluate_system("s", records, [Prediction("q1", "x")])


def test_wrong_offsets_and_missing_scores_give_warnings(records):
    predictions = [Prediction("10-end", "Alder", start=42, score=0.5), Prediction("10-open", "6 am", start=3)]
    offset_warning, score_warning, _ = collect_warnings(Comparison(records[:2], {"s": predictions}))
    assert "not at the given offset" in offset_warning.text
    assert 'without "score"' in score_warning.text
    assert offset_warning.ids == score_warning.ids == ["10-open"]
