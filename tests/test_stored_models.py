"""Models that earlier releases stored open and score the same. These tests use public names only."""

import json

import pytest

from squad2_plugins import Reader
from tests.cases import ROOT

MODEL_DIRECTORIES = sorted(path.parent for path in ROOT.glob("fixtures/stored/*/*/answers.jsonl"))

pytestmark = pytest.mark.parametrize("model_directory", MODEL_DIRECTORIES, ids=lambda path: path.name)


def approximate_scores(value):
    if isinstance(value, dict):
        return {key: approximate_scores(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximate_scores, value))
    return pytest.approx(value, abs=1e-5) if isinstance(value, float) else value


def assert_stored_answers(model_directory, predict_answer):
    for case in map(json.loads, (model_directory / "answers.jsonl").read_text().splitlines()):
        actual = predict_answer(case["question"], case["context"])
        assert {key: actual[key] for key in case["expected"]} == approximate_scores(case["expected"])


def test_stored_export_gives_stored_answers(model_directory):
    reader = Reader.load(model_directory / "exported")
    assert_stored_answers(model_directory, lambda question, context: reader.ask(question, context).to_json())


def test_stored_archive_gives_stored_answers(model_directory):
    from allennlp.predictors import Predictor

    import squad2_plugins.plugin  # noqa: F401

    predictor = Predictor.from_path(model_directory / "model.tar.gz")
    assert_stored_answers(
        model_directory, lambda question, context: predictor.predict_json({"question": question, "context": context})
    )


def test_stored_archive_exports_with_stored_answers(model_directory, squad2, tmp_path):
    status, _, error_output = squad2("export", model_directory / "model.tar.gz", tmp_path / "model")
    assert status == 0, error_output
    reader = Reader.load(tmp_path / "model")
    assert_stored_answers(model_directory, lambda question, context: reader.ask(question, context).to_json())
