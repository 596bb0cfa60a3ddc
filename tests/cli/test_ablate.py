import json
import os

import pytest

from squad2_plugins.ablation.runs import BaseRun, Run, get_evaluation_path
from squad2_plugins.core.errors import InputError
from tests.cases import ROOT


def read_json(path):
    return json.loads(path.read_bytes())


@pytest.fixture
def in_process_runs(allennlp, monkeypatch):
    """Run AllenNLP's commands in this process, which saves each one's imports. Requires `--jobs 1`."""

    def run_allennlp(run, environment, *arguments):
        allennlp(*arguments)
        return True

    monkeypatch.setattr(BaseRun, "_run_allennlp", run_allennlp)
    monkeypatch.setattr("squad2_plugins.cli.ablate.count_gpus", lambda: 0)


def test_failed_run_stops_no_other_and_command_resumes(squad2, tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    baseline_path, variant_path = tmp_path / "bidaf.json", tmp_path / "mine.json"
    output_directory = tmp_path / "out[1,2]"
    tiny_config("bidaf").to_file(baseline_path)
    tiny_config("bidaf", model={"fusion": {"type": "unregistered"}}).to_file(variant_path)
    command = ["ablate", baseline_path, variant_path, "-o", output_directory, "--questions", 12]

    status, table, error_output = squad2(*command)
    assert status == 1 and "mine-1: FAILED" in error_output and "61.59" in table
    archive_path = output_directory / "runs/bidaf-1/train/model.tar.gz"
    archive_mtime = archive_path.stat().st_mtime_ns

    with (output_directory / "runs/bidaf-1/train/hardware.txt").open("a") as file:
        file.write("a second machine\n" * 2)
    tiny_config("bidaf_pointer").to_file(variant_path)
    status, _, error_output = squad2(*command)
    assert status == 0 and "1 of 2 runs to do" in error_output
    assert archive_path.stat().st_mtime_ns == archive_mtime
    results = read_json(output_directory / "results.json")
    assert list(results) == ["bidaf", "mine"] and results["mine"]["total"] == 24
    assert "processes: 1" in results["mine"]["hardware"]
    assert results["bidaf"]["hardware"].split(" | ")[1:] == ["a second machine"]
    assert read_json(output_directory / "runs/mine-1/train/curve.jsonl")["questions"] == 12
    assert all((output_directory / name).stat().st_size for name in ("results.md", "curves.png", "report.html"))

    status, _, error_output = squad2(*command[:-1], 24)
    assert status == 2 and "another budget" in error_output

    tiny_config("bidaf", dropout=0.3).to_file(baseline_path)
    status, table, error_output = squad2(*command)
    assert status == 2 and not table and f"another version of {baseline_path}" in error_output


def test_seeds_are_scored_as_ensemble(squad2, tiny_config, in_process_runs, tmp_path):
    tiny_config("bidaf").to_file(config_path := tmp_path / "bidaf.json")
    output_directory = tmp_path / "out"
    ensemble_directory = output_directory / "runs/bidaf-ensemble"
    command = ["ablate", config_path, "-o", output_directory, "--questions", 12, "--jobs", 1, "--seeds", 1, 2]

    status, table, error_output = squad2(*command)
    assert status == 0 and "bidaf-ensemble: done" in error_output and "ensemble F1" in table
    metrics, results = read_json(ensemble_directory / "metrics.json"), read_json(output_directory / "results.json")
    assert results["bidaf"]["ensemble_f1"] == metrics["f1"] and metrics["total"] == 24
    assert metrics["loss"] != results["bidaf"]["loss"]

    assert "bidaf-ensemble" not in squad2(*command)[2]
    assert "bidaf-ensemble: done" in squad2(*command, 3)[2]
    assert len(read_json(ensemble_directory / "config.json")["archives"]) == 3


def test_foreign_output_directory_requires_force(squad2, tiny_config, in_process_runs, tmp_path):
    tiny_config("bidaf").to_file(config_path := tmp_path / "bidaf.json")
    (results_path := tmp_path / "results.md").write_text("My notes")
    command = ["ablate", config_path, "-o", tmp_path, "--questions", 12, "--jobs", 1]

    status, _, error_output = squad2(*command)
    assert status == 2 and "--force" in error_output
    assert sorted(os.listdir(tmp_path)) == ["bidaf.json", "results.md"] and results_path.read_text() == "My notes"
    assert squad2(*command, "--force")[0] == 0
    assert "61.59" in results_path.read_text() and config_path.exists()


@pytest.mark.parametrize("weights_marker", ["trained", "train/training_state_e0_b500.th"])
def test_settings_may_change_only_before_weights_exist_or_with_force(tmp_path, monkeypatch, weights_marker):
    config_path, base_path = tmp_path / "mine.jsonnet", tmp_path / "base.libsonnet"
    monkeypatch.setenv("RATE", "0.1")
    monkeypatch.setenv("NOT_UTF8", "caf\udce9")
    config_path.write_text("{ unclosed")
    Run(config_path, 1, {"mistyped": 1}, tmp_path).record_settings()

    run = Run(config_path, 1, {}, tmp_path)
    config_path.write_text("(import 'base.libsonnet') + { rate: std.extVar('RATE') }")
    base_path.write_text("{ hidden: 8 }")
    run.record_settings()
    (run.directory / "train").mkdir()
    (run.directory / weights_marker).touch()

    base_path.write_text("{ hidden: 2 * 4 }  // Evaluates to the same JSON.")
    run.record_settings()
    base_path.write_text("{ hidden: 16 }")
    with pytest.raises(InputError, match="another version"):
        run.record_settings()
    assert run.read_json("config.json") == {"hidden": 8, "rate": "0.1"}

    run.record_settings(force=True)
    assert run.read_json("config.json")["hidden"] == 16 and not (run.directory / weights_marker).exists()


def test_evaluation_uses_validation_source_with_highest_weight():
    sources = {"forum": "forum.jsonl", "squad": {"path": "squad2:dev", "weight": 2}}
    assert get_evaluation_path({"validation_data_path": sources}) == "squad2:dev"
    assert get_evaluation_path({"validation_data_path": "dev.json"}) == "dev.json"
