"""Metrics of a system's probabilities: F1 by no-answer threshold, precision by coverage, and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from squad2_plugins.analysis.systems import SystemResult, get_gold_texts
from squad2_plugins.core.evaluation.calibration import compute_calibration_error
from squad2_plugins.core.evaluation.metrics import compute_answer_metrics, compute_threshold_curve
from squad2_plugins.core.records import Record

NUM_RELIABILITY_BINS = 10

Curve = list[tuple[float, float]]


class ReliabilityBin(NamedTuple):
    mean_score: float
    accuracy: float
    size: int


@dataclass(frozen=True)
class ConfidenceMetrics:
    """A field is empty or `None` unless every prediction has the probability that it is computed from."""

    f1_by_threshold: Curve
    precision_by_coverage: Curve = field(default_factory=list)
    reliability_bins: list[ReliabilityBin] = field(default_factory=list)
    calibration_error: float | None = None
    """The expected calibration error, from 0 to 1."""

    def get_scalar_metrics(self) -> dict[str, float]:
        metrics = {}
        if self.f1_by_threshold:
            metrics["best_f1_thresh"], metrics["best_f1"] = max(self.f1_by_threshold, key=lambda point: point[1])
        if self.calibration_error is not None:
            metrics["ece"] = self.calibration_error
        return metrics


def compute_confidence_metrics(records: Sequence[Record], system: SystemResult) -> ConfidenceMetrics:
    f1_by_threshold = _compute_f1_by_threshold(records, system)
    rows = [
        (prediction.score, metrics.exact, metrics.answered)
        for prediction, metrics in zip(system.predictions, system.answer_metrics, strict=True)
        if prediction
    ]
    if any(score is None for score, _, _ in rows):
        return ConfidenceMetrics(f1_by_threshold)
    scores, is_exact, is_answered = np.array(rows, dtype=float).T
    answered_mask = is_answered.astype(bool)
    return ConfidenceMetrics(
        f1_by_threshold,
        _compute_precision_by_coverage(scores[answered_mask], is_exact[answered_mask], len(records)),
        _compute_reliability_bins(scores, is_exact),
        compute_calibration_error(scores.tolist(), is_exact.tolist(), NUM_RELIABILITY_BINS),
    )


def _compute_f1_by_threshold(records: Sequence[Record], system: SystemResult) -> Curve:
    # Each row is (no-answer probability, F1 if answered, F1 if abstained).
    rows = []
    for record, prediction, metrics in zip(records, system.predictions, system.answer_metrics, strict=True):
        if prediction is None:
            rows.append((0.0, 0.0, 0.0))
        elif prediction.no_answer_probability is None:
            return []
        elif prediction.answer:
            abstained_f1 = compute_answer_metrics("", get_gold_texts(record)).f1
            rows.append((prediction.no_answer_probability, metrics.f1, abstained_f1))
        else:
            answered_f1 = compute_answer_metrics(prediction.best_candidate, get_gold_texts(record)).f1
            rows.append((prediction.no_answer_probability, answered_f1, metrics.f1))
    return compute_threshold_curve(*zip(*rows, strict=True))


def _compute_precision_by_coverage(scores: np.ndarray, is_exact: np.ndarray, num_questions: int) -> Curve:
    """Return (coverage, precision) in percent of the answers at or above each distinct value of `scores`."""
    _, ranks = np.unique(-scores, return_inverse=True)
    answer_counts = np.bincount(ranks).cumsum()
    precision = np.bincount(ranks, is_exact).cumsum() / answer_counts
    return list(zip((100 * answer_counts / num_questions).tolist(), (100 * precision).tolist(), strict=True))


def _compute_reliability_bins(scores: np.ndarray, is_exact: np.ndarray) -> list[ReliabilityBin]:
    bin_indices = np.minimum((scores * NUM_RELIABILITY_BINS).astype(int), NUM_RELIABILITY_BINS - 1)
    masks = (bin_indices == index for index in np.unique(bin_indices))
    return [ReliabilityBin(float(scores[mask].mean()), float(is_exact[mask].mean()), int(mask.sum())) for mask in masks]
