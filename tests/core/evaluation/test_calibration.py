import math
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import (
    EvaluationSample,
    EvaluationSource,
    compute_calibration_error,
    compute_metrics,
    fit_calibration,
    select_plateau_threshold,
)
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.records import GoldAnswer, Record


def make_sample(gold, log_odds):
    """The model's one span is `Alder`, with these log-odds against no answer. `None` is a blank question."""
    spans = [] if log_odds is None else [ScoredSpan(-math.log1p(math.exp(-log_odds)), log_odds, log_odds, 0, 5)]
    return EvaluationSample.from_spans(Record(0, "Where?", "Alder Bridge", (GoldAnswer(gold),) if gold else ()), spans)


@pytest.fixture(scope="module")
def overconfident_samples():
    """A model whose log-odds are 3 too high."""
    generator = random.Random(0)
    all_log_odds = [generator.gauss(3, 2) for _ in range(1500)]
    return [
        make_sample("Alder" if generator.random() < 1 / (1 + math.exp(3 - log_odds)) else "", log_odds)
        for log_odds in all_log_odds
    ]


def test_metrics_match_worked_example():
    samples = [
        make_sample("Alder", 3),
        make_sample("Alder Bridge", 2),
        make_sample("", 1),
        make_sample("Alder", -1),
        make_sample("", -2),
    ]
    metrics = compute_metrics(samples, NoAnswerCalibration())
    expected = {"exact": 40, "f1": 20 * (2 + 2 / 3), "AvNA": 60, "best_f1": 20 * (3 + 2 / 3), "span_f1": 800 / 9}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    # Checkpoints pickle the metrics, and torch refuses to load numpy's numbers.
    assert {type(value) for value in metrics.values()} == {int, float}


def test_no_samples_give_no_metrics_and_default_calibration():
    assert compute_metrics([], NoAnswerCalibration()) == {}
    assert fit_calibration([]) == fit_calibration([make_sample("", None)]) == NoAnswerCalibration()


def test_calibration_error_is_mean_gap_within_bins():
    assert compute_calibration_error([0.25] * 4 + [1.0] * 4, [1, 0, 0, 0, 1, 1, 0, 0]) == pytest.approx(0.25)


@settings(max_examples=30)
@given(
    st.lists(
        st.builds(make_sample, st.sampled_from(["", "Alder", "Alder Bridge", "Elm"]), st.none() | st.integers(-30, 30)),
        min_size=1,
    )
)
def test_fitted_threshold_is_within_tolerance_of_best_f1(samples):
    metrics = compute_metrics(samples, NoAnswerCalibration())
    assert compute_metrics(samples, NoAnswerCalibration(threshold=metrics["best_f1_thresh"]))["f1"] == pytest.approx(
        metrics["best_f1"]
    )
    assert metrics["best_f1"] >= metrics["f1"] - 1e-9
    fitted = compute_metrics(samples, fit_calibration(samples))
    assert fitted["f1"] >= fitted["best_f1"] - 25 / math.sqrt(len(samples)) - 1e-6


def test_fit_corrects_overconfidence_on_held_out_samples(overconfident_samples):
    before, after = (
        compute_metrics(overconfident_samples[750:], calibration)
        for calibration in (NoAnswerCalibration(), fit_calibration(overconfident_samples[:750]))
    )
    assert after["f1"] > before["f1"] + 15
    assert after["ece"] < 0.06 < 0.25 < before["ece"]


def test_precision_threshold_maximizes_coverage(overconfident_samples):
    def compute_precision(calibration):
        exact = [
            sample.answered_metrics.exact
            for sample in overconfident_samples
            if not calibration.should_abstain(sample.best)
        ]
        return sum(exact) / len(exact)

    calibration = fit_calibration(overconfident_samples, precision=0.9)
    assert (
        compute_precision(calibration)
        >= 0.9
        > compute_precision(replace(calibration, threshold=calibration.threshold + 0.02))
    )


