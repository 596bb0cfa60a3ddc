import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.evaluation.metrics import (
    AnswerMetrics,
    aggregate_metrics,
    compute_answer_metrics,
    compute_threshold_curve,
    get_answer_words,
)

PIECES = st.sampled_from(["the", "A", "an", "Alder", "bridge", " ", " ", " ", "\u00a0", ".", "-", "’", "É", "12"])
ANSWERS = st.lists(PIECES, max_size=8).map("".join) | st.text(max_size=8)


@pytest.fixture(scope="module")
def official():
    from allennlp_models.rc.tools import squad

    return squad


@given(ANSWERS, st.lists(ANSWERS, max_size=3))
def test_metrics_equal_official_implementation(official, prediction, golds):
    scored_golds = [gold for gold in golds if official.normalize_answer(gold)] or [""]
    assert get_answer_words(prediction) == official.get_tokens(prediction)
    assert compute_answer_metrics(prediction, golds)[:2] == pytest.approx(
        official.get_metric_score(prediction, scored_golds)
    )


def test_correct_abstention_scores_one():
    assert compute_answer_metrics("", []) == AnswerMetrics(1, 1, answerable=False, answered=False)


def test_punctuation_gold_does_not_reward_abstention():
    assert compute_answer_metrics("", ["Alder Bridge", "."]) == AnswerMetrics(0, 0, answerable=True, answered=False)


def test_aggregate_has_official_keys_in_percent():
    results = [
        compute_answer_metrics("the Alder", ["Elm", "alder"]),
        compute_answer_metrics("Alder", ["Alder Bridge"]),
        compute_answer_metrics("", []),
        compute_answer_metrics("Elm", []),
    ]
    assert aggregate_metrics(results) == pytest.approx(
        {"exact": 50, "f1": 200 / 3, "total": 4, "AvNA": 75}
        | {"HasAns_exact": 50, "HasAns_f1": 250 / 3, "HasAns_total": 2}
        | {"NoAns_exact": 50, "NoAns_f1": 50, "NoAns_total": 2}
    )


def test_empty_group_has_no_keys():
    assert not [name for name in aggregate_metrics([compute_answer_metrics("", [])]) if name.startswith("HasAns")]
    assert aggregate_metrics([]) == {}


@given(st.lists(st.tuples(st.sampled_from([0, 0.2, 0.5, 1]), st.floats(0, 1), st.integers(0, 1)), min_size=1))
def test_curve_equals_scoring_at_every_threshold(rows):
    curve = compute_threshold_curve(*zip(*rows, strict=True))
    assert [threshold for threshold, _ in curve] == sorted({0, *(row[0] for row in rows)})
    for threshold, score in curve:
        scores = [answered if probability <= threshold else abstained for probability, answered, abstained in rows]
        assert score == pytest.approx(100 * sum(scores) / len(rows), abs=1e-9)
