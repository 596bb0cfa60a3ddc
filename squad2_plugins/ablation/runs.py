"""The runs of an ablation: their directories, and the AllenNLP commands that train and evaluate them."""

import json
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from squad2_plugins.core.file_io import atomic_write, compute_checksum
from squad2_plugins.core.overwrite import check_overwrite
from squad2_plugins.core.paths import MEMBERS_DIRECTORY_NAME

RUNS_DIRECTORY_NAME = "runs"
_RESULT_FILENAMES = ("metrics.json", "predictions.jsonl")

Environment = dict[str, str]


def _evaluate_jsonnet(config_path: Path) -> Any:
    """Return the evaluated config, or `None` if it is invalid: its own run then reports the error."""
    import _jsonnet

    variables = {key: value.encode(errors="replace").decode() for key, value in os.environ.items()}
    try:
        return json.loads(_jsonnet.evaluate_file(str(config_path), ext_vars=variables))
    except RuntimeError:
        return None


def get_evaluation_path(config: dict[str, Any]) -> str:
    """Return the validation file or, of several sources, the file of the first with the highest weight."""
    data_path = config["validation_data_path"]
    if isinstance(data_path, str):
        return data_path
    sources = [source if isinstance(source, dict) else {"path": source} for source in data_path.values()]
    return max(sources, key=lambda source: source.get("weight", 1))["path"]


def check_output_directory(output_directory: Path, force: bool) -> None:
    """Refuse a directory that has files and is not the output of an earlier `squad2 ablate`."""

    def find_conflict(directory: Path) -> str | None:
        has_runs = any(directory.glob(f"{RUNS_DIRECTORY_NAME}/*/overrides.json"))
        # A kill before the first run is recorded leaves only directories and a hidden temporary file.
        has_files = any(path.is_file() and not path.match(".*.overrides.json") for path in directory.rglob("*"))
        return "is not empty and is not an output of `squad2 ablate`" if has_files and not has_runs else None

    check_overwrite(output_directory, find_conflict, force=force, is_directory=True)


class BaseRun(ABC):
    """A directory with AllenNLP's serialization directory `train/`, the commands' log, metrics and predictions."""

    @property
    @abstractmethod
    def directory(self) -> Path: ...

    @abstractmethod
    def execute(self, environment: Environment, use_gpu: bool) -> bool:
        """Run the remaining commands, and return whether they succeeded."""

    @property
    def archive_path(self) -> Path:
        return self.directory / "train/model.tar.gz"

    @property
    def is_finished(self) -> bool:
        return all((self.directory / filename).is_file() for filename in _RESULT_FILENAMES)

    def read_json(self, filename: str) -> Any:
        return json.loads((self.directory / filename).read_bytes())

    def _write_json(self, filename: str, content: Any) -> None:
        with atomic_write(self.directory / filename) as temporary_path:
            temporary_path.write_text(json.dumps(content), encoding="utf-8")

    def _run_allennlp(self, environment: Environment, *arguments: object) -> bool:
        options = ["--file-friendly-logging", "--include-package", "squad2_plugins"]
        command = [sys.executable, "-m", "allennlp", *map(str, arguments), *options]
        with (self.directory / "log.txt").open("ab") as log:
            return subprocess.run(command, stdout=log, stderr=log, env=os.environ | environment).returncode == 0

    def _evaluate(self, data_path: str, environment: Environment, use_gpu: bool) -> bool:
        # `allennlp evaluate` splits its output paths at commas, which the run's path may contain.
        with TemporaryDirectory() as temporary_directory:
            metrics_path, predictions_path = (Path(temporary_directory, filename) for filename in _RESULT_FILENAMES)
            options = ["--output-file", metrics_path, "--predictions-output-file", predictions_path]
            arguments = [self.archive_path, json.dumps(data_path), "--cuda-device", 0 if use_gpu else -1, *options]
            if not self._run_allennlp(environment, "evaluate", *arguments):
                return False
            for path in (metrics_path, predictions_path):
                with atomic_write(self.directory / path.name) as temporary_path:
                    shutil.copyfile(path, temporary_path)
        return True


