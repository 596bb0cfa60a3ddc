import json
import shutil
import subprocess
import sys

from squad2_plugins.cli import main


def read_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


def test_report_is_deterministic_and_does_not_import_torch(working_directory):
    arguments = ["report", "gold.jsonl", "weak.json", "strong.jsonl", "--json", "m.json"]
    script = (
        f"import sys; from squad2_plugins.cli import main; assert main({arguments}) == 0; "
        "assert not {'torch', 'allennlp', 'spacy'} & set(sys.modules)"
    )
    package_root = sys.modules["squad2_plugins"].__path__[0] + "/.."
    script = f"import sys; sys.path.insert(0, {package_root!r}); {script}"
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert all(text in output for text in ("22.22", "Minus weak", "+77.78", "better"))
    metrics = json.loads((working_directory / "m.json").read_text())
    assert {name: values["exact"] for name, values in metrics.items()} == {"weak": 0, "strong": 100}
    expected_files = read_files(working_directory)
    assert main(arguments) == 0
    assert read_files(working_directory) == expected_files


def test_unlabelled_questions_are_described_but_not_scored(working_directory, capsys):
    (working_directory / "new.jsonl").write_text('{"id": "10-end", "question": "Where?", "context": "Here."}\n')
    assert main(["report", "new.jsonl", "--json", "m.json"]) == 0
    assert json.loads((working_directory / "m.json").read_text())["new.jsonl"]["unlabelled"] == 1
    assert main(["report", "new.jsonl", "weak.json"]) == 2
    assert "scoring needs labels" in capsys.readouterr().err


def test_equal_file_names_are_disambiguated_and_missing_ids_are_printed(working_directory, capsys):
    for run in "ab":
        (working_directory / run).mkdir()
        shutil.copy("weak.json", working_directory / run / "p.json")
    (working_directory / "b" / "p.json").write_text('{"10-end": "x"}')
    assert main(["report", "gold.jsonl", "a/p.json", "b/p.json"]) == 0
    assert "b/p: 35 questions missing from the predictions, scored as wrong. Ids: '10-open'" in capsys.readouterr().err
