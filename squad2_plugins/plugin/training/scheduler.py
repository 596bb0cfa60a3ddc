"""The learning-rate schedule."""

import torch
from allennlp.training.learning_rate_schedulers import LearningRateScheduler


@LearningRateScheduler.register("trapezoid")
class WarmupStableDecayScheduler(LearningRateScheduler):
    """Linear warmup, a constant learning rate, then linear decay to 0 over the last `decay_share` of the steps.

    Registered as `trapezoid`. `warmup_steps` is capped at a tenth of the run.
    """

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        num_epochs: int,
        num_steps_per_epoch: int,
        warmup_steps: int = 200,
        decay_share: float = 0.7,
    ) -> None:
        super().__init__(optimizer)
        self._total_steps = num_epochs * num_steps_per_epoch
        self._warmup_steps = max(min(warmup_steps, self._total_steps / 10), 1)
        self._decay_steps = max(decay_share * self._total_steps, 1)

    def step(self, metric: float | None = None) -> None:
        """Do nothing: the learning rate changes per batch, not per epoch."""

    def step_batch(self, batch_num_total: int) -> None:
        remaining_steps = self._total_steps + 1 - batch_num_total
        factor = min(batch_num_total / self._warmup_steps, 1.0, remaining_steps / self._decay_steps)
        for group, base_lr in zip(self.optimizer.param_groups, self.base_values, strict=True):
            group["lr"] = base_lr * max(factor, 0.0)
