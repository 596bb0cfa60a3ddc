import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import Collection, Reader
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.inference.verifier import TWO_STAGE_CALIBRATION
from squad2_plugins.runtime.transformer_backend import TransformerBackend
from tests.cases import DEPOT, ROUTE
from tests.tiny_transformers import build_model_directory


@pytest.fixture(scope="module")
def two_stage_reader():
    return Reader.load(verifier=build_model_directory("roberta"))


@pytest.fixture(scope="module")
def pairs(sample):
    return [(record.question, record.context) for record in read_questions(sample / "dev-v2.0.json").records[:40]]


@pytest.fixture
def verified_features(monkeypatch):
    """The window features that transformers score during the test."""
    calls, score = [], TransformerBackend.__call__
    monkeypatch.setattr(TransformerBackend, "__call__", lambda self, batch: calls.extend(batch) or score(self, batch))
    return calls


def test_verifier_reads_some_questions_and_batching_changes_no_answer(two_stage_reader, pairs, verified_features):
    batched = two_stage_reader.ask_many(pairs)
    assert 0 < len(verified_features) < len(pairs)
    for pair, actual in zip(pairs, batched, strict=True):
        expected = two_stage_reader.ask(*pair)
        assert actual.answer == expected.answer and actual.score == pytest.approx(expected.score, abs=1e-3)


def test_top_k_changes_only_the_candidate_count(two_stage_reader, pairs):
    few, many = (two_stage_reader.ask_many(pairs, top_k=top_k) for top_k in (1, 40))
    assert [answer.candidates for answer in few] == [answer.candidates[:1] for answer in many]
    assert {len(answer.candidates) for answer in many} == {40}


@settings(max_examples=40)
@given(st.text(max_size=30), st.text(max_size=80))
def test_arbitrary_text_yields_valid_offsets_and_probabilities(two_stage_reader, question, context):
    answer = two_stage_reader.ask(question, context, no_answer_threshold=1)
    assert 0 <= answer.score <= 1 and 0 <= answer.no_answer_probability <= 1
    assert all(context[candidate.start : candidate.end] == candidate.answer != "" for candidate in answer.candidates)


def test_max_answer_length_applies_to_verifier(pairs):
    answers = Reader.load(None, build_model_directory("roberta"), max_answer_length=1, top_k=5).ask_many(pairs)
    assert all(" " not in candidate.answer for answer in answers for candidate in answer.candidates)


def test_word_level_model_can_verify():
    assert Reader.load(verifier="compact", no_answer_threshold=1).ask("Who won the war?", DEPOT).answer != ""


def test_collection_passages_are_verified(two_stage_reader, tmp_path, verified_features):
    (tmp_path / "depot.txt").write_text(DEPOT)
    answer = two_stage_reader.ask(ROUTE, Collection.from_paths([tmp_path / "depot.txt"]))
    assert verified_features and answer.candidates[0].file.endswith("depot.txt")


def test_answer_command_uses_verifier(squad2, sample, tmp_path, verified_features):
    arguments = (sample / "dev-v2.0.json", "-o", tmp_path / "answers.jsonl")
    assert squad2("answer", *arguments, "--verifier", build_model_directory("roberta"))[0] == 0
    assert verified_features and "answer" in json.loads((tmp_path / "answers.jsonl").read_text().splitlines()[0])


def test_calibrate_command_fits_only_the_two_stage_calibration(squad2, sample, tmp_path):
    verifier = build_model_directory("roberta")
    assert squad2("calibrate", "compact", sample / "dev-v2.0.json", "-o", tmp_path, "--verifier", verifier)[0] == 0
    assert Reader.load(tmp_path).calibration == Reader.load().calibration
    assert Reader.load(tmp_path, verifier).calibration not in (Reader.load().calibration, TWO_STAGE_CALIBRATION)
