"""Weight averaging."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from allennlp.training import GradientDescentTrainer
from allennlp.training.moving_average import ExponentialMovingAverage, MovingAverage
from torch import Tensor


@MovingAverage.register("recoverable")
class RecoverableMovingAverage(ExponentialMovingAverage):
    """An exponential moving average that keeps tracking the model's parameters after `--recover`.

    Registered as `recoverable`. AllenNLP's `load_state_dict` replaces the parameters with detached copies.
    """

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], decay: float = 0.999) -> None:
        super().__init__(parameters, decay)

    def state_dict(self) -> dict[str, Any]:
        return {"shadows": list(self._shadows.values())}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for shadow, saved_shadow in zip(self._shadows.values(), state_dict["shadows"], strict=True):
            shadow.copy_(saved_shadow)


@contextmanager
def use_averaged_weights(trainer: GradientDescentTrainer) -> Iterator[None]:
    """Temporarily give the model the weights that are validated and saved: the moving average, if there is one."""
    if (moving_average := trainer._moving_average) is None:
        yield
        return
    moving_average.assign_average_value()
    try:
        yield
    finally:
        moving_average.restore()
