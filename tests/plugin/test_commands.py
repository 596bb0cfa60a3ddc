"""`allennlp evaluate`, `predict` and `diff`, and the predictor."""

import csv
import json

import pytest
from allennlp.interpret.saliency_interpreters import IntegratedGradient
from allennlp.predictors import Predictor

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.metrics import aggregate_metrics, compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.plugin import read_ahead
from squad2_plugins.plugin.data.reader import to_example
from squad2_plugins.plugin.predictor import AnswerPredictor
from tests.cases import DEPOT, FERRY, ROOT, ROUTE

NEVER_ABSTAIN = ["--predictor-args", '{"no_answer_threshold": 1}']


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def predict(allennlp, get_archive, tmp_path):
    def predict(content, *options, name="questions.jsonl"):
        text = content if isinstance(content, str) else "".join(json.dumps(line) + "\n" for line in content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        output = tmp_path / "answers.jsonl"
        allennlp("predict", get_archive("drc_char"), tmp_path / name, "--output-file", output, "--silent", *options)
        return read_json_lines(output)

    return predict


@pytest.mark.parametrize("name", ["drc_char", "compact"])
def test_evaluate_agrees_with_predict(name, allennlp, get_archive, tiny_data, tmp_path, capsys, cuda_device):
    archive, dev_path, device = get_archive(name, cuda_device), tiny_data / "dev.json", f"--cuda-device={cuda_device}"
    evaluated, predicted = tmp_path / "evaluated.jsonl", tmp_path / "predicted.jsonl"
    capsys.readouterr()
    allennlp("evaluate", archive, dev_path, "--predictions-output-file", evaluated, "--batch-size", 5, device)
    printed = capsys.readouterr().out
    metrics = json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]
    allennlp("predict", archive, dev_path, "--output-file", predicted, "--use-dataset-reader", "--silent", device)
    records = read_questions(dev_path).records
    for record, evaluated_line, predicted_line in zip(
        records, read_json_lines(evaluated), read_json_lines(predicted), strict=True
    ):
        assert (evaluated_line["id"], evaluated_line["answer"]) == (record.id, predicted_line["answer"])
        assert evaluated_line["score"] == pytest.approx(predicted_line["score"], abs=1e-4)
    pairs = zip(records, read_json_lines(predicted), strict=True)
    expected = aggregate_metrics(
        [compute_answer_metrics(line["answer"], [gold.text for gold in record.golds]) for record, line in pairs]
    )
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)
    assert {"best_f1", "best_f1_thresh", "AvNA", "HasAns_f1", "NoAns_f1"} <= set(metrics)


def test_predict_batches_file_without_batch_size(predict, monkeypatch):
    batch_sizes, predict_batch_json = [], AnswerPredictor.predict_batch_json

    def record_batch_size(predictor, inputs):
        batch_sizes.append(len(inputs))
        return predict_batch_json(predictor, inputs)

    monkeypatch.setattr(AnswerPredictor, "predict_batch_json", record_batch_size)
    monkeypatch.setattr(read_ahead, "MAX_CHUNK_INPUTS", 3)
    monkeypatch.setattr(read_ahead, "MAX_CHUNK_CHARACTERS", 1000)
    lines = predict({"question": ROUTE, "context": context} for context in [DEPOT] * 4 + [DEPOT * 20, DEPOT])
    assert batch_sizes == [3, 2, 1]
    assert [line["id"] for line in lines] == [1, 2, 3, 4, 5, 6]


def test_predict_answers_each_line_of_stdin_before_reading_next(allennlp, get_archive, monkeypatch, capsys):
    def iter_lines():
        for _ in range(2):
            yield json.dumps({"question": ROUTE, "context": DEPOT})
            prediction_counts.append(capsys.readouterr().out.count("prediction: "))

    archive, prediction_counts = get_archive("drc_char"), []
    monkeypatch.setattr("sys.stdin", iter_lines())
    allennlp("predict", archive, "-")
    assert prediction_counts == [1, 1]


def test_predict_writes_answers_that_precede_invalid_line(predict, tmp_path):
    with pytest.raises(InputError, match="input 3"):
        predict([{"question": ROUTE, "context": DEPOT}] * 2 + [{"context": DEPOT}])
    assert [line["id"] for line in read_json_lines(tmp_path / "answers.jsonl")] == [1, 2]


def test_blank_inputs_get_no_answer_and_keep_their_index(predict):
    cases = [(ROUTE, DEPOT), (ROUTE, " \n"), (" ", DEPOT), ("Who?", FERRY)]
    lines = predict(
        [{"question": question, "passage": passage} for question, passage in cases], "--batch-size", "4", *NEVER_ABSTAIN
    )
    assert [(line["id"], bool(line["answer"])) for line in lines] == [(1, True), (2, False), (3, False), (4, True)]
    assert lines[1]["start"] is None and lines[1]["no_answer_probability"] == 1
    assert all(line["best_span_str"] == line["answer"] for line in lines)


