import json

import pytest

from tests.cases import DEPOT, ROUTE


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("gold.jsonl", "other.jsonl"):
        (tmp_path / name).write_text(
            json.dumps({"id": "a", "question": ROUTE, "context": DEPOT, "answer": "Alder Bridge"})
        )
    (tmp_path / "old.json").write_text('{"a": "Alder"}')
    (tmp_path / "settings.json").write_text('{"server": {"port": 80}}')
    (tmp_path / "index.html").write_text("<h1>Home</h1>")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


def test_report_replaces_only_report_on_same_gold_file(squad2):
    assert squad2("report", "gold.jsonl", "--json", "m.json")[0] == 0
    assert squad2("report", "gold.jsonl", "old.json", "--json", "m.json")[0] == 0
    status, _, error_output = squad2("report", "other.jsonl")
    assert status == 2 and "report.html is the output of `squad2 report` for gold.jsonl" in error_output
    assert squad2("report", "other.jsonl", "--force")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old.json -o gold.jsonl --force", "one of the inputs"),
        ("old.json --json ./old.json --force", "one of the inputs"),
        ("--json old.json", "--force"),
        ("--json settings.json", "--force"),
        ("-o index.html", "--force"),
        ("-o same --json same", "both name"),
        ("-o .", "is a directory"),
        ("old.json old.json", "given twice"),
        ("old.json settings.json --names one", "its own name"),
        ("absent.json", "absent.json"),
        ("old.json --json gold.jsonl/m.json", "gold.jsonl"),
    ],
)
def test_invalid_arguments_change_no_file(squad2, tmp_path, arguments, message):
    expected_files = read_files(tmp_path)
    status, _, error_output = squad2("report", "gold.jsonl", *arguments.split())
    assert status == 2 and message in error_output.splitlines()[-1]
    assert read_files(tmp_path) == expected_files