@dataclass(frozen=True)
class Run(BaseRun):
    """One config, trained with one seed."""

    config_path: Path
    seed: int
    overrides: dict[str, Any]
    output_directory: Path

    @property
    def config_name(self) -> str:
        return self.config_path.stem

    @property
    def directory(self) -> Path:
        return self.output_directory / RUNS_DIRECTORY_NAME / f"{self.config_name}-{self.seed}"

    @property
    def is_trained(self) -> bool:
        """Whether the marker file exists. The archive is no evidence, because an interrupted run also writes one."""
        return (self.directory / "trained").exists()

    @property
    def has_checkpoint(self) -> bool:
        return any(self.directory.glob("train/training_state_*"))

    def _read_progress_lines(self, filename: str) -> list[str]:
        """Read a file of the `progress` callback, which a config may omit."""
        path = self.directory / "train" / filename
        return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []

    def read_hardware(self) -> list[str]:
        return self._read_progress_lines("hardware.txt")

    def read_curve(self) -> list[dict[str, float]]:
        """Return the loss curve. For a step that `--recover` repeated, the later point is kept."""
        points = map(json.loads, self._read_progress_lines("curve.jsonl"))
        return [point for _, point in sorted({point["questions"]: point for point in points}.items())]

    def record_settings(self, force: bool = False) -> None:
        """Record the overrides and the config. Weights from other settings are an error, or deleted if `force`."""
        settings = {"overrides.json": self.overrides, "config.json": _evaluate_jsonnet(self.config_path)}
        descriptions = {
            "overrides.json": f"was trained with another budget or other overrides than {self.overrides}",
            "config.json": f"was trained with another version of {self.config_path}, or of a file that it imports",
        }
        conflicts = [
            descriptions[filename]
            for filename, content in settings.items()
            if (self.directory / filename).is_file() and self.read_json(filename) != content
        ]
        if conflicts and (self.is_trained or self.has_checkpoint):
            check_overwrite(self.directory, lambda _: conflicts[0], force=force, is_directory=True)
            shutil.rmtree(self.directory)
        for filename, content in settings.items():
            self._write_json(filename, content)

    def execute(self, environment: Environment, use_gpu: bool) -> bool:
        if not self.is_trained:
            seeds = dict.fromkeys(("random_seed", "numpy_seed", "pytorch_seed"), self.seed)
            options = ["-s", self.directory / "train", "-o", json.dumps(seeds | self.overrides)]
            mode = "--recover" if self.has_checkpoint else "--force"
            if not self._run_allennlp(environment, "train", self.config_path, *options, mode):
                return False
            (self.directory / "trained").touch()
        return self._evaluate(get_evaluation_path(self.read_json("train/config.json")), environment, use_gpu)


@dataclass(frozen=True)
class EnsembleRun(BaseRun):
    """The ensemble of one config's finished seeds. It is calibrated only if they are."""

    members: list[Run]

    @property
    def config_name(self) -> str:
        return self.members[0].config_name

    @property
    def directory(self) -> Path:
        return self.members[0].directory.with_name(f"{self.config_name}-ensemble")

    @property
    def is_finished(self) -> bool:
        has_record = (self.directory / "members.json").is_file()
        return super().is_finished and has_record and self.read_json("members.json") == self._compute_checksums()

    def _compute_checksums(self) -> dict[str, str]:
        """Identify the members by their predictions, so that a finished run's archive may be deleted."""
        return {str(member.seed): compute_checksum(member.directory / "predictions.jsonl") for member in self.members}

    def execute(self, environment: Environment, use_gpu: bool) -> bool:
        member_config = self.members[0].read_json("train/config.json")
        data_path = get_evaluation_path(member_config)
        is_calibrated = {"type": "calibrate"} in (member_config["trainer"].get("callbacks") or ())
        config = {
            "type": "squad2_ensemble",
            "archives": [str(member.archive_path) for member in self.members],
            "model": {"type": "squad2_ensemble"},
            "include_in_archive": [MEMBERS_DIRECTORY_NAME],
            "validation_data_path": member_config["validation_data_path"] if is_calibrated else None,
            **{key: member_config.get(key) for key in ("dataset_reader", "validation_data_loader", "evaluation")},
        }
        (self.directory / "members.json").unlink(missing_ok=True)
        self._write_json("config.json", config)
        arguments = ["train", self.directory / "config.json", "-s", self.directory / "train", "--force"]
        if not (self._run_allennlp(environment, *arguments) and self._evaluate(data_path, environment, use_gpu)):
            return False
        self._write_json("members.json", self._compute_checksums())
        return True


def group_by_config(runs: list[Run]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.config_name, []).append(run)
    return groups
