import io
import json

import pytest

from tests.cases import DEPOT, FERRY, ROUTE


@pytest.fixture
def notes_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes/buses").mkdir(parents=True)
    (tmp_path / "notes/a.txt").write_text(FERRY)
    (tmp_path / "notes/buses/Depot.MD").write_bytes(f"\ufeff# Buses\r\n\r\n{DEPOT}\r\n".encode())
    (tmp_path / "notes/code.py").write_text("Route 12 ends at Elm Street.")
    return tmp_path / "notes"


def test_output_shows_answer_sentence_and_location(squad2, notes_directory):
    status, output, _ = squad2("ask", ROUTE, "notes")
    headline, sentence, location = map(str.strip, output.splitlines()[:3])
    assert status == 0 and headline.startswith("Alder Bridge  (confidence ")
    assert (sentence, location) == ("Route 12 ends at [Alder Bridge].", "notes/buses/Depot.MD:3 (Buses)")


def test_json_offsets_index_source_file(squad2, notes_directory):
    answer = json.loads(squad2("ask", ROUTE, "notes", "--json")[1])
    text = (notes_directory.parent / answer["file"]).read_bytes().decode("utf-8-sig")
    assert text[answer["start"] : answer["end"]] == answer["answer"] == "Alder Bridge"
    assert (answer["line"], answer["sentence"]) == (3, "Route 12 ends at Alder Bridge.")
    assert answer["skipped"] == [{"file": "notes/code.py", "reason": "unsupported file type"}]


def test_abstention_prints_best_guess(squad2, notes_directory):
    status, output, _ = squad2("ask", "Who painted the Mona Lisa?", "notes")
    assert status == 0 and output.startswith("No answer") and "Best guess: " in output


def test_control_characters_from_stdin_are_escaped(squad2, monkeypatch):
    text = "Route 12 \x1b ends at Alder Bridge."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    output = squad2("ask", ROUTE)[1]
    assert "\x1b" not in output and r"Route 12 \x1b ends at [Alder Bridge]" in output


def test_unreadable_file_is_skipped_in_directory_and_rejected_when_named(squad2, notes_directory):
    (notes_directory / "scan.txt").write_bytes(b"%PDF-1.4\0")
    status, output, error = squad2("ask", ROUTE, "notes")
    assert status == 0 and "Alder Bridge" in output
    assert "skipped notes/scan.txt" in error and "skipped notes/code.py: unsupported file type" in error
    assert squad2("ask", ROUTE, "notes/scan.txt")[0] == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["notes/a.txt", ROUTE], "give the question first"),
        (["Where", "does", "it", "end", "notes"], "needs quotes"),
        ([ROUTE, "missing.txt"], "missing.txt"),
        ([ROUTE, "notes", "--threshold", "40"], "from 0 to 1"),
    ],
)
def test_invalid_arguments_exit_with_status_2(squad2, notes_directory, arguments, message):
    status, _, error = squad2("ask", *arguments)
    assert status == 2 and message in error


def test_list_and_command_keep_their_lines(squad2, tmp_path):
    path = tmp_path / "kit.md"
    path.write_text(
        "Drivers carry these items:\n\n- a radio\n- a map\n\n# Help\n\nTo reset the meter, run:\n\n    reset\n"
    )
    lines = squad2("ask", "Which items do drivers carry?", path)[1].splitlines()
    assert lines[0].startswith("Drivers carry these items:") and lines[1:3] == ["  - a radio", "  - a map"]
    lines = squad2("ask", "How do I reset the meter?", path)[1].splitlines()
    assert lines[0].startswith("To reset the meter, run:") and lines[1] == "  reset"


def test_unlikely_alternatives_are_printed_only_with_top_k(squad2, notes_directory):
    assert "Or: " not in squad2("ask", ROUTE, "notes")[1]
    assert "Or: " in squad2("ask", ROUTE, "notes", "--top-k", "2")[1]
