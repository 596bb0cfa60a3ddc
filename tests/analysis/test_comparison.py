from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.analysis import Comparison, Prediction
from squad2_plugins.analysis.systems import Outcome
from squad2_plugins.core.errors import InputError

ANSWERS = st.sampled_from(["", "Alder Bridge", "Bridge", "6 am", "The"])


def test_metrics_equal_expected_values(records, systems):
    metrics = Comparison(records, systems).figures()
    expected_weak = {
        "exact": 0,
        "f1": 200 / 9,
        "f1_low": 200 / 9,
        "AvNA": 100 / 3,
        "HasAns_f1": 100 / 3,
        "where/f1": 200 / 3,
        "where/total": 12,
        "partial_span": 12,
        "false_abstention": 12,
        "false_answer": 12,
        "share_f1_0": 200 / 3,
        "share_f1_between": 100 / 3,
    }
    expected_strong = {
        "vs/weak/f1": 700 / 9,
        "vs/weak/wins": 36,
        "vs/weak/losses": 0,
        "best_f1_thresh": 0.1,
        "ece": 0.4 / 3,
    }
    assert {key: metrics["weak"][key] for key in expected_weak} == pytest.approx(expected_weak)
    assert {key: metrics["strong"][key] for key in expected_strong} == pytest.approx(expected_strong)
    assert not metrics["weak"].keys() & {"best_f1", "ece"}


def test_significance_labels(records, systems):
    one_error = [Prediction("10-end", ""), *systems["strong"][1:]]
    comparison = Comparison(records, {**systems, "one_error": one_error})
    assert comparison.difference("strong", "weak").describe_significance() == "better"
    assert comparison.difference("weak", "strong").describe_significance() == "worse"
    assert comparison.difference("one_error", "strong").describe_significance() == "within noise"
    assert Comparison(records[:3], systems).difference("strong", "weak").describe_significance() == "too few passages"


def test_unlabelled_questions_cannot_be_scored(records, systems):
    with pytest.raises(InputError, match="'10-end' has no label"):
        Comparison([replace(records[0], golds=None), *records[1:]], systems)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(ANSWERS, ANSWERS), min_size=1, max_size=36))
def test_breakdowns_sum_to_totals(records, answers):
    systems = {
        name: [Prediction(record.id, pair[index]) for record, pair in zip(records, answers, strict=False)]
        for index, name in enumerate("ab")
    }
    a, b = Comparison(records, systems).figures().values()
    assert sum(a[outcome.key] for outcome in Outcome) == a["total"] == 36
    assert a["share_f1_0"] + a["share_f1_between"] + a["share_f1_100"] == pytest.approx(100)
    assert 100 * (b["vs/a/wins"] - b["vs/a/losses"]) / 36 == pytest.approx(b["exact"] - a["exact"])
    for metric in ("exact", "f1", "AvNA"):
        assert sum(a[f"{group}/{metric}"] for group in ("where", "when", "who")) / 3 == pytest.approx(a[metric])