def test_offsets_index_original_context(predict):
    context = "\n Gate:   \r\n\n  Alder\u00a0Brid\u200bge 🚌   is the last stop.  "
    content = "\ufeff" + json.dumps({"id": "a", "questions": ["Where?", "What?"], "context": context})
    (line,) = predict(content, "--predictor-args", '{"top_k": 20}')
    spans = [span for answer in line["answers"] for span in answer["candidates"]]
    assert len(spans) == 40
    assert all(context[span["start"] : span["end"]] == span["answer"] == span["answer"].strip() for span in spans)


def test_short_context_yields_no_padding_spans(predict):
    lines = [{"question": ROUTE, "context": context} for context in ("Closed.", DEPOT)]
    short_line, _ = predict(lines, "--batch-size", "2", "--predictor-args", '{"top_k": 5}')
    assert sorted(span["answer"] for span in short_line["candidates"]) == [".", "Closed", "Closed."]


@pytest.mark.parametrize("indent", [None, 2])
def test_squad_file_error_names_use_dataset_reader_flag(predict, tiny_data, indent):
    with pytest.raises(InputError, match="--use-dataset-reader"):
        predict(json.dumps(json.loads((tiny_data / "dev.json").read_bytes()), indent=indent))


def test_csv_trains_evaluates_and_predicts(allennlp, predict, tiny_config, train, tmp_path):
    table = tmp_path / "table.csv"
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [["My questions"], [], ["Answer", "CONTEXT", "question"], ["alder bridge", DEPOT, ROUTE]]
        csv.writer(file, delimiter=";").writerows([*rows, ["", FERRY, "Who sails?"]])
    train(tiny_config("bidaf", train_data_path=table, validation_data_path=table), tmp_path / "run")
    allennlp("evaluate", tmp_path / "run/model.tar.gz", table, "--output-file", tmp_path / "metrics.json")
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    assert (metrics["HasAns_total"], metrics["NoAns_total"]) == (1, 1)
    assert len(predict(table.read_text("utf-8"), "--use-dataset-reader", name="table.csv")) == 2


@pytest.mark.parametrize("name", ["drc_char", "compact"])
@pytest.mark.parametrize("threshold", [0, 1])
def test_integrated_gradients_cover_question_and_passage(name, threshold, get_archive, cuda_device):
    predictor = Predictor.from_path(get_archive(name), cuda_device=cuda_device, no_answer_threshold=threshold)
    inputs = {"question": ROUTE, "context": DEPOT}
    saliency = IntegratedGradient(predictor).saliency_interpret_from_json(inputs)["instance_1"]
    tokens = predictor.interpreted_tokens(inputs)["instance_1"]
    assert tokens["grad_input_1"] == ["<null>", "Where", "does", "route", "12", "end"]
    for key, words in tokens.items():
        assert len(saliency[key]) == len(words) == len(set(saliency[key]))
        assert sum(saliency[key]) == pytest.approx(1, abs=1e-4)


def test_interpreter_gets_the_window_of_the_best_span(get_archive, make_filler_text):
    predictor = Predictor.from_path(get_archive("compact"), no_answer_threshold=1)
    inputs = {"question": ROUTE, "context": f"{make_filler_text(500)} {DEPOT}"}
    (instance,) = predictor.json_to_labeled_instances(inputs)
    (features,), answer = to_example(instance).features, predictor.predict_json(inputs)
    first, last = features.label
    assert (features.window.starts[first - 1], features.window.ends[last - 1]) == (answer["start"], answer["end"])


def test_predict_accepts_question_and_passage_keywords(get_archive):
    predictor = Predictor.from_path(get_archive("drc_char"), no_answer_threshold=1)
    actual = predictor.predict(question=ROUTE, passage=DEPOT)
    assert actual == predictor.predict_json({"question": ROUTE, "context": DEPOT})
    assert actual["best_span_str"] == DEPOT[actual["start"] : actual["end"]] != ""


def test_diff_compares_archives(allennlp, get_archive, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("allennlp.common.file_utils.CACHE_DIRECTORY", str(tmp_path))
    archive = get_archive("compact")
    for other_archive, is_different in [
        (archive, False),
        (ROOT / "fixtures/stored/ca6f3a6/compact/model.tar.gz", True),
    ]:
        capsys.readouterr()
        allennlp("diff", archive, other_archive)
        output = capsys.readouterr().out
        assert "stored_answer_length" in output and ("distance" in output) == is_different
