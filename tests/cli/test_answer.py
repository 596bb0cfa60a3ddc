import csv
import json

import pytest

from squad2_plugins import Reader
from tests.cases import DEPOT, ROUTE

ROWS = [
    {"id": 7, "question": ROUTE, "context": DEPOT},
    {"id": "=1+1", "question": "@who painted the Mona Lisa?", "context": DEPOT},
]


@pytest.fixture
def questions_path(tmp_path):
    (path := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return path


def test_default_output_is_jsonl_on_stdout(squad2, questions_path):
    status, output, error_output = squad2("answer", questions_path)
    assert [(line["id"], line["answer"]) for line in map(json.loads, output.splitlines())] == [
        (7, "Alder Bridge"),
        ("=1+1", ""),
    ]
    assert status == 0 and "2 questions (1 with no answer)" in error_output


def test_csv_input_gives_official_json_output(squad2, tmp_path):
    (tmp_path / "q.csv").write_text(f"My questions\n\nID;Context;QUESTION\n007;{DEPOT};{ROUTE}\n")
    squad2("answer", tmp_path / "q.csv", "-o", tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes()) == {"007": "Alder Bridge"}


def test_csv_output_escapes_formulas(squad2, questions_path, tmp_path):
    squad2("answer", questions_path, "-o", tmp_path / "a.csv")
    first, second = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert (first["answer"], first["start"]) == ("Alder Bridge", "42")
    assert (second["id"], second["question"][:2]) == ("'=1+1", "'@")


def test_invalid_lines_are_reported_and_skipped(squad2, questions_path):
    questions_path.write_text("\n".join([json.dumps(ROWS[0]), "{oops", '{"question": "Why?"}', json.dumps(ROWS[1])]))
    status, output, error_output = squad2("answer", questions_path)
    assert status == 1 and len(output.splitlines()) == 2 and "line 2" in error_output and "line 3" in error_output


def test_interrupt_preserves_existing_output(squad2, questions_path, tmp_path, monkeypatch):
    def answer_until_interrupted(self, records):
        yield Reader.ask(self, ROUTE, next(records).context)
        raise KeyboardInterrupt

    (output_path := tmp_path / "a.jsonl").write_text("earlier")
    monkeypatch.setattr(Reader, "answer_records", answer_until_interrupted)
    assert squad2("answer", questions_path, "-o", output_path, "--force")[0] == 130
    assert output_path.read_text() == "earlier" and set(tmp_path.iterdir()) == {questions_path, output_path}


@pytest.mark.parametrize("name, message", [("questions.jsonl", "one of the inputs"), ("a.xlsx", ".csv")])
def test_invalid_output_path_is_refused(squad2, questions_path, name, message):
    expected_content = questions_path.read_bytes()
    status, _, error_output = squad2("answer", questions_path, "-o", questions_path.parent / name, "--force")
    assert status == 2 and message in error_output and questions_path.read_bytes() == expected_content


@pytest.mark.parametrize("filename", ["a.jsonl", "a.csv", "a.json"])
def test_rerun_replaces_only_unedited_output_of_same_file(squad2, questions_path, tmp_path, filename):
    output_path = tmp_path / filename
    assert squad2("answer", questions_path, "-o", output_path)[0] == 0
    questions_path.write_text(json.dumps(ROWS[0]))
    assert squad2("answer", questions_path, "-o", output_path, "--top-k", 1)[0] == 0

    status, _, error_output = squad2("answer", questions_path.copy(tmp_path / "other.jsonl"), "-o", output_path)
    assert status == 2 and "for questions.jsonl" in error_output

    output_path.write_bytes(edited_content := output_path.read_bytes().replace(b"Alder Bridge", b"Alder"))
    status, _, error_output = squad2("answer", questions_path, "-o", output_path)
    assert status == 2 and "was modified" in error_output and output_path.read_bytes() == edited_content
    assert squad2("answer", questions_path, "-o", output_path, "--force")[0] == 0


def test_gold_labels_in_official_form_are_preserved(squad2, questions_path, tmp_path):
    (gold_path := tmp_path / "gold.json").write_text(content := '{\n"7": "Alder Bridge",\n"=1+1": ""\n}\n')
    assert squad2("answer", questions_path, "-o", gold_path)[0] == 2 and gold_path.read_text() == content


def test_documents_option_answers_questions_without_context(squad2, tmp_path):
    (document_path := tmp_path / "documents/depot.md").parent.mkdir()
    document_path.write_text(f"# Buses\n\n{DEPOT}\n")
    (tmp_path / "q.csv").write_text(f"id,question\na,{ROUTE}\nb,Who painted the Mona Lisa?\n")
    arguments = ["answer", tmp_path / "q.csv", "--documents", document_path.parent, "-o"]
    assert squad2(*arguments, tmp_path / "a.csv")[0] == 0
    first, second = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [first[name] for name in ("id", "answer", "line", "heading")] == ["a", "Alder Bridge", "3", "Buses"]
    assert first["file"].endswith("depot.md") and (second["id"], second["answer"]) == ("b", "")
    status, _, error_output = squad2(*arguments, document_path, "--format", "jsonl", "--force")
    assert status == 2 and "one of the inputs" in error_output
