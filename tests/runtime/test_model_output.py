import os
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest

from squad2_plugins import InputError
from squad2_plugins.core.overwrite import Job
from squad2_plugins.runtime.model_directory import Manifest, list_model_files
from squad2_plugins.runtime.model_output import ModelOutput
from tests.cases import ROOT

STORED_DIRECTORY = ROOT / "fixtures/stored/ca6f3a6"
JOB = Job("export", "archive checksum")


def write_model(directory, name="bidaf", job=JOB, force=False):
    source = STORED_DIRECTORY / name / "exported"
    ModelOutput(directory, job, force).write_copy(source, Manifest.load(source))
    return directory


def read_model_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in list_model_files(directory)}


@pytest.mark.parametrize("previous_name", [None, "compact"])
@pytest.mark.parametrize("name", ["bidaf", "flat_char_only"])
def test_kill_at_any_rename_allows_rerun_and_never_loads_mixed_model(tmp_path, monkeypatch, previous_name, name):
    directory, snapshots, replace_file = tmp_path / "model", [], os.replace
    expected_files = read_model_files(write_model(tmp_path / "expected", name))
    previous_files = previous_name and read_model_files(write_model(directory, previous_name))

    def snapshot_and_replace(source, destination):
        snapshots.append(shutil.copytree(directory, tmp_path / str(len(snapshots))))
        replace_file(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", snapshot_and_replace)
        write_model(directory, name)
    assert len(snapshots) > len(expected_files)
    for snapshot in snapshots:
        with suppress(InputError):
            Manifest.load(snapshot)
            assert read_model_files(snapshot) in (previous_files, expected_files)
        write_model(snapshot, name)
        assert read_model_files(snapshot) == expected_files
        assert len(list(snapshot.iterdir())) == len(expected_files)


@pytest.mark.parametrize("job", [Job("export", "other checksum"), Job("calibrate", JOB.source)])
def test_model_of_other_job_requires_force(tmp_path, job):
    expected_files = read_model_files(write_model(tmp_path))
    (tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(InputError, match="--force"):
        write_model(tmp_path, "compact", job)
    assert read_model_files(tmp_path) == expected_files
    write_model(tmp_path, "compact", job, force=True)
    assert read_model_files(tmp_path) != expected_files and (tmp_path / "notes.txt").exists()


def test_edited_manifest_requires_force(tmp_path):
    path = write_model(tmp_path) / "reader.json"
    path.write_text(path.read_text().replace('"overlap": 50', '"overlap": 60'))
    with pytest.raises(InputError, match="was edited"):
        write_model(tmp_path)


def test_model_without_origin_requires_force(tmp_path):
    with pytest.raises(InputError, match="not a recorded output"):
        write_model(shutil.copytree(STORED_DIRECTORY / "compact/exported", tmp_path / "model"))


def test_failed_job_leaves_no_directory(tmp_path):
    with pytest.raises(KeyboardInterrupt), ModelOutput(tmp_path / "model", JOB).stage():
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())


def test_ensemble_members_are_copied_verified_and_removed_when_stale(tmp_path):
    source, directory = tmp_path / "source", tmp_path / "model"
    manifest = replace(Manifest.load(write_model(source / "members/0")), network="ensemble")
    ModelOutput(directory, JOB).write_copy(source, manifest)
    assert Manifest.load(directory) == manifest
    (directory / "members/0/network.onnx").write_text("damaged")
    with pytest.raises(InputError, match="checksum mismatch"):
        Manifest.load(directory)
    assert not (write_model(directory) / "members").exists()
