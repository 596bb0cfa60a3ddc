"""Losses over the log-likelihoods of the gold span's factors, such as its start and its end."""

import torch
from allennlp.common import Registrable
from torch import Tensor, nn


class SpanLoss(nn.Module, Registrable):
    """The weighted mean, over questions, of the sum of the factors' `penalties`."""

    default_implementation = "nll"

    def penalties(self, log_likelihoods: Tensor) -> Tensor:
        return -log_likelihoods

    def weights(self, answerable: Tensor) -> Tensor:
        return torch.ones_like(answerable, dtype=torch.float32)

    def forward(self, log_likelihoods: Tensor, answerable: Tensor, target_weights: Tensor | None = None) -> Tensor:
        """With soft targets, a question has one row per target, and its `target_weights` sum to 1."""
        weights = self.weights(answerable) if target_weights is None else self.weights(answerable) * target_weights
        return (self.penalties(log_likelihoods).sum(dim=-1) * weights).sum() / weights.sum()


@SpanLoss.register("nll")
class NegativeLogLikelihood(SpanLoss):
    """-log p. Registered as `nll`."""


@SpanLoss.register("focal")
class FocalLoss(SpanLoss):
    """-(1 - p)^gamma log p. Registered as `focal`."""

    def __init__(self, gamma: float = 2.0) -> None:
        super().__init__()
        self._gamma = gamma

    def penalties(self, log_likelihoods: Tensor) -> Tensor:
        return -((1 - log_likelihoods.exp()).clamp(min=1e-7) ** self._gamma) * log_likelihoods


@SpanLoss.register("weighted")
class WeightedLoss(SpanLoss):
    """-log p, where an unanswerable question has `no_answer_weight`. Registered as `weighted`."""

    def __init__(self, no_answer_weight: float = 1 / 3) -> None:
        super().__init__()
        self._no_answer_weight = no_answer_weight

    def weights(self, answerable: Tensor) -> Tensor:
        return super().weights(answerable).masked_fill(~answerable, self._no_answer_weight)
