from pathlib import Path

import pytest

from squad2_plugins.documents import snapshot
from tests.cases import DEPOT, FERRY, ROUTE


@pytest.fixture(autouse=True)
def documents_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    Path("docs/depot.md").write_text(DEPOT)
    Path("docs/ferry.txt").write_text(FERRY)


def test_second_run_reads_only_changed_files(squad2, monkeypatch):
    assert squad2("index", "docs", "-o", "docs.index")[1].startswith("docs.index: 2 passages from 2 files (2 added")
    Path("docs/depot.md").write_text("Route 12 ends at Elm Street.")
    Path("docs/logo.png").touch()
    read_names, read_source = [], snapshot.read_source
    monkeypatch.setattr(snapshot, "read_source", lambda source: read_names.append(source.name) or read_source(source))
    _, output, error = squad2("index", "docs", "-o", "docs.index")
    assert "(0 added, 1 modified, 1 unchanged); 0 removed, 1 skipped" in output and "docs/logo.png" in error
    _, output, error = squad2("ask", ROUTE, "docs.index")
    assert output.startswith("Elm Street") and "out of date" not in error
    assert read_names == ["docs/depot.md"]


def test_other_output_is_replaced_only_with_force(squad2):
    Path("notes.txt").write_text("Keep this.")
    assert "--force" in squad2("index", "docs", "-o", "notes.txt")[2]
    assert Path("notes.txt").read_text() == "Keep this."
    assert squad2("index", "docs", "-o", "notes.txt", "--force")[0] == 0
    assert "is an index of other paths (docs)" in squad2("index", "docs/ferry.txt", "-o", "notes.txt")[2]


@pytest.mark.parametrize("paths", [["docs/depot.md"], ["docs"]])
def test_document_is_never_replaced_by_its_index(squad2, paths):
    assert squad2("index", *paths, "-o", "docs/depot.md", "--force")[0] == 2
    assert Path("docs/depot.md").read_text() == DEPOT


def test_damaged_index_is_rebuilt(squad2):
    squad2("index", "docs", "-o", "docs.index")
    Path("docs.index").write_bytes(Path("docs.index").read_bytes()[:-1])
    assert "damaged" in squad2("ask", ROUTE, "docs.index")[2]
    assert squad2("index", "docs", "-o", "docs.index")[0] == squad2("ask", ROUTE, "docs.index")[0] == 0
