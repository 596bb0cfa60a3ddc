import gzip
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core.text.retrieval import InvertedIndex
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.documents import snapshot, sources
from squad2_plugins.documents.collection import Collection
from tests.cases import DEPOT, FERRY, ROUTE


@pytest.fixture(autouse=True)
def documents_directory(tmp_path, monkeypatch):
    (tmp_path / "project/docs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("docs/depot.md").write_text(DEPOT)
    Path("docs/ferry.txt").write_text(FERRY)


def load_with_notices(*paths):
    notices = []
    return Collection.from_paths(paths, notify=notices.append), notices


def test_every_skipped_entry_is_named_with_reason(tmp_path):
    (tmp_path / "outside.txt").write_text("Route 12 ends at Elm Street.")
    Path("docs/link.txt").symlink_to(tmp_path / "outside.txt")
    Path("docs/same.md").symlink_to("depot.md")
    Path("docs/loop").symlink_to(".")
    Path("docs/node_modules").mkdir()
    os.mkfifo("docs/pipe.txt")
    Path("docs/packed.md.gz").write_bytes(gzip.compress(b"Trams run."))
    for name in (".env", "a.png", "empty.md", "LICENSE"):
        Path("docs", name).write_text("" if name == "empty.md" else "Text.")
    collection, notices = load_with_notices("docs", "docs/ferry.txt")
    assert sorted(collection.files) == ["docs/LICENSE", "docs/depot.md", "docs/ferry.txt", "docs/packed.md.gz"]
    assert dict(collection.skipped) == {
        "docs/.env": "hidden",
        "docs/a.png": "unsupported file type",
        "docs/empty.md": "has no text",
        "docs/link.txt": "symbolic link that leaves the given paths",
        "docs/node_modules": "dependency directory",
        "docs/pipe.txt": "unsupported file type",
    }
    assert "skipped 2 files (unsupported file type): docs/a.png, docs/pipe.txt" in notices


def test_size_limit_applies_to_decompressed_content(monkeypatch):
    monkeypatch.setattr(sources, "MAX_TEXT_FILE_BYTES", 1000)
    Path("large.txt.gz").write_bytes(gzip.compress(b"a " * 1000))
    with pytest.raises(InputError, match=r"large.txt.gz: exceeds the limit of 1,000 bytes"):
        Collection.from_paths("large.txt.gz")


def test_collection_over_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_COLLECTION_BYTES", 100)
    with pytest.raises(InputError, match="collection exceeds the limit"):
        Collection.from_paths("docs")


def test_loaded_index_gives_same_answer_without_parsing(reader, monkeypatch):
    collection = Collection.from_paths("docs")
    collection.save("docs.index")
    monkeypatch.setattr(snapshot, "parse_bytes", None)
    loaded, notices = load_with_notices("docs.index")
    assert reader.ask(ROUTE, loaded) == reader.ask(ROUTE, collection) and not notices


def test_index_copied_with_documents_is_current(reader, tmp_path, monkeypatch):
    Collection.from_paths("docs").save("out/docs.index")
    shutil.copytree(".", tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    collection, notices = load_with_notices("copy/out/docs.index")
    assert reader.ask(ROUTE, collection).location == "copy/docs/depot.md:1" and not notices


def test_outdated_index_answers_from_current_files(reader):
    Collection.from_paths("docs").save("docs.index")
    status = os.stat("docs/depot.md")
    Path("docs/depot.md").write_text(DEPOT.replace("Alder", "Birch"))
    os.utime("docs/depot.md", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("docs/ferry.txt").unlink()
    collection, (notice,) = load_with_notices("docs.index")
    assert reader.ask(ROUTE, collection).answer == "Birch Bridge"
    assert notice.startswith("docs.index is out of date: 2 files changed (docs/depot.md, docs/ferry.txt)")


def test_index_without_documents_answers_with_notice(reader):
    Collection.from_paths("docs").save("docs.index")
    shutil.rmtree("docs")
    collection, (notice,) = load_with_notices("docs.index")
    assert reader.ask(ROUTE, collection).answer == "Alder Bridge" and "may be out of date" in notice
    assert collection.detached_files == collection.files


def test_indexes_and_files_combine_without_duplicates():
    Path("tram.txt").write_text("Trams run.")
    Collection.from_paths("docs").save("a.index")
    Collection.from_paths("docs/ferry.txt").save("b.index")
    collection, notices = load_with_notices("a.index", "b.index", "tram.txt", "docs/depot.md")
    assert sorted(collection.files) == ["docs/depot.md", "docs/ferry.txt", "tram.txt"]
    assert collection.passage_count == 3 and not notices


def test_open_collection_follows_file_changes(reader):
    collection = Collection.from_paths("docs")
    Path("docs/depot.md").unlink()
    Path("docs/new.md").write_text("Route 12 ends at Elm Street.")
    with ThreadPoolExecutor(4) as pool:
        assert {answer.answer for answer in pool.map(reader.ask, [ROUTE] * 4, [collection] * 4)} == {"Elm Street"}
    shutil.rmtree("docs")
    with pytest.raises(InputError, match="no text"):
        reader.ask(ROUTE, collection)


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda data: data[:-40], "damaged"),
        (lambda data: data[:60], "damaged"),
        (lambda data: data.replace(b"Alder", b"Birch"), "damaged"),
        (lambda data: data.replace(b'"format_version": 1', b'"format_version": 9'), "format version 9"),
        (lambda data: b"text", "not an index"),
    ],
)
def test_invalid_index_is_rejected(edit, message):
    Collection.from_paths("docs").save("docs.index")
    Path("docs.index").write_bytes(edit(Path("docs.index").read_bytes()))
    with pytest.raises(InputError, match=message):
        Collection.load("docs.index")


def test_format_version_1_stays_readable(reader):
    shutil.copy(Path(__file__).with_name("version_1.index"), "stored.index")
    answer = reader.ask(ROUTE, load_with_notices("stored.index")[0])
    assert (answer.answer, answer.location, answer.heading) == ("Alder Bridge", "manual/buses.md:3", "Buses")


def build_index(windows):
    words = tokenize(" ".join(word for window in windows for word in window)).words
    return InvertedIndex.from_words(words, np.array(list(map(len, windows)), dtype=int))


@given(
    st.lists(st.lists(st.tuples(st.lists(st.sampled_from(["bus", "tram", "ferry", "9"])), st.booleans())), min_size=1)
)
def test_merged_and_filtered_index_equals_rebuilt_index(groups):
    merged = InvertedIndex.concatenate([build_index([window for window, _ in group]) for group in groups])
    entries = [entry for group in groups for entry in group]
    actual = merged.select_windows(np.array([is_kept for _, is_kept in entries], dtype=bool))
    expected = build_index([window for window, is_kept in entries if is_kept])
    for name, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(actual, name), array, name)


@given(
    st.lists(st.sampled_from(["man", "Aged", "n't", "'s", "U.S.", "1,5", *"-.,é\u00ad\u2010\u0301\u200b \t\r\n\x1c"]))
)
def test_cached_word_encoding_equals_tokenizer(fragments):
    text = "".join(fragments)
    assert snapshot.WordEncoder().encode_text(text) == tokenize(text).words.tobytes()