def test_unreachable_precision_raises():
    with pytest.raises(InputError, match=r"precision of 0\.9"):
        fit_calibration([make_sample("Elm", 2), make_sample("", 1)], precision=0.9)


def test_threshold_is_middle_of_plateau_not_its_peak():
    curve = [(step / 100, 70.0 if 30 <= step < 70 else 50.0) for step in range(100)]
    curve[31] = (0.31, 70.2)
    assert select_plateau_threshold(curve, tolerance=0.3) == pytest.approx(0.5, abs=0.01)
    assert select_plateau_threshold(curve, tolerance=0.3, max_threshold=0.5) == pytest.approx(0.4, abs=0.01)


def test_threshold_avoids_dip_between_two_peaks():
    curve = [(0.0, 50.0), (0.2, 70.0), (0.3, 50.0), (0.6, 70.0), (0.8, 50.0)]
    assert select_plateau_threshold(curve, tolerance=1) == pytest.approx(0.7)


@pytest.mark.parametrize("precision", [None, 0.9])
def test_mismatched_samples_bound_false_answers(precision):
    generator = random.Random(0)
    samples = [make_sample("Alder", generator.gauss(1, 3)) for _ in range(300)]
    mismatched, unseen = ([make_sample("", generator.gauss(-7, 2)) for _ in range(300)] for _ in range(2))
    assert compute_metrics(unseen, fit_calibration(samples, precision))["f1"] < 70
    calibration = fit_calibration(samples, precision, mismatched)
    assert compute_metrics(unseen, calibration)["f1"] >= 95
    assert compute_metrics(samples, calibration)["f1"] > 85


@pytest.mark.parametrize("seed", range(3))
def test_off_topic_pairs_leave_a_threshold_that_rejects_closer_text(seed):
    generator = random.Random(seed)
    samples = [make_sample("Alder", generator.gauss(10, 2)) for _ in range(600)]
    off_topic, closer = ([make_sample("", generator.gauss(mean, 2)) for _ in range(600)] for mean in (-10, 2))
    assert compute_metrics(closer, fit_calibration(samples, None, off_topic))["f1"] < 50
    calibration = fit_calibration(samples, None, off_topic, pairs_are_off_topic=True)
    assert calibration.threshold == 0.5
    assert compute_metrics(closer, calibration)["f1"] > 95
    assert 93 < compute_metrics(samples, calibration)["f1"] < 96


def test_inseparable_mismatched_samples_do_not_suppress_all_answers():
    generator = random.Random(0)
    samples, mismatched = ([make_sample(gold, generator.gauss(0, 2)) for _ in range(300)] for gold in ("Alder", ""))
    assert 65 < compute_metrics(samples, fit_calibration(samples, None, mismatched))["f1"] < 75


def set_source(samples, name, weight=1.0):
    return [sample._replace(source=EvaluationSource(name, weight)) for sample in samples]


def test_metrics_over_sources_are_weighted_means_at_one_threshold():
    samples = [
        *set_source([make_sample("Alder", -1)], "forum", 3),
        *set_source([make_sample("", -0.5), make_sample("Alder", 2)], "wiki"),
    ]
    metrics = compute_metrics(samples, NoAnswerCalibration())
    expected = {"forum/f1": 0, "wiki/f1": 100, "f1": 25, "total": 3, "NoAns_f1": 100, "wiki/best_f1": 100}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert metrics["best_f1"] == pytest.approx(87.5)
    assert {type(value) for value in metrics.values()} == {int, float}


def test_source_weight_decides_fit_whatever_the_source_size():
    answerable = [make_sample("Alder", -1 - index / 100) for index in range(20)]
    traps = [make_sample("", -1 - index / 1000) for index in range(200)]
    for weight, expected_f1 in ((4, 100), (0.25, 0)):
        samples = [*set_source(answerable, "forum", weight), *set_source(traps, "wiki")]
        assert compute_metrics(samples, fit_calibration(samples))["forum/f1"] == pytest.approx(expected_f1, abs=10)
