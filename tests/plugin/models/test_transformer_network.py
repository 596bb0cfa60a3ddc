import json
import shutil

import _jsonnet
import pytest
from allennlp.common import Params

import squad2_plugins.plugin.models.transformer_network  # noqa: F401
from squad2_plugins import InputError, Reader
from squad2_plugins.export.archive import export_archive
from tests.cases import CONFIGS, DEPOT, ROUTE
from tests.tiny_transformers import build_checkpoint


def load_config(data_directory, pretrained_file, num_epochs):
    config = json.loads(_jsonnet.evaluate_file(str(CONFIGS / "transformer.jsonnet")))
    config["train_data_path"] = config["validation_data_path"] = str(data_directory / "train.json")
    config["model"]["network"].update(pretrained_file=str(pretrained_file), dropout=0.0)
    config["trainer"].update(num_epochs=num_epochs, cuda_device=-1)
    config["trainer"]["optimizer"]["lr"] = 0.01
    return Params(config)


@pytest.mark.parametrize("model_type, has_span_head", [("bert", False), ("roberta", True)])
def test_archive_trains_predicts_and_exports_without_its_checkpoint(
    model_type, has_span_head, tiny_data, train, allennlp, tmp_path
):
    checkpoint = shutil.copytree(build_checkpoint(model_type, has_span_head), tmp_path / "checkpoint")
    train(load_config(tiny_data, checkpoint, num_epochs=3), tmp_path / "run")
    first, last = (json.loads((tmp_path / f"run/metrics_epoch_{epoch}.json").read_text()) for epoch in (0, 2))
    assert last["training_loss"] < 0.9 * first["training_loss"]
    archive = shutil.move(tmp_path / "run/model.tar.gz", tmp_path)
    shutil.rmtree(checkpoint)
    shutil.rmtree(tmp_path / "run")

    (tmp_path / "input.jsonl").write_text(json.dumps({"question": ROUTE, "context": DEPOT}))
    allennlp("predict", archive, tmp_path / "input.jsonl", "--output-file", tmp_path / "output.jsonl", "--silent")
    expected = json.loads((tmp_path / "output.jsonl").read_text())
    export_archive(archive, tmp_path / "export")
    actual = Reader.load(tmp_path / "export").ask(ROUTE, DEPOT)
    assert actual.candidates[0].answer == expected["candidates"][0]["answer"]
    assert actual.no_answer_probability == pytest.approx(expected["no_answer_probability"], abs=1e-3)


def test_config_downloads_nothing_until_a_model_is_named(tiny_data, train, tmp_path):
    default = json.loads(_jsonnet.evaluate_file(str(CONFIGS / "transformer.jsonnet")))["model"]["network"]
    with pytest.raises(InputError, match="pretrained_file must name a Hugging Face model"):
        train(load_config(tiny_data, default["pretrained_file"], num_epochs=1), tmp_path)
