import json
import tarfile

import pytest
from allennlp.predictors import Predictor

import squad2_plugins.plugin  # noqa: F401
from squad2_plugins import InputError, Reader
from squad2_plugins.core.formats import read_questions
from squad2_plugins.export import onnx_graph
from squad2_plugins.export.archive import export_archive
from squad2_plugins.export.verification import make_sample_features, verify_scores
from squad2_plugins.runtime.onnx_backend import OnnxBackend
from tests.cases import DEPOT, ROOT, ROUTE

STORED_DIRECTORY = ROOT / "fixtures/stored/ca6f3a6"


@pytest.fixture(scope="module")
def model_directory(get_archive, tmp_path_factory):
    directory = tmp_path_factory.mktemp("exported") / "model"
    export_archive(get_archive("compact"), directory)
    return directory


@pytest.fixture
def archive(get_archive, model_directory, monkeypatch):
    """The archive of `model_directory`. Exports reuse its graph, because tracing takes several seconds."""
    monkeypatch.setattr(onnx_graph, "trace_network", lambda *_: (model_directory / "network.onnx").read_bytes())
    return get_archive("compact")


def test_exported_answers_equal_predictor_answers(archive, model_directory, tiny_data, make_filler_text):
    """tests/test_stored_models.py exports the other fusions and heads."""
    pairs = [(record.question, record.context) for record in read_questions(tiny_data / "dev.json").records[::5]]
    pairs += [(ROUTE, f"{make_filler_text(600)} {DEPOT}"), ("Who?", ""), ("Why?", "Closed.")]
    inputs = [{"question": question, "context": context} for question, context in pairs]
    predictions = Predictor.from_path(archive).predict_batch_json(inputs)
    for actual, expected in zip(Reader.load(model_directory).ask_many(pairs), predictions, strict=True):
        assert (actual.answer, actual.start, actual.end) == (expected["answer"], expected["start"], expected["end"])
        assert actual.no_answer_probability == pytest.approx(expected["no_answer_probability"], abs=1e-4)


def test_span_extractor_exports_spans_output(get_archive, tmp_path):
    export_archive(archive := get_archive("extra/span_extractor"), tmp_path)
    assert OnnxBackend(tmp_path)(make_sample_features()).spans is not None
    expected = Predictor.from_path(archive).predict_json({"question": ROUTE, "context": DEPOT})["candidates"][0]
    assert Reader.load(tmp_path).ask(ROUTE, DEPOT).to_json()["candidates"][0] == pytest.approx(expected, abs=1e-4)


def test_export_contains_only_versioned_data_without_local_paths(model_directory):
    assert sorted(path.name for path in model_directory.iterdir()) == ["network.onnx", "reader.json", "vectors.npz"]
    assert json.loads((model_directory / "reader.json").read_bytes())["format_version"] == 1
    assert b"squad2_plugins" not in (model_directory / "network.onnx").read_bytes()


def test_unpacked_archive_exports_in_place(archive, tmp_path, squad2):
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    archive_files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert squad2("export", tmp_path, tmp_path)[0] == squad2("export", tmp_path, tmp_path)[0] == 0
    assert all(path.read_bytes() == content for path, content in archive_files.items())
    expected = Predictor.from_path(tmp_path).predict_json({"question": ROUTE, "context": DEPOT})
    assert Reader.load(tmp_path).ask(ROUTE, DEPOT).candidates[0].answer == expected["candidates"][0]["answer"]
    status, _, error_output = squad2("export", archive, tmp_path)
    assert status == 2 and "AllenNLP archive of another model" in error_output


def test_export_replaces_only_export_of_same_archive(archive, tmp_path, squad2):
    assert squad2("export", archive, tmp_path)[0] == squad2("export", archive, tmp_path)[0] == 0
    status, _, error_output = squad2("export", STORED_DIRECTORY / "bidaf/model.tar.gz", tmp_path)
    assert status == 2 and "another source" in error_output


def test_directory_with_other_files_requires_force(archive, tmp_path, squad2):
    (tmp_path / "notes.txt").write_text("notes")
    status, _, error_output = squad2("export", archive, tmp_path)
    assert status == 2 and "--force" in error_output
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert squad2("export", archive, tmp_path, "--force")[0] == 0 and (tmp_path / "notes.txt").exists()


def test_unexportable_part_is_refused_by_name(archive, tmp_path, squad2, monkeypatch):
    monkeypatch.setattr("squad2_plugins.plugin.data.reader.QuestionReader.get_unexportable_parts", lambda _: ["a.b"])
    status, _, error_output = squad2("export", archive, tmp_path / "model")
    assert status == 2 and "cannot be exported: a.b" in error_output and not (tmp_path / "model").exists()


@pytest.mark.parametrize("max_cost, expected_weights", [(100, "int8"), (-100, "float32")])
def test_int8_is_kept_only_below_max_cost(max_cost, expected_weights, archive, tiny_data, tmp_path, monkeypatch):
    monkeypatch.setattr("squad2_plugins.export.archive.MAX_INT8_COST", max_cost)
    manifest, f1 = export_archive(archive, tmp_path, int8_if_close_on=tiny_data / "dev.json")
    assert manifest.weights == expected_weights and set(f1) == {"float32", "int8"}
    assert (b"DynamicQuantizeLSTM" in (tmp_path / "network.onnx").read_bytes()) == (expected_weights == "int8")
    assert Reader.load(tmp_path).ask(ROUTE, DEPOT).candidates


def test_verification_rejects_different_scores(archive):
    score = Predictor.from_path(archive)._model.score_features
    with pytest.raises(InputError, match="does not give PyTorch's scores"):
        verify_scores(lambda features: score(features)._replace(end=score(features).start), score)
