"""Crash safety for `best.th`, which AllenNLP's trainer writes in place and after the epoch's checkpoint."""

import json
import logging
import zipfile
from pathlib import Path
from typing import Any

import torch.distributed as dist
from allennlp.common.util import is_distributed
from allennlp.training import GradientDescentTrainer

from squad2_plugins.core.file_io import atomic_write, remove_temporary_files
from squad2_plugins.core.paths import PathLike
from squad2_plugins.plugin.training.moving_average import use_averaged_weights

logger = logging.getLogger(__name__)

BEST_WEIGHTS_FILENAME = "best.th"


def is_complete_torch_file(path: PathLike) -> bool:
    """`torch.save` writes a zip file, whose index comes last, so a truncated file has none."""
    return zipfile.is_zipfile(path)


def broadcast_from_primary[T](value: T) -> T:
    """Return the `value` of global rank 0."""
    values = [value]
    if is_distributed():
        dist.broadcast_object_list(values)
    return values[0]


def read_last_epoch_metrics(trainer: GradientDescentTrainer) -> dict[str, Any]:
    """Return the metrics of the last epoch that completed before the restored checkpoint."""
    path = Path(trainer._serialization_dir, f"metrics_epoch_{trainer._start_after_epochs_completed - 1}.json")
    return json.loads(path.read_bytes()) if path.is_file() else {}


def make_best_weights_atomic(trainer: GradientDescentTrainer) -> None:
    save_in_place = trainer._save_model_state

    def save_atomically(path: str) -> None:
        remove_temporary_files(Path(path))
        with atomic_write(path) as temporary_path:
            save_in_place(str(temporary_path))

    trainer._save_model_state = save_atomically


def restore_best_weights(trainer: GradientDescentTrainer) -> None:
    """Make `best.th` consistent with the checkpoint that `--recover` restored."""
    last_epoch = trainer._start_after_epochs_completed - 1
    if last_epoch < 0:
        return
    path = Path(trainer._serialization_dir, BEST_WEIGHTS_FILENAME)
    # The checkpoint's value is unset after the first epoch, and stale if the directory has moved.
    trainer._best_model_filename = str(path)
    is_complete = is_complete_torch_file(path)
    # A kill after this checkpoint can leave `best.th` missing, truncated, or from an earlier epoch.
    is_checkpoint_best = (
        trainer._start_after_batches_in_epoch_completed == 0
        and read_last_epoch_metrics(trainer).get("best_epoch") == last_epoch
    )
    is_checkpoint_best, is_lost = broadcast_from_primary((is_checkpoint_best, not (is_checkpoint_best or is_complete)))
    if is_lost:
        logger.warning("%s is missing or incomplete; selecting the best epoch again from this checkpoint on", path)
        tracker = trainer._metric_tracker
        tracker._best_so_far, tracker.best_epoch, tracker.best_epoch_metrics = None, None, {}
    if trainer._primary and (is_checkpoint_best or not is_complete):
        with use_averaged_weights(trainer):
            trainer._save_model_state(str(path))
