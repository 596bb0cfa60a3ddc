"""Trainer callbacks."""

import logging
import os
import random
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from allennlp.common.util import is_distributed
from allennlp.training import GradientDescentTrainer, TrainerCallback

from squad2_plugins.core.features.preprocessing import NO_ANSWER
from squad2_plugins.core.process import get_cpu_count, reserve_huge_pages, trim_heap
from squad2_plugins.plugin.data.loader import PassageLoader
from squad2_plugins.plugin.process import configure_process, flush_denormals
from squad2_plugins.plugin.training import recovery
from squad2_plugins.plugin.training.calibration import calibrate_model, make_mismatched_examples
from squad2_plugins.plugin.training.moving_average import use_averaged_weights

logger = logging.getLogger(__name__)

_HEAP_TRIM_INTERVAL = 100
"""In training steps."""


@TrainerCallback.register("squad2_job")
class JobSetup(TrainerCallback):
    """Configures the process, passes `num_epochs` to the data loader, and makes `--recover` exact.

    Registered as `squad2_job`. Each step is seeded by its epoch and batch number, and `best.th` is written atomically
    and repaired from the checkpoint.
    """

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary)
        configure_process(training=True)
        reserve_huge_pages()
        trainer._train_epoch = flush_denormals()(trainer._train_epoch)  # Covers the backward pass and the optimizer.
        if is_distributed() and "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(max(get_cpu_count() // int(os.environ["ALLENNLP_PROCS_PER_NODE"]), 1))
        if isinstance(trainer.data_loader, PassageLoader):
            trainer.data_loader.set_num_epochs(trainer._num_epochs)
        recovery.make_best_weights_atomic(trainer)
        recovery.restore_best_weights(trainer)
        self._seed_and_rank = (torch.initial_seed(), dist.get_rank() if is_distributed() else 0)
        self._set_seed(trainer._start_after_epochs_completed, trainer._start_after_batches_in_epoch_completed)

    def on_batch(
        self,
        trainer: GradientDescentTrainer,
        batch_inputs: Any,
        batch_outputs: Any,
        batch_metrics: Any,
        epoch: int,
        batch_number: int,
        is_training: bool,
        **kwargs: Any,
    ) -> None:
        if is_training:
            self._set_seed(epoch, batch_number)
            if batch_number % _HEAP_TRIM_INTERVAL == 0:
                trim_heap()
                reserve_huge_pages()

    def on_epoch(self, trainer: GradientDescentTrainer, metrics: dict[str, Any], epoch: int, **kwargs: Any) -> None:
        self._set_seed(epoch + 1, 0)

    def on_end(self, trainer: GradientDescentTrainer, metrics: dict[str, Any] | None = None, **kwargs: Any) -> None:
        # A run that is recovered after its last epoch would otherwise write only the `best_` keys to metrics.json.
        if metrics is not None and "epoch" not in metrics:
            last_metrics = recovery.read_last_epoch_metrics(trainer)
            metrics |= {key: value for key, value in last_metrics.items() if not key.startswith("best_")}

    def _set_seed(self, epoch: int, batch_number: int) -> None:
        seed = random.Random(repr((self._seed_and_rank, epoch, batch_number))).getrandbits(32)
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)


@TrainerCallback.register("calibrate")
class Calibrate(TrainerCallback):
    """Fits the threshold and the confidence after each validation, before that epoch's weights are saved.

    Registered as `calibrate`. A validation file with few unanswerable questions is extended with mismatched pairs.
    """

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary)
        data_loader = trainer._validation_data_loader
        self._mismatched_examples = {} if data_loader is None else make_mismatched_examples(data_loader, is_primary)

    def on_epoch(self, trainer: GradientDescentTrainer, metrics: dict[str, Any], epoch: int, **kwargs: Any) -> None:
        if trainer.model.latest_samples:
            with use_averaged_weights(trainer):
                calibrate_model(trainer.model, self._mismatched_examples)


@TrainerCallback.register("fit_answer_length")
class FitAnswerLength(TrainerCallback):
    """Raises `max_answer_length` until it covers the fraction `share` of the training answers.

    Registered as `fit_answer_length`.
    """

    def __init__(self, serialization_dir: str, share: float = 0.99) -> None:
        super().__init__(serialization_dir)
        self._quantile = share

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **kwargs: Any) -> None:
        labels = [features.label for features in trainer.data_loader.features if features.label != NO_ANSWER]
        if lengths := [end - start + 1 for start, end in labels]:
            trainer.model.stored_answer_length.clamp_(min=int(np.quantile(lengths, self._quantile, method="higher")))
            logger.info("max_answer_length is %d tokens", trainer.model.inference_config.max_answer_length)
