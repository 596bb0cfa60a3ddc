"""The metrics of a report: each system's scores, their breakdowns, and paired differences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from squad2_plugins.analysis.bootstrap import Bootstrap, Estimate, ResampledMean
from squad2_plugins.analysis.confidence import compute_confidence_metrics
from squad2_plugins.analysis.dataset import DatasetStatistics
from squad2_plugins.analysis.predictions import Prediction
from squad2_plugins.analysis.systems import Outcome, SystemResult, evaluate_system
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.metrics import aggregate_metrics
from squad2_plugins.core.records import Record

METRIC_LABELS = {"exact": "EM", "f1": "F1", "AvNA": "AvNA"}
# On unanswerable questions, EM equals F1.
_SUMMARY_LABELS = {
    **METRIC_LABELS,
    "HasAns_exact": "Answerable EM",
    "HasAns_f1": "Answerable F1",
    "NoAns_exact": "Unanswerable",
}


@dataclass(frozen=True)
class PairedDifference:
    """`system` minus `baseline`. A win is a question that `system` matches exactly and `baseline` does not."""

    system: str
    baseline: str
    estimates: dict[str, Estimate]
    wins: int
    losses: int

    def describe_significance(self, metric: str = "f1") -> str:
        """Return a label for the position of the interval of `metric` relative to 0."""
        interval = self.estimates[metric].interval
        if interval is None:
            return "too few passages"
        return "better" if interval[0] > 0 else "worse" if interval[1] < 0 else "within noise"


class Comparison:
    """Named systems evaluated on the same questions. The first is the baseline.

    If `systems` is empty, only the statistics of the data set are computed.
    """

    def __init__(self, records: Sequence[Record], systems: Mapping[str, Sequence[Prediction]]) -> None:
        if not records:
            raise InputError("a report needs at least one question, got none")
        self.dataset = DatasetStatistics(records)
        if systems and not self.dataset.is_labelled.all():
            unlabelled_id = next(record.id for record in records if record.golds is None)
            raise InputError(f"question {unlabelled_id!r} has no label; scoring needs its answers, or an empty list")
        self.groups = self.dataset.build_groups()
        self.systems = {name: evaluate_system(name, records, predictions) for name, predictions in systems.items()}
        self.confidence = {name: compute_confidence_metrics(records, system) for name, system in self.systems.items()}
        self._means = self._compute_means() if systems else {}
        self.scores = {
            name: {key: mean.compute_estimate() for key, mean in means.items()} for name, means in self._means.items()
        }
        """Estimates by system name, then by metric key, such as `f1`, `HasAns_f1` or `long_context/f1`."""

    def _compute_means(self) -> dict[str, dict[str, ResampledMean]]:
        bootstrap = Bootstrap([record.context for record in self.dataset.records])
        is_answerable = self.dataset.is_answerable
        masks = {"": np.ones_like(is_answerable), "HasAns_": is_answerable, "NoAns_": ~is_answerable}
        masks |= {f"{group.key}/": group.mask for group in self.groups}
        row_keys = [(name, metric) for name in self.systems for metric in METRIC_LABELS]
        # Shape: (num_systems * num_metrics, num_questions)
        values = 100.0 * np.concatenate([_stack_question_scores(system) for system in self.systems.values()])
        means: dict[str, dict[str, ResampledMean]] = {name: {} for name in self.systems}
        for prefix, mask in masks.items():
            if mask.any():
                for (name, metric), mean in zip(row_keys, bootstrap.compute_means(values, mask), strict=True):
                    means[name][prefix + metric] = mean
        return means

    @property
    def summary_labels(self) -> dict[str, str]:
        """The label, by metric key, of each main score that is defined on these questions."""
        defined_keys = {key for estimates in self.scores.values() for key in estimates}
        return {key: label for key, label in _SUMMARY_LABELS.items() if key in defined_keys}

    def difference(self, system: str, baseline: str) -> PairedDifference:
        """Return the scores of `system` minus those of `baseline`, with intervals from shared resamples."""
        system_means, baseline_means = self._means[system], self._means[baseline]
        pairs = zip(self.systems[system].answer_metrics, self.systems[baseline].answer_metrics, strict=True)
        delta_counts = Counter(metrics.exact - baseline_metrics.exact for metrics, baseline_metrics in pairs)
        estimates = {key: (system_means[key] - baseline_means[key]).compute_estimate() for key in METRIC_LABELS}
        return PairedDifference(system, baseline, estimates, wins=delta_counts[1], losses=delta_counts[-1])

    def compute_differences(self, baseline: str) -> list[PairedDifference]:
        """Return the difference from `baseline` of each system that follows it."""
        names = list(self.systems)
        return [self.difference(name, baseline) for name in names[names.index(baseline) + 1 :]]

    def figures(self) -> dict[str, dict[str, float]]:
        """Return `{system name: {metric: value}}`, which is JSON-serializable."""
        metrics = {name: self._collect_system_metrics(system) for name, system in self.systems.items()}
        for baseline in self.systems:
            for difference in self.compute_differences(baseline):
                deltas = _flatten_estimates(difference.estimates)
                deltas |= {"wins": difference.wins, "losses": difference.losses}
                metrics[difference.system] |= {f"vs/{baseline}/{key}": value for key, value in deltas.items()}
        return metrics

    def _collect_system_metrics(self, system: SystemResult) -> dict[str, float]:
        # `aggregate_metrics` overwrites the official keys, so that they equal those of `allennlp evaluate` exactly.
        metrics = _flatten_estimates(self.scores[system.name]) | aggregate_metrics(system.answer_metrics)
        metrics |= self.confidence[system.name].get_scalar_metrics()
        metrics |= {f"{group.key}/total": group.size for group in self.groups}
        outcome_counts = Counter(system.outcomes)
        metrics |= {outcome.key: outcome_counts[outcome] for outcome in Outcome}
        metrics["extra"] = len(system.extra_ids)
        f1 = np.array([answer_metrics.f1 for answer_metrics in system.answer_metrics])
        masks = {"share_f1_100": f1 == 1, "share_f1_between": (f1 > 0) & (f1 < 1), "share_f1_0": f1 == 0}
        return metrics | {key: 100 * float(mask.mean()) for key, mask in masks.items()}


def _stack_question_scores(system: SystemResult) -> np.ndarray:
    """Return an array of shape (num_metrics, num_questions), with rows in the order of `METRIC_LABELS`."""
    exact, f1, is_answerable, is_answered = np.array(system.answer_metrics, dtype=float).T
    return np.stack([exact, f1, is_answerable == is_answered])


def _flatten_estimates(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    metrics = {}
    for key, (value, interval) in estimates.items():
        metrics[key] = value
        if interval:
            metrics[f"{key}_low"], metrics[f"{key}_high"] = interval
    return metrics
