"""`ensemble.jsonnet`, through `train`, `evaluate`, `predict` and `squad2 export`."""

import json
import shutil

import numpy as np
import pytest
from allennlp.common import Params
from allennlp.models import load_archive
from allennlp.predictors import Predictor

from squad2_plugins import Reader
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from tests.cases import CONFIGS, DEPOT, FERRY, ROOT, ROUTE

STORED_ARCHIVES = ROOT / "fixtures/stored/ca6f3a6"


@pytest.fixture(scope="module")
def build_ensemble(train):
    def build_ensemble(archives, run_directory, **overrides):
        overrides = {"archives": list(map(str, archives)), "validation_data_path": None, "cuda_device": -1} | overrides
        train(Params.from_file(CONFIGS / "ensemble.jsonnet", overrides), run_directory)
        return run_directory / "model.tar.gz"

    return build_ensemble


@pytest.fixture(scope="module")
def member_archives(get_archive):
    """Models with different heads and vector tables. The second is fine-tuned, and from an earlier release."""
    return [get_archive("drc_char"), STORED_ARCHIVES / "finetune/model.tar.gz"]


@pytest.fixture(scope="module")
def ensemble_archive(build_ensemble, member_archives, tiny_data, tmp_path_factory):
    """An archive whose members and serialization directory have been deleted."""
    work_directory = tmp_path_factory.mktemp("ensemble[1]")
    copies = [shutil.copy(path, work_directory / f"{index}.tar.gz") for index, path in enumerate(member_archives)]
    archive = build_ensemble(copies, work_directory / "run", validation_data_path=str(tiny_data / "dev.json"))
    moved_archive = archive.move_into(tmp_path_factory.mktemp("moved"))
    shutil.rmtree(work_directory)
    return moved_archive


def test_scores_are_mean_of_member_scores(ensemble_archive, member_archives, make_window_features):
    features = make_window_features((ROUTE, DEPOT))
    model = load_archive(ensemble_archive).model.eval()
    members = [load_archive(path).model.eval() for path in member_archives]
    for boundary in ("start", "end"):
        expected = np.mean([getattr(member.score_features(features), boundary) for member in members], axis=0)
        np.testing.assert_allclose(getattr(model.score_features(features), boundary), expected, atol=1e-5)
    assert model.inference_config.calibration != NoAnswerCalibration()
    assert model.inference_config.max_answer_length == max(int(member.stored_answer_length) for member in members)


def test_evaluate_agrees_with_predict(ensemble_archive, allennlp, tiny_data, tmp_path):
    arguments = [ensemble_archive, tiny_data / "dev.json"]
    allennlp("evaluate", *arguments, "--predictions-output-file", tmp_path / "evaluated")
    allennlp("predict", *arguments, "--output-file", tmp_path / "predicted", "--use-dataset-reader", "--silent")
    evaluated, predicted = (
        [json.loads(line)["candidates"][0] for line in (tmp_path / name).read_bytes().splitlines()]
        for name in ("evaluated", "predicted")
    )
    assert len(evaluated) == 24 and evaluated == [pytest.approx(candidate, abs=1e-4) for candidate in predicted]


def test_ensemble_of_identical_members_equals_member(build_ensemble, get_archive, tmp_path):
    member = get_archive("drc_char")
    inner_ensemble = build_ensemble([member, member], tmp_path / "inner")
    actual = Predictor.from_path(build_ensemble([inner_ensemble, member], tmp_path / "outer")).predict(ROUTE, DEPOT)
    expected = Predictor.from_path(member).predict(ROUTE, DEPOT)
    assert actual["candidates"] == [pytest.approx(candidate, abs=1e-5) for candidate in expected["candidates"]]


def test_export_gives_same_answers(ensemble_archive, squad2, tmp_path):
    status, _, error_output = squad2("export", ensemble_archive, tmp_path / "model")
    assert status == 0, error_output
    reader, predictor = Reader.load(tmp_path / "model"), Predictor.from_path(ensemble_archive)
    for question, context in [(ROUTE, DEPOT), ("What does Quelmar repair?", FERRY)]:
        actual, expected = reader.ask(question, context).to_json(), predictor.predict(question, context)
        assert actual["no_answer_probability"] == pytest.approx(expected["no_answer_probability"], abs=1e-4)
        assert list(actual["candidates"]) == [pytest.approx(span, abs=1e-4) for span in expected["candidates"]]


def test_member_with_vocabulary_needs_its_indexer(build_ensemble, tiny_config, train, tmp_path):
    dataset_reader = {"type": "squad2_questions", "token_indexers": {"tokens": {"type": "single_id"}}}
    params = tiny_config(
        "bidaf",
        dataset_reader=dataset_reader,
        vocabulary={"type": "from_instances"},
        datasets_for_vocab_creation=["train"],
        model={"embedder": {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 4}}}},
    )
    train(params, tmp_path / "member")
    archives = [tmp_path / "member/model.tar.gz", STORED_ARCHIVES / "flat_char_only/model.tar.gz"]
    with pytest.raises(InputError, match=r"requires dataset_reader\.token_indexers\.tokens"):
        build_ensemble(archives, tmp_path / "refused")
    archive = build_ensemble(archives, tmp_path / "run", dataset_reader=dataset_reader)
    assert Predictor.from_path(archive, no_answer_threshold=1).predict(ROUTE, DEPOT)["answer"]


def test_invalid_members_are_refused(build_ensemble, get_archive, tmp_path):
    member = get_archive("drc_char")
    with pytest.raises(InputError, match="at least 2 models, got 1"):
        build_ensemble([member], tmp_path / "single")
    with pytest.raises(InputError, match=r"missing\.tar\.gz is not an archive"):
        build_ensemble([member, tmp_path / "missing.tar.gz"], tmp_path / "missing")
    with pytest.raises(InputError, match=r"requires dataset_reader\.tokenizer to be null"):
        build_ensemble([member, member], tmp_path / "tokenizer", **{"dataset_reader.tokenizer": "letters_digits"})
