"""Storing another archive's architecture in a serialization directory, so that the new archive is self-contained."""

import json
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.params import remove_keys_from_params
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.paths import DEFAULT_MODEL_NAME, resolve_model_path
from squad2_plugins.plugin.models.reader_model import ReaderModel

_ARCHITECTURE_FILENAME = "architecture.json"


def _check_dataset_reader(source: str, expected_config: dict[str, Any], actual_config: dict[str, Any]) -> None:
    if (expected := expected_config.get("tokenizer")) != (actual := actual_config.get("tokenizer")):
        raise InputError(
            f"{source} requires dataset_reader.tokenizer to be {json.dumps(expected)}, got {json.dumps(actual)}"
        )
    for name, indexer in (expected_config.get("token_indexers") or {}).items():
        if indexer != (actual_config.get("token_indexers") or {}).get(name):
            raise InputError(f"{source} requires dataset_reader.token_indexers.{name} to be {json.dumps(indexer)}")


def load_trained_model(source: str, reader_config: dict[str, Any]) -> ReaderModel:
    """Load the archive `source`, where `compact` is the shipped model, and set the model's `architecture`.

    `reader_config` is the dataset reader that will feed the model. It must produce the tokens that it was trained on.
    """
    path = resolve_model_path(source, "config.json")
    if not (path.is_file() or (path / "config.json").is_file()):
        raise InputError(f"{source} is not an archive; expected a model.tar.gz, or `{DEFAULT_MODEL_NAME}`")
    archive = load_archive(str(path))
    if not isinstance(model := archive.model, ReaderModel):
        raise InputError(f"{source} contains a {type(model).__name__}; expected a model trained with this plugin")
    _check_dataset_reader(source, archive.config["dataset_reader"].as_dict(quiet=True), reader_config)
    if model.architecture is None:
        params = archive.config["model"].duplicate()
        remove_keys_from_params(params)
        model.architecture = params.as_dict(quiet=True)
    return model


def save_architecture(model: ReaderModel, directory: Path) -> None:
    """Write everything that `build_model` needs, other than the vocabulary."""
    with atomic_write(directory / _ARCHITECTURE_FILENAME) as temporary_path:
        temporary_path.write_text(json.dumps(model.architecture), encoding="utf-8")
    model.network.save_files(directory)


def read_architecture(directory: Path) -> dict[str, Any]:
    return json.loads((directory / _ARCHITECTURE_FILENAME).read_bytes())


def build_model(architecture: dict[str, Any], vocab: Vocabulary, directory: Path) -> ReaderModel:
    """Construct an untrained model from `architecture` and the files that `save_architecture` wrote to `directory`."""
    model = Model.from_params(Params(architecture).duplicate(), vocab=vocab, serialization_dir=str(directory))
    model.architecture = architecture
    return model
