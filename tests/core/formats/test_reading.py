import gzip
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import squad2_plugins
from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions, stream_questions
from squad2_plugins.core.records import Record

ROW = {"question": "Who?", "context": "Bo is 9."}
LINE = json.dumps(ROW) + "\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.json", {"items": [], "n": 0}, 'expected an object with "question" and "context"'),
        ("q.json", {"data": [{"paragraphs": [{"qas": []}]}]}, 'data[0].paragraphs[0]: expected "context"'),
        ("q.json", [ROW, {**ROW, "id": 5, "context": None}], '[1] (id 5): "context" must be a string, got null'),
        ("q.json", '{"data": [\n{"title": "Bus', "line 2, column 11: not valid JSON (Unterminated string)"),
        ("q.json", "[" * 500_000, "line 1: the JSON is nested too deeply"),
        ("q.json", b'{\n"a": "caf\xe9"}', "line 2: the byte 0xE9 is not UTF-8"),
        ("q.json", "", "expected at least one question"),
        ("q.json", {"data": []}, "expected at least one question"),
        ("q.jsonl", LINE + "\n" + LINE[:19], "line 3, column 20: not valid JSON"),
        ("q.jsonl", [ROW, {"context": "", "qas": [{"id": 1}]}], "line 2, qas[0] (id 1): expected an object"),
        ("q.csv", "My file\nfrage;question\n", 'expected a header row with "question" and "context"'),
        ("q.csv", "question,context,Question\n", 'expected one "question" column, got the columns'),
        ("q.csv", 'question,context\nWho?,"Bo\nWhy?,Al\n', "line 2: the row cannot be split into cells"),
        ("q.csv", b"question,context\nWho?,Zo\xeb\n", "line 2: the byte 0xEB is not UTF-8"),
        ("q.csv", "question,context\n", "expected at least one question"),
        ("q.xlsx", "question,context\n", "cannot be opened as a workbook"),
        ("q.parquet", "question,context\n", "cannot be read as Parquet"),
        ("q.pdf", "%PDF-1.7", "unknown format"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_invalid_file_error_has_location_and_cause(write_file, name, content, message):
    path = write_file(name, content)
    with pytest.raises(InputError) as raised:
        read_questions(path)
    assert str(raised.value).startswith(f"{path}: {message}")


@pytest.mark.parametrize("read_file", [read_questions, lambda path: list(stream_questions(path))])
def test_missing_or_truncated_file_raises_input_error(tmp_path, read_file):
    path = tmp_path / "q.jsonl.gz"
    with pytest.raises(InputError, match=r"q\.jsonl\.gz: cannot be read: No such file"):
        read_file(path)
    path.write_bytes(gzip.compress(LINE.encode())[:-9])
    with pytest.raises(InputError, match=r"q\.jsonl\.gz: cannot be decompressed"):
        read_file(path)


@pytest.mark.parametrize("name", ["q.jsonl", "q.jsonl.gz"])
def test_file_size_limit_applies_after_decompression_except_to_streams(write_file, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    path = write_file(name, LINE * 100)
    with pytest.raises(InputError, match="file exceeds the limit of 1,000 bytes"):
        read_questions(path)
    assert [record.question for record in stream_questions(path)] == ["Who?"] * 100


def test_length_limit_error_has_location(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARACTERS", 10)
    with pytest.raises(InputError, match=r'line 2 \(id "x"\): the document has 11 characters'):
        read_questions(write_file("q.jsonl", [ROW, {**ROW, "id": "x", "context": "a" * 11}]))
    with pytest.raises(InputError, match="line 1: the question has 2,001 characters"):
        read_questions(write_file("q.jsonl", [{**ROW, "question": "a" * 2001}]))


def test_question_length_limit_ignores_repeated_whitespace(write_file):
    assert (
        read_questions(write_file("q.json", {**ROW, "question": " " * 25_000 + "Who?"})).records[0].question == "Who?"
    )


def test_blank_questions_and_contexts_are_kept_and_reported(write_file):
    file = read_questions(write_file("q.jsonl", [ROW, {**ROW, "question": " "}, {**ROW, "context": ""}]))
    assert (len(file.records), file.blank_ids) == (3, ["auto-2", "auto-3"])


@pytest.mark.parametrize("invalid_line", [b"{", b'{"question": "Who?"}', b"\xe9", b"4"])
@pytest.mark.parametrize("index", [0, 1])
def test_stream_continues_after_invalid_line(write_file, invalid_line, index):
    lines = [json.dumps({**ROW, "answers": True}).encode()] * 2
    lines.insert(index, invalid_line)
    items = list(stream_questions(write_file("q.jsonl.gz", b"\n".join(lines))))
    assert f"q.jsonl.gz: line {index + 1}" in str(items.pop(index))
    assert items == [Record(f"auto-{2 - index}", "Who?", "Bo is 9."), Record("auto-3", "Who?", "Bo is 9.")]


def test_stream_generated_id_avoids_later_id(write_file):
    path = write_file("q.jsonl", [ROW, {**ROW, "id": "auto-1"}])
    assert [record.id for record in stream_questions(path)] == ["auto-1_", "auto-1"]


def test_stream_uses_constant_memory(write_file):
    path = write_file("q.jsonl.gz", [{**ROW, "context": f"{number} " * 2500} for number in range(1000, 1400)])
    tracemalloc.start()
    try:
        character_count = sum(len(record.context) for record in stream_questions(path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert character_count == 5_000_000
    assert peak < 2_000_000


def test_import_loads_no_slow_dependency():
    code = "import sys, squad2_plugins.core.formats; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=Path(squad2_plugins.__file__).parents[1])
    assert not {"torch", "allennlp", "pandas", "numpy", "pyarrow", "openpyxl"} & set(modules.decode().split())


KEYS = st.sampled_from(
    [
        *("data", "paragraphs", "qas", "questions", "question", "context", "ctxs", "id", "title", "is_impossible"),
        *("answers", "text", "answer_start", "detected_answers", "char_spans", "annotations", "result", "value"),
        *("start", "end"),
    ]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.sampled_from(["", "Bo", "9", " "]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.dictionaries(KEYS, json_values, max_size=3))
def test_arbitrary_json_is_read_or_raises_input_error(write_file, extra_fields):
    path = write_file("q.json", {**ROW, **extra_fields})
    try:
        file = read_questions(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
        assert "got " in str(error) or "has no row" in str(error)
    else:
        assert list(stream_questions(path)) == [
            Record(record.id, record.question, record.context, None, record.title) for record in file.records
        ]
