"""The trainer's callbacks and the recipes."""

import json
import warnings

import pytest
import torch
from allennlp.models import load_archive
from allennlp.training import TrainerCallback
from torch.testing import assert_close

from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.plugin.models.reader_model import ReaderModel


class SimulatedCrash(Exception):
    pass


@TrainerCallback.register("crash", exist_ok=True)
class CrashCallback(TrainerCallback):
    crash_step = None

    def on_batch(self, trainer, batch_inputs, batch_outputs, batch_metrics, epoch, batch_number, is_training, **kwargs):
        if is_training and (epoch, batch_number) == CrashCallback.crash_step:
            raise SimulatedCrash


@pytest.fixture(scope="module")
def checkpointed_config(tiny_config, cuda_device):
    params = tiny_config(
        "compact",
        data_loader={"batch_size": 4, "abridgement": {"share": 0.75, "length": 20}},
        trainer={"num_epochs": 2, "validation_metric": "-loss", "checkpointer": {"save_every_num_batches": 2}},
    )
    params.params["trainer"]["cuda_device"] = cuda_device
    params.params["trainer"]["callbacks"].append({"type": "crash"})
    return params


@pytest.fixture(scope="module")
def uninterrupted_run(checkpointed_config, train, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("uninterrupted")
    train(checkpointed_config, run_directory)
    return run_directory


@pytest.mark.parametrize("crash_step, truncate_checkpoint", [((0, 5), False), ((1, 4), True)])
def test_mid_epoch_recovery_matches_uninterrupted_run(
    crash_step, truncate_checkpoint, checkpointed_config, uninterrupted_run, train, tmp_path, monkeypatch
):
    monkeypatch.setattr(CrashCallback, "crash_step", crash_step)
    with pytest.raises(SimulatedCrash):
        train(checkpointed_config, tmp_path)
    monkeypatch.setattr(CrashCallback, "crash_step", None)
    if truncate_checkpoint:
        latest_path = max(tmp_path.glob("training_state_*"), key=lambda path: path.stat().st_mtime_ns)
        latest_path.write_bytes(latest_path.read_bytes()[:1000])
    train(checkpointed_config, tmp_path, recover=True)
    assert json.loads((tmp_path / "metrics.json").read_bytes())["best_epoch"] == 1
    assert_close(torch.load(tmp_path / "best.th"), torch.load(uninterrupted_run / "best.th"))


def test_run_writes_curves_and_progress_log(uninterrupted_run):
    assert any((uninterrupted_run / "log/train").iterdir())
    assert "questions per second" in (uninterrupted_run / "out.log").read_text()
    assert len((uninterrupted_run / "curve.jsonl").read_text().splitlines()) == 2


def test_training_emits_no_autocast_warning(tiny_config, train, tmp_path):
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        train(tiny_config("bidaf"), tmp_path)
    assert not [warning for warning in caught_warnings if "torch.cuda.amp" in str(warning.message)]


def test_abridged_passages_precede_whole_passages(tiny_config, train, tmp_path, monkeypatch):
    batch_lengths, forward = [], ReaderModel.forward

    def record_length(model, questions):
        if model.training:
            batch_lengths.append(max(len(features.window) for features in questions.features))
        return forward(model, questions)

    monkeypatch.setattr(ReaderModel, "forward", record_length)
    data_loader = {"batch_size": 4, "abridgement": {"share": 0.5, "length": 1}, "augmentation": None}
    train(tiny_config("bidaf", data_loader=data_loader, trainer={"num_epochs": 2}), tmp_path)
    assert len(batch_lengths) == 12 and max(batch_lengths[:5]) < min(batch_lengths[6:])


def test_only_calibrated_config_stores_fitted_calibration(get_archive):
    assert load_archive(get_archive("drc_char")).model.inference_config.calibration == NoAnswerCalibration()
    assert load_archive(get_archive("compact")).model.inference_config.calibration != NoAnswerCalibration()


@pytest.mark.parametrize("recipe", ["default_recipe", "adadelta"])
def test_recipe_reduces_loss_in_every_epoch(recipe, tiny_config, tiny_data, train, tmp_path):
    """The run validates on its training data, where the loss of an untrained model is the same in every epoch."""
    overrides = {"data_loader": {"batch_size": 4}, "trainer": {"num_epochs": 3}}
    train(tiny_config("bidaf", [recipe], validation_data_path=tiny_data / "train.json", **overrides), tmp_path)
    losses = [json.loads(path.read_bytes())["validation_loss"] for path in sorted(tmp_path.glob("metrics_epoch_*"))]
    assert len(losses) == 3 and losses[0] - 1e-3 > losses[1] > losses[2] + 1e-3


@pytest.mark.parametrize("name", ["bidaf", "compact"])
def test_later_recipe_replaces_earlier_recipe(name, tiny_config):
    config = tiny_config(name, ["adadelta"]).as_dict(quiet=True)
    assert config["trainer"]["optimizer"] == {"type": "adadelta", "lr": 0.5}
    assert config["trainer"]["learning_rate_scheduler"] is None
    assert config["model"]["initializer"] == {}
    assert config["data_loader"]["abridgement"] == config["data_loader"]["augmentation"] == {}


@pytest.mark.parametrize("name, mixins", [("compact", []), ("finetune", []), ("bidaf", ["adadelta"])])
def test_disabled_recipe_setting_can_be_enabled(tiny_config, name, mixins):
    data_loader = {"abridgement": {"share": 0.5}, "augmentation": {"other_article": 0.2}}
    params = tiny_config(name, mixins, hidden=None if name == "finetune" else 8, data_loader=data_loader)
    assert params["data_loader"]["abridgement"]["share"] == 0.5
    assert params["data_loader"]["augmentation"]["other_article"] == 0.2
