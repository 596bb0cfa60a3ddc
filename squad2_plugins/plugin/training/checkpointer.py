"""A checkpointer that tolerates incomplete files, and glob characters in the serialization directory."""

import logging
from pathlib import Path

from allennlp.training import Checkpointer
from allennlp.training.trainer import TrainerCheckpoint

from squad2_plugins.plugin.training.recovery import broadcast_from_primary, is_complete_torch_file

logger = logging.getLogger(__name__)


@Checkpointer.register("skip_damaged")
class SkipDamagedCheckpointer(Checkpointer):
    """Recovers from the latest complete checkpoint. Registered as `skip_damaged`."""

    def load_checkpoint(self) -> TrainerCheckpoint | None:
        # A kill can leave the nodes' directories at different steps, so every rank uses the first node's checkpoint.
        return broadcast_from_primary(self._load_complete_checkpoint() if self._is_primary else None)

    def _load_complete_checkpoint(self) -> TrainerCheckpoint | None:
        while (paths := self.find_latest_checkpoint()) and not all(map(is_complete_torch_file, paths)):
            logger.warning("Deleting the incomplete checkpoint %s and %s, and using the previous one", *paths)
            for path in paths:
                # AllenNLP never overwrites a checkpoint, so it would not replace this one.
                Path(path).unlink(missing_ok=True)
        return super().load_checkpoint()

    # The base class passes the directory to `glob` unescaped in both of the following methods.

    def _find_all_checkpoints(self) -> set[tuple[int, int]]:
        return {
            step for path in Path(self._serialization_dir).iterdir() if (step := self._parse_model_state_path(path))
        }

    def _remove_checkpoint(self, epochs_completed: int, batches_in_epoch_completed: int) -> None:
        for get_path in (self._model_state_path, self._training_state_path):
            Path(get_path(epochs_completed, batches_in_epoch_completed)).unlink(missing_ok=True)
