"""Fine-tuning of a trained model on the user's questions."""

import json
from pathlib import Path
from typing import Any

from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.splitting import HoldoutSplit
from squad2_plugins.plugin.models.architecture import (
    build_model,
    load_trained_model,
    read_architecture,
    save_architecture,
)
from squad2_plugins.plugin.models.ensemble import EnsembleModel
from squad2_plugins.plugin.models.reader_model import ReaderModel
from squad2_plugins.plugin.process import suppress_input_error_traceback

_DROPOUT_KEYS = ("dropout", "embedding_dropout")


@Model.register("squad2_continued", constructor="from_parent")
class FineTunedModel(ReaderModel):
    """A copy of the archive `pretrained_file`, where `compact` is the shipped model.

    Registered as `squad2_continued`. The parent's architecture and vectors are saved beside the weights, so the new
    archive does not depend on the parent. `dropout` replaces every dropout rate in the parent's config.
    """

    @classmethod
    @suppress_input_error_traceback()
    def from_parent(
        cls,
        vocab: Vocabulary,
        serialization_dir: str,
        pretrained_file: str | None = None,
        dropout: float | None = None,
        max_answer_length: int | None = None,
        no_answer_threshold: float | None = None,
    ) -> ReaderModel:
        directory = Path(serialization_dir)
        parent = None
        if pretrained_file is not None:  # AllenNLP removes this key when it loads the fine-tuned archive.
            reader_config = json.loads((directory / "config.json").read_bytes())["dataset_reader"]
            parent = load_trained_model(pretrained_file, reader_config)
            if isinstance(parent, EnsembleModel):
                raise InputError(f"{pretrained_file} is an ensemble; fine-tune its members, and combine them again")
            save_architecture(parent, directory)
            vocab.extend_from_vocab(parent.vocab)
        architecture = read_architecture(directory)
        if dropout is not None:
            architecture = _replace_dropout(architecture, dropout)
        architecture.update(max_answer_length=max_answer_length, no_answer_threshold=no_answer_threshold)
        model = build_model(architecture, vocab, directory)
        if parent is not None:
            model.load_state_dict(parent.state_dict())
            model.stored_answer_length.fill_(parent.inference_config.max_answer_length)
        return model


def _replace_dropout(config: Any, dropout: float) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: dropout if key in _DROPOUT_KEYS else _replace_dropout(value, dropout) for key, value in config.items()}


@TrainModel.register("hold_out", constructor="from_partial_objects")
class HoldoutTrainModel(TrainModel):
    """Validates on a fifth of the training file's contexts if `validation_data_path` is empty.

    Registered as `hold_out`.
    """

    @classmethod
    @suppress_input_error_traceback()
    def from_params(cls, params: Params, **extras: Any) -> TrainModel:
        if not (path := params.get("train_data_path", None)):
            raise InputError("""train_data_path is required: -o '{"train_data_path": "questions.csv"}'""")
        if not params.get("validation_data_path", None):
            params["train_data_path"] = HoldoutSplit(path, held_out=False)
            params["validation_data_path"] = HoldoutSplit(path, held_out=True)
        return super().from_params(params, **extras)
