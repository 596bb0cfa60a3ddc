"""Scoring of labelled questions under a no-answer calibration, and fitting of that calibration."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.metrics import (
    AnswerMetrics,
    aggregate_metrics,
    compute_answer_metrics,
    compute_threshold_curve,
)
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration, Weights, get_null_features, get_span_features
from squad2_plugins.core.records import Record

MAX_MISMATCHED_ANSWER_RATE = 0.03
"""The fraction of mismatched pairs that a fitted threshold may answer. It leaves a margin below 5% on unseen pairs."""

_MIN_RETAINED_F1 = 0.7
"""The fraction of the best F1 that the bound on mismatched pairs must leave reachable. A higher cost means that other
contexts often do answer the file's questions, as with "Do you share my data?" over several privacy policies."""

_MAX_RETAINED_F1_OFF_TOPIC = 0.95
"""Off-topic pairs are easier to reject than text that resembles the file's, so their bound alone is too high. With
them, the threshold is at most the lowest that reaches this fraction of the best F1."""

MISMATCHED_WEIGHT = 0.25
"""The total weight of the mismatched pairs in the regressions, relative to that of the labelled questions."""

_PRIOR_STRENGTH = 2.0
"""The L2 penalty towards the default weights. It dominates for a few questions and is negligible for hundreds."""

PLATEAU_TOLERANCE = 25.0
"""Divided by the square root of the question count, the F1 difference below which two thresholds are tied."""

ThresholdCurve = list[tuple[float, float]]


class EvaluationSource(NamedTuple):
    """A validation file. Its questions together count for `weight`, whatever their number."""

    name: str = ""
    weight: float = 1.0

    def to_mismatched(self) -> EvaluationSource:
        """Return the source of the mismatched pairs that are made from this one."""
        return EvaluationSource(f"{self.name}_mismatched", MISMATCHED_WEIGHT * self.weight)


DEFAULT_SOURCE = EvaluationSource()


class EvaluationSample(NamedTuple):
    """A labelled question's best span, with the metrics of answering and of abstaining."""

    best: ScoredSpan | None
    answered_metrics: AnswerMetrics
    abstained_metrics: AnswerMetrics
    source: EvaluationSource = DEFAULT_SOURCE

    @classmethod
    def from_spans(
        cls, record: Record, spans: Sequence[ScoredSpan], source: EvaluationSource = DEFAULT_SOURCE
    ) -> EvaluationSample:
        golds = [gold.text for gold in record.golds or ()]
        best = spans[0] if spans else None
        return cls(
            best,
            compute_answer_metrics(record.context[best.start : best.end] if best else "", golds),
            compute_answer_metrics("", golds),
            source,
        )

    def get_metrics(self, calibration: NoAnswerCalibration) -> AnswerMetrics:
        return self.abstained_metrics if calibration.should_abstain(self.best) else self.answered_metrics


def group_by_source(samples: Sequence[EvaluationSample]) -> dict[EvaluationSource, list[EvaluationSample]]:
    groups: dict[EvaluationSource, list[EvaluationSample]] = {}
    for sample in samples:
        groups.setdefault(sample.source, []).append(sample)
    return groups


def _compute_sample_weights(samples: Sequence[EvaluationSample], total_weight: float) -> list[float]:
    """Divide `total_weight` among the sources by their weights, and equally within each source."""
    counts = Counter(sample.source for sample in samples)
    source_weight_sum = sum(source.weight for source in counts)
    return [total_weight * sample.source.weight / (source_weight_sum * counts[sample.source]) for sample in samples]


