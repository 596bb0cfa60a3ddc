"""`mixed.jsonnet`, `shipped.jsonnet` and their scripts, on small files in the configs' directory layout."""

import gzip
import json
import runpy
from statistics import fmean

import _jsonnet
import pytest
from allennlp.common import Params

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions
from tests.cases import CONFIGS, DEPOT, FERRY, ROOT, ROUTE

label_sources = runpy.run_path(str(ROOT / "scripts" / "label_sources.py"))["label_sources"]
join_script = runpy.run_path(str(ROOT / "scripts" / "join_labels.py"))

PASSAGES = [
    {"context": DEPOT, "qas": [{"question": ROUTE, "answers": [{"text": "Alder Bridge"}]}, {"question": "When?"}]},
    {"context": FERRY, "qas": [{"question": "Who repairs the ferry?", "answers": [{"text": "Quelmar"}]}]},
    {"context": "To renew your parking permit, visit the office.", "qas": []},
]
PASSAGES_TEXT = "\n".join(map(json.dumps, PASSAGES))


def evaluate_config(data_directory, teacher_directory, mixin="{}", name="mixed"):
    variables = {"MIXED_DATA": str(data_directory), "TEACHER_LABELS": str(teacher_directory)}
    snippet = f"(import '{name}.jsonnet') + {mixin}"
    return json.loads(_jsonnet.evaluate_snippet(str(CONFIGS / "snippet.jsonnet"), snippet, ext_vars=variables))


def test_held_out_sources_are_not_trained_on_and_teacher_is_optional():
    config = evaluate_config("data", "", "{held_out:: ['quoref']}")
    assert config["validation_data_path"].keys() == {"squad", "quoref"}
    assert "quoref" not in config["train_data_path"] and "tweetqa" in config["train_data_path"]
    assert not any("teacher_path" in source for source in config["train_data_path"].values())


def test_config_labels_trains_and_calibrates(tmp_path, tiny_data, reader, train, get_archive):
    config = evaluate_config(tmp_path, tmp_path / "teacher", "{trainer+: {num_epochs: 1, cuda_device: -1}}", "shipped")
    config["model"]["pretrained_file"] = str(get_archive("compact"))
    for directory in ("questions", "prose", "model_labelled"):
        (tmp_path / directory).mkdir()
    for key, filename in (("train_data_path", "train.json"), ("validation_data_path", "dev.json")):
        config[key]["squad"]["path"] = str(tiny_data / filename)
        for source in (source for name, source in config[key].items() if name != "squad"):
            with gzip.open(source["path"], "wt") as file:
                file.write(PASSAGES_TEXT)
    assert label_sources(config["train_data_path"], reader, max_questions=20) == 20
    model = train(Params(config), tmp_path / "run")
    metrics = json.loads((tmp_path / "run" / "metrics.json").read_text())
    weights = {name: source.get("weight", 1) for name, source in config["validation_data_path"].items()}
    expected_f1 = fmean([metrics[f"validation_{name}/span_f1"] for name in weights], list(weights.values()))
    assert metrics["validation_span_f1"] == pytest.approx(expected_f1)
    assert metrics["validation_tweetqa/total"] == 2 and model.inference_config.calibration.threshold != 0.5


def test_labelling_starts_with_unlabelled_questions_and_resumes(tmp_path, reader):
    (questions_path := tmp_path / "questions.jsonl").write_text(PASSAGES_TEXT)
    teacher_path = tmp_path / "teacher.jsonl"
    sources = {"depot": {"path": str(questions_path), "teacher_path": str(teacher_path)}}
    assert label_sources(sources, reader, max_questions=1) == 1
    teacher_path.write_text(teacher_path.read_text() + '{"id": "auto-1", "ans')
    assert [label_sources(sources, reader) for _ in range(2)] == [2, 0]
    assert [json.loads(line)["id"] for line in teacher_path.read_text().splitlines()] == ["auto-2", "auto-1", "auto-3"]


@pytest.mark.parametrize("text", ["notes", PASSAGES_TEXT, '{"id": 1, "question": "Why?", "context": "Rain."}\n'])
def test_labelling_leaves_other_files_unchanged(tmp_path, reader, text):
    (path := tmp_path / "other.jsonl").write_text(text)
    with pytest.raises(InputError, match="is not the output"):
        label_sources({"depot": {"path": str(path), "teacher_path": str(path)}}, reader)
    assert path.read_text() == text


def write_gzipped_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))


def test_labels_are_joined_to_prose_and_split_by_passage(tmp_path):
    contexts = [f"{DEPOT} It has {count} buses." for count in range(100)]
    questions = [[ROUTE, DEPOT.index("Alder"), len(DEPOT) - 1], ["Who drives?"]]
    lines = [{"prose": "depots", "digest": join_script["compute_digest"](context)} for context in contexts[1:]]
    write_gzipped_lines(tmp_path / "prose/depots.jsonl.gz", [{"context": context} for context in contexts[1:]])
    labels_path = tmp_path / "buses.jsonl.gz"
    write_gzipped_lines(labels_path, [line | {"questions": questions} for line in [{"context": contexts[0]}, *lines]])
    join_script["join_labels"](labels_path, tmp_path)
    training, validation = (
        read_questions(tmp_path / f"model_labelled/{name}.jsonl.gz").records for name in ("buses", "buses.validation")
    )
    assert sorted(record.context for record in training + validation) == sorted(contexts * 2)
    assert {record.context for record in training}.isdisjoint(record.context for record in validation)
    assert [[gold.text for gold in record.golds] for record in validation[:2]] == [["Alder Bridge"], []]

    write_gzipped_lines(labels_path, [{"prose": "depots", "digest": "0", "questions": questions}])
    with pytest.raises(InputError, match="has no passage with the digest 0"):
        join_script["join_labels"](labels_path, tmp_path)


def test_shipped_config_lists_every_file_of_training_data():
    sources = evaluate_config("data", "", name="shipped")["train_data_path"]
    expected = {path.name for path in (ROOT / "training_data").glob("*.jsonl.gz")}
    assert {f"{name}.jsonl.gz" for name, source in sources.items() if "model_labelled" in source["path"]} == expected
