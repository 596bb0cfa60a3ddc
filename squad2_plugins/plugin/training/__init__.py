"""Components for `allennlp train` and `allennlp evaluate`."""

from squad2_plugins.plugin.training import (
    archiving,
    callbacks,
    checkpointer,
    ensemble_builder,
    evaluator,
    moving_average,
    optimizer,
    progress,
    scheduler,
)

__all__ = [
    "archiving",
    "callbacks",
    "checkpointer",
    "ensemble_builder",
    "evaluator",
    "moving_average",
    "optimizer",
    "progress",
    "scheduler",
]
