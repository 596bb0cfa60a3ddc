"""95% confidence intervals from a cluster bootstrap over passages, since errors on one passage are correlated."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NUM_RESAMPLES = 2000
MIN_PASSAGES = 10
"""A mean over fewer passages has no interval, because the bootstrap would greatly underestimate its width."""

_RESAMPLE_BATCH_SIZE = 250


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class ResampledMean:
    """A mean, and its value in each resample. Means from one `Bootstrap` share resamples, so `a - b` is paired."""

    value: float
    resampled_values: np.ndarray

    def __sub__(self, other: ResampledMean) -> ResampledMean:
        return ResampledMean(self.value - other.value, self.resampled_values - other.resampled_values)

    def compute_estimate(self) -> Estimate:
        if not self.resampled_values.size:
            return Estimate(self.value, None)
        low, high = np.percentile(self.resampled_values, [2.5, 97.5])
        return Estimate(self.value, (float(low), float(high)))


class Bootstrap:
    """Samples passages with replacement, once, from `seed`. `passage_keys` identifies each question's passage."""

    def __init__(self, passage_keys: Sequence[Hashable], seed: int = 0) -> None:
        index_by_key: dict[Hashable, int] = {}
        self._passage_indices = np.array([index_by_key.setdefault(key, len(index_by_key)) for key in passage_keys])
        num_passages = len(index_by_key)
        generator = np.random.default_rng(seed)
        # A passage's count in a resample is approximately Poisson(1), so it fits in uint8.
        # Shape: (num_resamples, num_passages)
        self.passage_counts = np.empty((NUM_RESAMPLES, num_passages), dtype=np.uint8)
        for row in self.passage_counts:
            row[:] = np.bincount(generator.integers(num_passages, size=num_passages), minlength=num_passages)

    def compute_means(self, values: np.ndarray, question_mask: np.ndarray) -> list[ResampledMean]:
        """Return the mean of each row of `values`, of shape (num_rows, num_questions), over `question_mask`."""
        values = values[:, question_mask]
        passage_indices, inverse = np.unique(self._passage_indices[question_mask], return_inverse=True)
        if len(passage_indices) < MIN_PASSAGES:
            return [ResampledMean(float(row.mean()), np.empty(0)) for row in values]
        # Column 0 is the question count, and the other columns are the sums of the rows.
        # Shape: (num_passages, 1 + num_rows)
        passage_sums = np.stack([np.bincount(inverse), *(np.bincount(inverse, row) for row in values)], axis=1)
        # Shape: (num_resamples, 1 + num_rows)
        totals = np.concatenate(
            [
                self.passage_counts[start : start + _RESAMPLE_BATCH_SIZE, passage_indices] @ passage_sums
                for start in range(0, NUM_RESAMPLES, _RESAMPLE_BATCH_SIZE)
            ]
        )
        totals = totals[totals[:, 0] > 0]
        return [
            ResampledMean(float(row.mean()), totals[:, column] / totals[:, 0]) for column, row in enumerate(values, 1)
        ]
