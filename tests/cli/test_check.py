import io
import json
import sys

import pytest

from squad2_plugins.cli import main
from squad2_plugins.core.formats import read_questions
from tests.cases import DEPOT


@pytest.fixture
def path(tmp_path):
    qas = [
        {"id": "aligned", "question": "Where does it end?", "answers": [{"text": "Alder Bridge", "answer_start": 42}]},
        {"id": 2, "question": "When?", "answers": [{"text": "6 am", "answer_start": 0}]},
        {"id": "égaré", "question": "Which park?", "answers": ["Elm"]},
        {"id": 2, "question": "Who drives?", "answers": []},
        {"question": "Why?"},
    ]
    path = tmp_path / "q.json"
    path.write_text(json.dumps([{"context": DEPOT, "qas": qas}]))
    return str(path)


def test_check_prints_json_report(path, capsys):
    assert main(["check", path, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    counts = {"questions": 5, "answerable": 3, "unanswerable": 1, "unlabelled": 1, "repaired": 1, "unaligned": 1}
    ids = {"repaired_ids": [2], "unaligned_ids": ["égaré"], "repeated_ids": [2], "unlabelled_ids": ["auto-5"]}
    assert {key: report[key] for key in counts | ids} == counts | ids
    assert report["words"]["question"] == {"min": 1, "median": 2, "p95": 4, "max": 4}


def test_check_prints_summary_and_ids(path, capsys):
    assert main(["check", path]) == 0
    out = capsys.readouterr().out
    assert out.startswith(f"{path}: 5 questions (3 answerable, 1 unanswerable, 1 unlabelled); 1 repaired; 1 unaligned")
    assert 'excluded from training):\n  "égaré"\n' in out


def test_check_escapes_unencodable_characters(path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["check", path]) == 0
    assert b'"\\xe9gar\\xe9"' in sys.stdout.buffer.getvalue()


def test_invalid_file_exits_with_one_line_error(tmp_path, capsys):
    path = tmp_path / "q.json"
    path.write_text('{"rows": []}')
    assert main(["check", str(path)]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert f"{path}: expected an object" in err
    assert 'got an object with the keys "rows"' in err


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_check_escapes_control_characters(tmp_path, capsys, options):
    controls = "\x1b[31m\x07\x9b\x7f\u202e"
    path = tmp_path / f"a\r{controls}.csv"
    path.write_text(f"id,context,question,answer,x{controls}\n{controls},A b.,Who?,c,z\n", encoding="utf-8")
    assert main(["check", str(path), *options]) == 0
    output = capsys.readouterr().out
    assert output.replace("\n", "").isprintable()
    assert output.count("[31m") >= 3
    assert read_questions(path).summary().isprintable()


def test_check_counts_words_of_long_context(tmp_path, capsys):
    path = tmp_path / "q.json"
    path.write_text(json.dumps({"context": "bridge " * 50_000, "question": "Who?"}))
    assert main(["check", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["words"]["context"]["max"] == 50_000
