"""`finetune.jsonnet`."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from allennlp.models import load_archive
from allennlp.predictors import Predictor
from torch import nn

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.mismatched import make_mismatched_records
from squad2_plugins.core.formats import read_questions
from tests.cases import DEPOT, ROOT, ROUTE


@pytest.fixture
def make_config(tiny_config):
    def make_config(parent_archive, **overrides):
        params = tiny_config("finetune", hidden=None, **overrides)
        del params.params["model"]["embedder"]  # `tiny_config` adds this key to every config.
        params.params["model"]["pretrained_file"] = str(parent_archive)
        return params

    return make_config


def test_archive_is_self_contained(make_config, tiny_config, tiny_data, train, tmp_path, make_filler_text, cuda_device):
    work_directory, home_directory = tmp_path / "work[1]", tmp_path / "home"
    shutil.copytree(tiny_data, work_directory)
    home_directory.mkdir()
    embedder = {"token_embedders": {"words": {"pretrained_file": work_directory / "glove.txt"}}}
    train(tiny_config("drc_char", model={"embedder": embedder}), work_directory / "0")
    answers = [make_filler_text(32, seed) for seed in range(10)]
    rows = [{"question": "What grows?", "context": f"{DEPOT} {answer}", "answer": answer} for answer in answers]
    (data_path := work_directory / "questions.json").write_text(json.dumps(rows))
    for generation in (1, 2):
        parent_archive = work_directory / f"{generation - 1}/model.tar.gz"
        params = make_config(
            parent_archive, train_data_path=data_path, validation_data_path="", trainer={"cuda_device": cuda_device}
        )
        model = train(params, work_directory / str(generation))
    assert json.loads((work_directory / "2/metrics.json").read_bytes())["validation_total"] == 2
    assert model.inference_config.max_answer_length == 36
    expected = Predictor.from_path(work_directory / "2/model.tar.gz").predict(ROUTE, DEPOT)
    shutil.move(work_directory / "2/model.tar.gz", home_directory)
    shutil.rmtree(work_directory)

    (home_directory / "q.jsonl").write_text(json.dumps({"question": ROUTE, "context": DEPOT}))
    offline_main = "import socket; socket.socket.connect = None; from allennlp.__main__ import run; run()"
    command = ["predict", "model.tar.gz", "q.jsonl", "--output-file", "a.jsonl", "--include-package", "squad2_plugins"]
    environment = {"HOME": str(home_directory), "PYTHONPATH": str(ROOT), "NLTK_DATA": os.environ["NLTK_DATA"]}
    subprocess.run([sys.executable, "-c", offline_main, *command], cwd=home_directory, env=environment, check=True)
    actual = json.loads((home_directory / "a.jsonl").read_bytes())
    assert actual["candidates"] == [pytest.approx(candidate) for candidate in expected["candidates"]]


def test_answerable_only_file_keeps_abstention(make_config, get_archive, tiny_data, train, tmp_path, capsys):
    rows = [
        {"title": "Only title", "question": record.question, "context": record.context, "answer": record.golds[0].text}
        for record in read_questions(tiny_data / "train.json").records
        if record.golds
    ]
    (data_path := tmp_path / "answerable.json").write_text(json.dumps(rows))
    params = make_config(get_archive("compact"), train_data_path=data_path, validation_data_path=data_path)
    train(params, tmp_path / "run")
    assert "mismatched pairs" in capsys.readouterr().err
    assert json.loads((tmp_path / "run/curve.jsonl").read_bytes())["questions"] == 1.25 * len(rows)
    records = make_mismatched_records(read_questions(data_path).records)
    answers = Predictor.from_path(tmp_path / "run/model.tar.gz").predict_batch_json(
        [{"question": record.question, "context": record.context} for record in records]
    )
    assert len(answers) > 20 and sum(bool(answer["answer"]) for answer in answers) <= 0.05 * len(answers)


@pytest.mark.parametrize("overrides, expected_rate", [({}, 0.2), ({"dropout": 0.35}, 0.35)])
def test_dropout_defaults_to_parent_rate(overrides, expected_rate, make_config, get_archive, train, tmp_path):
    trained_model = train(make_config(get_archive("compact"), **overrides), tmp_path)
    for model in (trained_model, load_archive(tmp_path / "model.tar.gz").model):
        assert {module.p for module in model.modules() if isinstance(module, nn.Dropout)} - {0} == {expected_rate}


def test_hidden_is_refused(tiny_config):
    with pytest.raises(RuntimeError, match="hidden cannot be set in fine-tuning, got 128"):
        tiny_config("finetune", hidden=128)


def test_parent_vocabulary_is_kept(make_config, tiny_config, train, tmp_path):
    parent_params = tiny_config("bidaf", ["stock_embedders"])
    parent = train(parent_params, tmp_path / "parent")
    parent_archive = tmp_path / "parent/model.tar.gz"
    with pytest.raises(InputError, match=r"requires dataset_reader\.token_indexers"):
        train(make_config(parent_archive), tmp_path / "refused")
    train(make_config(parent_archive, dataset_reader=parent_params["dataset_reader"].as_dict()), tmp_path / "child")
    vocab = load_archive(tmp_path / "child/model.tar.gz").model.vocab
    for namespace in ("tokens", "token_characters"):
        assert vocab.get_token_to_index_vocabulary(namespace) == parent.vocab.get_token_to_index_vocabulary(namespace)
