"""`allennlp train --recover` after a kill or an interrupt, in directories whose names contain glob characters."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from allennlp.common import util
from allennlp.models import load_archive
from allennlp.training import GradientDescentTrainer
from allennlp.training.metric_tracker import MetricTracker
from torch.testing import assert_close

from squad2_plugins.core.errors import InputError
from squad2_plugins.plugin.training.progress import Progress

SCORE_BY_EPOCH = [1.0, 2.0, 0.0]
BEST_EPOCH = 1

# (event, file name, zero-based occurrence)
KILL_POINTS = [
    ("during", "model_state_e1_b0.th", 0),
    ("during", "best.th", 0),
    ("during", "metrics_epoch_1.json", 0),
    ("during", "model_state_e2_b0.th", 0),
    ("after", "model_state_e2_b0.th", 0),
    ("during", "training_state_e2_b0.th", 0),
    ("after", "training_state_e2_b0.th", 0),
    ("during", "best.th", 1),
    ("after", "best.th", 1),
    ("deleted", "model_state_e1_b0.th", 0),
    ("during", "metrics.json", 0),
    ("during", "model.tar.gz", 0),
]


def read_json(path):
    return json.loads(path.read_bytes())


def read_archived_weights(run_directory):
    return load_archive(run_directory / "model.tar.gz").model.state_dict()


@pytest.fixture(scope="module")
def three_epoch_config(tiny_config):
    """A config whose second epoch is the best."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MetricTracker, "combined_score", lambda tracker, _: SCORE_BY_EPOCH[tracker._epoch_number])
        yield tiny_config("bidaf", trainer={"num_epochs": 3}, data_loader={"batch_size": 32, "abridgement": None})


@pytest.fixture(scope="module")
def recorded_run(three_epoch_config, train, tmp_path_factory):
    """An uninterrupted run's directory, and by kill point a copy of it as SIGKILL would have left it."""
    root = tmp_path_factory.mktemp("recorded") / "parent[a-z]"
    run_directory, snapshots, events = root / "run[1]", {}, []

    def take_snapshot(event, path):
        path = Path(path).resolve()
        # `atomic_write` adds a prefix to the name of its temporary file.
        name = next((name for _, name, _ in KILL_POINTS if path.name.endswith(name)), None)
        kill_point = (event, name, events.count((event, name)))
        events.append((event, name))
        if kill_point in KILL_POINTS:
            snapshot = snapshots[kill_point] = shutil.copytree(run_directory, root / f"killed[{len(events)}]")
            if event == "during":
                (snapshot / path.name).write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    with pytest.MonkeyPatch.context() as patch:

        def record_calls(owner, attribute, event, get_path):
            function = getattr(owner, attribute)

            def call_and_record(*arguments, **options):
                result = function(*arguments, **options)
                take_snapshot(event, get_path(*arguments))
                return result

            patch.setattr(owner, attribute, call_and_record)

        record_calls(torch, "save", "during", lambda _, path: path)
        record_calls(util, "dump_metrics", "during", lambda path, _: path)
        record_calls(tarfile.TarFile, "close", "during", lambda archive: archive.name)
        record_calls(torch, "save", "after", lambda _, path: path)
        record_calls(Path, "unlink", "deleted", lambda path: path)
        train(three_epoch_config, run_directory)
    return run_directory, snapshots


@pytest.fixture
def assert_recovery(recorded_run, three_epoch_config, train):
    """Recover a run, and assert that it ends like the uninterrupted one."""
    expected_directory = recorded_run[0]

    def assert_recovery(run_directory):
        expected_weights = torch.load(expected_directory / "best.th")
        assert_close(train(three_epoch_config, run_directory, recover=True).state_dict(), expected_weights)
        assert_close(read_archived_weights(run_directory), expected_weights)
        assert not list(run_directory.glob(".*"))
        metrics = read_json(run_directory / "metrics.json")
        assert (metrics["best_epoch"], metrics["epoch"]) == (BEST_EPOCH, 2)
        assert metrics["validation_loss"] == read_json(expected_directory / "metrics.json")["validation_loss"]

    return assert_recovery


@pytest.mark.parametrize("kill_point", KILL_POINTS, ids=lambda kill_point: "-".join(map(str, kill_point)))
def test_recover_after_kill_archives_best_weights(kill_point, recorded_run, assert_recovery, tmp_path):
    run_directory = shutil.copytree(recorded_run[1][kill_point], tmp_path / "[*?]")
    completed_epochs = {path: path.stat().st_mtime_ns for path in run_directory.glob("metrics_epoch_0.json")}
    assert_recovery(run_directory)
    if kill_point != KILL_POINTS[0]:  # The first kill point precedes every checkpoint.
        assert completed_epochs == {path: path.stat().st_mtime_ns for path in completed_epochs}


def test_recover_rebuilds_best_weights_truncated_by_in_place_write(recorded_run, assert_recovery, tmp_path):
    run_directory = shutil.copytree(recorded_run[1]["during", "best.th", 1], tmp_path / "run")
    (run_directory / "best.th").write_bytes(b"")
    assert_recovery(run_directory)


def test_recover_replaces_lost_best_weights_and_warns(recorded_run, three_epoch_config, train, tmp_path):
    run_directory = shutil.copytree(recorded_run[0], tmp_path / "run")
    (run_directory / "best.th").write_bytes(b"")
    model = train(three_epoch_config, run_directory, recover=True)
    assert_close(read_archived_weights(run_directory), model.state_dict())
    assert "best.th is missing or incomplete" in (run_directory / "out.log").read_text()
    assert not any(value for key, value in read_json(run_directory / "metrics.json").items() if key.startswith("best_"))


def test_checkpoints_are_pruned_in_directory_with_glob_characters(recorded_run):
    assert sorted(path.name for path in recorded_run[0].glob("*_state_*")) == [
        f"{kind}_state_e{epoch}_b0.th" for kind in ("model", "training") for epoch in (2, 3)
    ]


def test_interrupt_while_saving_archives_previous_best_weights(
    three_epoch_config, recorded_run, assert_recovery, train, tmp_path, monkeypatch
):
    save_model_state, run_directory = GradientDescentTrainer._save_model_state, tmp_path / "run[1]"

    def interrupt_second_save(trainer, path):
        save_model_state(trainer, path)
        if trainer._epochs_completed == 2:
            Path(path).write_bytes(b"")
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(GradientDescentTrainer, "_save_model_state", interrupt_second_save)
        train(three_epoch_config, run_directory)
    first_best_weights = torch.load(recorded_run[1]["during", "metrics_epoch_1.json", 0] / "best.th")
    assert_close(read_archived_weights(run_directory), first_best_weights)
    assert_recovery(run_directory)


def test_interrupt_after_recovery_writes_archive(three_epoch_config, recorded_run, train, tmp_path, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    run_directory = shutil.copytree(recorded_run[1]["during", "best.th", 0], tmp_path / "run")
    monkeypatch.setattr(Progress, "on_batch", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(three_epoch_config, run_directory, recover=True)
    assert_close(read_archived_weights(run_directory), torch.load(run_directory / "best.th"))


def test_archive_that_does_not_load_fails_the_run(tiny_config, train, tmp_path):
    with pytest.raises(InputError, match=r"does not load.*vectors\.npz"):
        train(tiny_config("bidaf", include_in_archive=[]), tmp_path)
    assert not (tmp_path / "model.tar.gz").exists()
