import json
import shutil

import pytest

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import compute_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.runtime.model_directory import Manifest
from tests.cases import ROOT

STORED_MODEL_DIRECTORY = ROOT / "fixtures/stored/ca6f3a6/bidaf/exported"


@pytest.fixture
def dev_path(sample):
    return sample / "dev-v2.0.json"


def test_calibrated_model_is_near_best_f1(squad2, reader, dev_path, tmp_path):
    status, output, _ = squad2("calibrate", "compact", dev_path, "-o", tmp_path)
    assert status == 0 and "mismatched" not in output
    samples = reader.collect_evaluation_samples(read_questions(dev_path).records)
    metrics = compute_metrics(samples, Manifest.load(tmp_path).decision)
    assert metrics["f1"] == pytest.approx(metrics["best_f1"], abs=1) and metrics["ece"] < 0.1
    assert Reader.load(tmp_path).threshold != reader.threshold


def test_calibrated_model_reaches_target_precision(squad2, dev_path, tmp_path):
    squad2("calibrate", "compact", dev_path, "-o", tmp_path, "--precision", 0.98)
    calibration = Manifest.load(tmp_path).decision
    samples = Reader.load(tmp_path).collect_evaluation_samples(read_questions(dev_path).records)
    exact_matches = [sample.answered_metrics.exact for sample in samples if not calibration.should_abstain(sample.best)]
    assert sum(exact_matches) >= 0.98 * len(exact_matches) > 0


def test_model_calibrated_on_answerable_questions_abstains_on_unrelated_ones(squad2, dev_path, tmp_path):
    records = [record for record in read_questions(dev_path).records if record.golds]
    rows = [
        {"question": record.question, "context": record.context, "answer": record.golds[0].text} for record in records
    ]
    (tmp_path / "answerable.json").write_text(json.dumps(rows))
    status, output, _ = squad2("calibrate", "compact", tmp_path / "answerable.json", "-o", tmp_path / "model")
    assert status == 0 and "mismatched pairs" in output
    questions = ["Who painted the Mona Lisa?", "When did the Roman Empire fall?", "How many legs has a spider?"]
    pairs = {(question, record.context) for question in questions for record in records}
    answers = Reader.load(tmp_path / "model").ask_many(sorted(pairs))
    assert sum(bool(answer.answer) for answer in answers) <= 0.05 * len(answers)


def test_calibrate_replaces_only_calibration_of_same_network(squad2, tiny_data, tmp_path):
    arguments = [tiny_data / "dev.json", "-o", tmp_path]
    assert squad2("calibrate", STORED_MODEL_DIRECTORY, *arguments)[0] == 0
    assert squad2("calibrate", STORED_MODEL_DIRECTORY, *arguments)[0] == 0
    status, _, error_output = squad2("calibrate", "compact", *arguments)
    assert status == 2 and "--force" in error_output
    assert (tmp_path / "network.onnx").read_bytes() == (STORED_MODEL_DIRECTORY / "network.onnx").read_bytes()
    assert squad2("calibrate", "compact", *arguments, "--force")[0] == 0


def test_input_model_is_never_overwritten(squad2, dev_path, tmp_path):
    model_directory = shutil.copytree(STORED_MODEL_DIRECTORY, tmp_path / "model")
    status, _, error_output = squad2("calibrate", model_directory, dev_path, "-o", model_directory, "--force")
    assert status == 2 and "one of the inputs" in error_output


def test_unlabelled_file_is_refused(squad2, sample, tmp_path):
    status, _, error_output = squad2("calibrate", "compact", sample / "questions.jsonl", "-o", tmp_path / "model")
    assert status == 2 and "calibration" in error_output and not (tmp_path / "model").exists()
