"""The `allennlp train` job that combines archives into an ensemble."""

from pathlib import Path
from typing import Any

import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Lazy, Params
from allennlp.common.tqdm import Tqdm
from allennlp.data import DataLoader, DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.training import Trainer

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import compute_metrics
from squad2_plugins.plugin.models.architecture import load_trained_model
from squad2_plugins.plugin.models.ensemble import EnsembleNetwork
from squad2_plugins.plugin.process import configure_process, suppress_input_error_traceback
from squad2_plugins.plugin.training.calibration import calibrate_model, make_mismatched_examples
from squad2_plugins.plugin.training.recovery import BEST_WEIGHTS_FILENAME


@TrainModel.register("squad2_ensemble")
class EnsembleBuilder(TrainModel):
    """Copies `archives` into one model and, given `validation_data_path`, calibrates it. No weight is trained.

    Registered as `squad2_ensemble`.
    """

    @suppress_input_error_traceback()
    def __init__(
        self,
        serialization_dir: str,
        archives: list[str],
        model: Lazy[Model],
        dataset_reader: dict[str, Any],
        validation_data_loader: Lazy[DataLoader],
        validation_data_path: Any = None,
        cuda_device: int | None = None,
    ) -> None:
        if len(archives) < 2:
            raise InputError(
                f"archives must list at least 2 models, got {len(archives)}: "
                """-o '{"archives": ["runs/a/model.tar.gz", "runs/b/model.tar.gz"]}'"""
            )
        members = [load_trained_model(source, dataset_reader) for source in archives]
        trained_network = EnsembleNetwork(members)
        trained_network.save_files(Path(serialization_dir))
        vocab = Vocabulary.empty()
        vocab.save_to_files(Path(serialization_dir, "vocabulary"))
        ensemble = model.construct(vocab=vocab, serialization_dir=serialization_dir)
        ensemble.network.load_state_dict(trained_network.state_dict())
        ensemble.stored_answer_length.fill_(max(member.inference_config.max_answer_length for member in members))
        # `allennlp train` queries a trainer when it is interrupted. The base class also selects the device.
        trainer = Trainer(serialization_dir, cuda_device)
        super().__init__(serialization_dir, ensemble.to(trainer.cuda_device).eval(), trainer)
        self._data_loader = None
        if validation_data_path:
            reader = DatasetReader.from_params(Params(dataset_reader).duplicate())
            self._data_loader = validation_data_loader.construct(reader=reader, data_path=validation_data_path)

    def run(self) -> dict[str, Any]:
        configure_process()
        if self._data_loader is not None:
            with torch.no_grad():
                for batch in Tqdm.tqdm(self._data_loader, desc="calibrating"):
                    self.model(**batch)
            self.model.get_metrics(reset=True)
            calibrate_model(self.model, make_mismatched_examples(self._data_loader))
        torch.save(self.model.state_dict(), Path(self.serialization_dir, BEST_WEIGHTS_FILENAME))
        metrics = compute_metrics(self.model.latest_samples, self.model.inference_config.calibration)
        return {f"validation_{name}": value for name, value in metrics.items()}
