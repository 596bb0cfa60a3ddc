import json
import shutil
from dataclasses import replace

import pytest

from squad2_plugins import InputError, Reader
from squad2_plugins.runtime.model_directory import Manifest
from tests.cases import ROOT

STORED_DIRECTORY = ROOT / "fixtures/stored/ca6f3a6/bidaf"


@pytest.fixture
def model_directory(tmp_path):
    """A model without checksums."""
    return shutil.copytree(STORED_DIRECTORY / "exported", tmp_path / "model")


def test_save_adds_only_checksums_to_version_1_manifest(model_directory):
    expected = json.loads((model_directory / "reader.json").read_bytes())
    Manifest.load(model_directory).save(model_directory)
    actual = json.loads((model_directory / "reader.json").read_bytes())
    assert set(actual.pop("checksums")) == {"network.onnx", "vectors.npz"}
    assert actual == expected


def test_optional_settings_round_trip_in_version_2(model_directory):
    manifest = Manifest.load(model_directory)
    manifest = replace(manifest, network="transformer", can_abstain=False, two_stage_decision=manifest.decision)
    manifest.save(model_directory)
    assert Manifest.load(model_directory) == manifest
    assert json.loads((model_directory / "reader.json").read_bytes())["format_version"] == 2


@pytest.mark.parametrize("filename", ["network.onnx", "vectors.npz"])
def test_checksum_detects_zeroed_bytes(model_directory, filename):
    Manifest.load(model_directory).save(model_directory)
    with (model_directory / filename).open("r+b") as stream:
        stream.seek((model_directory / filename).stat().st_size // 2)
        stream.write(bytes(64))
    with pytest.raises(InputError, match=f"{filename}: checksum mismatch"):
        Reader.load(model_directory)


@pytest.mark.parametrize("filename", ["network.onnx", "reader.json", "vectors.npz"])
def test_truncated_file_is_named_without_checksums(model_directory, filename):
    (model_directory / filename).write_bytes((model_directory / filename).read_bytes()[:100])
    with pytest.raises(InputError, match=filename):
        Reader.load(model_directory)


def test_newer_format_version_is_refused(model_directory):
    (model_directory / "reader.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        Reader.load(model_directory)


def test_loading_archive_suggests_export_command():
    with pytest.raises(InputError, match="squad2 export"):
        Reader.load(STORED_DIRECTORY / "model.tar.gz")