def compute_f1_curve(samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> ThresholdCurve:
    """Return the weighted mean of the sources' F1 at each threshold."""
    weighted_samples = list(zip(samples, _compute_sample_weights(samples, len(samples)), strict=True))
    return compute_threshold_curve(
        (calibration.compute_no_answer_probability(sample.best) for sample in samples),
        (weight * sample.answered_metrics.f1 for sample, weight in weighted_samples),
        (weight * sample.abstained_metrics.f1 for sample, weight in weighted_samples),
    )


def compute_calibration_error(scores: Sequence[float], is_correct: Sequence[float], num_bins: int = 10) -> float:
    """Return the expected calibration error, from 0 to 1, over bins of equal width."""
    bin_indices = np.minimum((np.array(scores) * num_bins).astype(int), num_bins - 1)
    return float(np.abs(np.bincount(bin_indices, np.subtract(scores, is_correct))).sum() / len(scores))


def compute_metrics(samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> dict[str, float]:
    """Return the official metrics, AvNA, `span_f1` (answerable questions, abstention off) and `ece`.

    A named source's metrics are also returned as `NAME/METRIC`. Over several sources, a total is the sum, `best_f1` is
    at one common threshold, and any other metric is the weighted mean over the sources that have it.
    """
    metrics_by_source = {
        source: _compute_source_metrics(group, calibration) for source, group in group_by_source(samples).items()
    }
    metrics = {key: value for group_metrics in metrics_by_source.values() for key, value in group_metrics.items()}
    if len(metrics_by_source) > 1:
        for key in metrics:
            pairs = [(values[key], source.weight) for source, values in metrics_by_source.items() if key in values]
            values, weights = zip(*pairs, strict=True)
            metrics[key] = sum(values) if key.endswith("total") else fmean(values, weights)
        metrics |= _compute_best_f1(samples, calibration)
    for source, source_metrics in metrics_by_source.items():
        if source.name:
            metrics |= {f"{source.name}/{key}": value for key, value in source_metrics.items()}
    return metrics


def _compute_best_f1(samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> dict[str, float]:
    threshold, f1 = max(compute_f1_curve(samples, calibration), key=lambda point: point[1])
    return {"best_f1_thresh": threshold, "best_f1": f1}


def _compute_source_metrics(samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> dict[str, float]:
    answer_metrics = [sample.get_metrics(calibration) for sample in samples]
    metrics = aggregate_metrics(answer_metrics) | _compute_best_f1(samples, calibration)
    if answerable := [sample.answered_metrics for sample in samples if sample.answered_metrics.answerable]:
        metrics["span_f1"] = aggregate_metrics(answerable)["f1"]
    metrics["ece"] = compute_calibration_error(
        [calibration.compute_score(sample.best) for sample in samples], [result.exact for result in answer_metrics]
    )
    return metrics


def _fit_logistic_regression(
    features: Sequence[Weights], positives: np.ndarray, negatives: np.ndarray, prior: Weights
) -> Weights:
    """Run Newton's method with step halving. Row i counts `positives[i]` times as a 1 and `negatives[i]` as a 0."""
    x, prior_mean = np.array(features, dtype=np.float64), np.array(prior, dtype=np.float64)
    counts = positives + negatives

    def compute_loss(weights: np.ndarray) -> float:
        log_loss = positives @ np.logaddexp(0, -x @ weights) + negatives @ np.logaddexp(0, x @ weights)
        return log_loss + _PRIOR_STRENGTH / 2 * ((weights - prior_mean) ** 2).sum()

    weights = prior_mean
    for _ in range(30):
        p = np.exp(-np.logaddexp(0, -x @ weights))
        gradient = x.T @ (p * counts - positives) + _PRIOR_STRENGTH * (weights - prior_mean)
        step = np.linalg.solve((x.T * (p * (1 - p) * counts)) @ x + _PRIOR_STRENGTH * np.eye(3), gradient)
        weights = min((weights - step / 2**num_halvings for num_halvings in range(8)), key=compute_loss)
    return float(weights[0]), float(weights[1]), float(weights[2])


def _fit_regressions(samples: Sequence[EvaluationSample], sample_weights: Sequence[float]) -> NoAnswerCalibration:
    """Fit the three logistic regressions, and leave the threshold at its default."""
    default = NoAnswerCalibration()
    spans = [sample.best for sample in samples if sample.best is not None]
    if not spans:
        return default
    weights, is_unanswerable, is_exact, f1 = np.array(
        [
            (weight, sample.abstained_metrics.exact, sample.answered_metrics.exact, sample.answered_metrics.f1)
            for sample, weight in zip(samples, sample_weights, strict=True)
            if sample.best is not None
        ]
    ).T
    null_features = list(map(get_null_features, spans))
    log_p_weight, log_complement_weight, bias = _fit_logistic_regression(
        list(map(get_span_features, spans)), weights * is_exact, weights * (1 - is_exact), default.span_score_weights
    )
    return NoAnswerCalibration(
        # Answering counts for the F1 that it would score, so an incorrect span is no evidence for answering.
        no_answer_weights=_fit_logistic_regression(
            null_features, weights * is_unanswerable, weights * f1, default.no_answer_weights
        ),
        null_score_weights=_fit_logistic_regression(
            null_features, weights * is_unanswerable, weights * (1 - is_unanswerable), default.null_score_weights
        ),
        # The bounds keep the score monotonic in the span's probability.
        span_score_weights=(max(log_p_weight, 0.01), max(log_complement_weight, 0.0), bias),
    )


def get_plateau_tolerance(question_count: int) -> float:
    return PLATEAU_TOLERANCE / math.sqrt(question_count)


def select_plateau_threshold(curve: ThresholdCurve, tolerance: float, max_threshold: float = 1.0) -> float:
    """Return the middle of the thresholds up to `max_threshold` that score within `tolerance` of the best of them.

    The result lies halfway between two points of `curve`, so rounding in another backend changes no decision.
    """
    lower_bounds, scores = np.array([point for point in curve if point[0] <= max_threshold]).T
    upper_bounds = np.append(lower_bounds[1:], max_threshold)
    is_tied = scores >= scores.max() - tolerance - 1e-9
    lower_bounds, upper_bounds = lower_bounds[is_tied], upper_bounds[is_tied]
    midpoints = (lower_bounds + upper_bounds) / 2
    return float(midpoints[np.abs(midpoints - (lower_bounds[0] + upper_bounds[-1]) / 2).argmin()])


def _select_precision_threshold(
    samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration, precision: float, max_threshold: float
) -> float:
    """Return the threshold that answers the most questions while at least `precision` of the answers are exact."""
    probabilities = [calibration.compute_no_answer_probability(sample.best) for sample in samples]
    surplus_curve = compute_threshold_curve(
        probabilities, (sample.answered_metrics.exact - precision for sample in samples), [0.0] * len(samples)
    )
    lowest = min(probabilities)
    feasible = [
        threshold for threshold, surplus in surplus_curve if surplus >= -1e-9 and lowest <= threshold <= max_threshold
    ]
    if not feasible:
        raise InputError(f"no threshold reaches a precision of {precision:g} on these questions; specify a lower one")
    next_threshold = min((probability for probability in probabilities if probability > feasible[-1]), default=1.0)
    return (feasible[-1] + min(next_threshold, max_threshold)) / 2


def _get_max_threshold(mismatched_samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> float:
    """Return the highest threshold that answers at most `MAX_MISMATCHED_ANSWER_RATE` of `mismatched_samples`."""
    if not mismatched_samples:
        return 1.0
    probabilities = sorted(calibration.compute_no_answer_probability(sample.best) for sample in mismatched_samples)
    return math.nextafter(probabilities[int(MAX_MISMATCHED_ANSWER_RATE * len(probabilities))], 0)


def _get_min_threshold(curve: ThresholdCurve, f1_fraction: float) -> float:
    """Return the middle of the lowest interval of `curve` that reaches `f1_fraction` of its best F1."""
    min_f1 = f1_fraction * max(f1 for _, f1 in curve)
    return next((low + high) / 2 for (low, f1), (high, _) in pairwise([*curve, (1.0, 0.0)]) if f1 >= min_f1)


def _center_threshold(calibration: NoAnswerCalibration) -> NoAnswerCalibration:
    """Return the same decisions with a threshold of 0.5, by shifting the bias of `no_answer_probability`.

    A fit to off-topic pairs is overconfident, with a threshold near 0, which a collection would also apply.
    """
    if not 0 < (threshold := calibration.threshold) < 1:
        return calibration
    span_weight, answerable_weight, bias = calibration.no_answer_weights
    bias -= math.log(threshold / (1 - threshold))
    return replace(calibration, threshold=0.5, no_answer_weights=(span_weight, answerable_weight, bias))


def fit_calibration(
    samples: Sequence[EvaluationSample],
    precision: float | None = None,
    mismatched_samples: Sequence[EvaluationSample] = (),
    pairs_are_off_topic: bool = False,
) -> NoAnswerCalibration:
    """Fit a calibration for the best F1 on `samples` or, given `precision` from 0 to 1, for that precision.

    `mismatched_samples`, from `make_mismatched_records`, bound the threshold from above. Each has the source that it
    was made from. With several sources, the objective is the weighted mean F1 over them and their mismatched pairs.
    """
    samples = [sample for sample in samples if sample.best is not None]
    if not samples:
        return NoAnswerCalibration()
    all_samples = [*samples, *(sample._replace(source=sample.source.to_mismatched()) for sample in mismatched_samples)]
    sources = group_by_source(samples)
    # The labelled questions have a mean weight of 1, which sets the strength of the prior.
    relative_weight = sum(source.weight for source in group_by_source(all_samples)) / sum(
        source.weight for source in sources
    )
    calibration = _fit_regressions(all_samples, _compute_sample_weights(all_samples, relative_weight * len(samples)))
    curve = compute_f1_curve(samples, calibration)
    max_threshold = max(
        _get_max_threshold(mismatched_samples, calibration), _get_min_threshold(curve, _MIN_RETAINED_F1)
    )
    if pairs_are_off_topic:
        max_threshold = min(max_threshold, _get_min_threshold(curve, _MAX_RETAINED_F1_OFF_TOPIC))
    if precision is None:
        if len(sources) > 1:
            curve = compute_f1_curve(all_samples, calibration)
        threshold = select_plateau_threshold(curve, get_plateau_tolerance(len(samples)), max_threshold)
    else:
        threshold = _select_precision_threshold(samples, calibration, precision, max_threshold)
    calibration = replace(calibration, threshold=threshold)
    return _center_threshold(calibration) if pairs_are_off_topic else calibration
