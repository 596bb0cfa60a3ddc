import gzip
import io
import json
import os
from contextlib import contextmanager

import pyarrow
import pyarrow.parquet
import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import stream_questions

ROW = {"context": "Bo is 9.", "question": "Who?"}
LINE = json.dumps(ROW) + "\n"
TEXT_FILES = {
    "plain.csv": "context,question\r\nBo is 9.,Who?\r\n",
    "excel.csv": "\ufeff[Draft]\n\ncontext;question\nBo is 9.;Who?\nA;B;C\n",
    "carriage-returns.tsv": "Title\rcontext\tquestion\rBo is 9.\tWho?",
    "one-line.json": json.dumps([ROW, ROW]),
    "indented.json": json.dumps({"data": [ROW] * 40}, indent=2),
    "row-per-line.json": f"[\n{LINE.strip()},\n{LINE}]",
    "split.json": '{"columns": [\n"context", "question"\n], "data": [\n["Bo is 9.", "Who?"]\n]}',
    "reserved-id.json": json.dumps([ROW, {**ROW, "id": "auto-1"}], indent=1),
    "plain.jsonl": LINE * 2,
    "text-first.jsonl": "Loading...\n" + LINE * 2,
    "truncated-first.jsonl": LINE[:20] + "\n" + LINE,
    "bracket-first.jsonl": "{\n" + LINE * 2,
}


@contextmanager
def open_pipe(data):
    """Yield the path of a pipe that holds `data`, and its open write end."""
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor, "rb"), open(write_descriptor, "wb", buffering=0) as writer:
        writer.write(data)
        yield f"/dev/fd/{read_descriptor}", writer


def read_items(path):
    return [str(item).removeprefix(str(path)) for item in stream_questions(path)]


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("name", [*TEXT_FILES, "q.xlsx", "q.parquet"])
def test_pipe_matches_named_file(write_file, make_workbook, name, is_compressed):
    if name == "q.xlsx":
        data = make_workbook([list(ROW), list(ROW.values())])
    elif name == "q.parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([ROW]), buffer := io.BytesIO())
        data = buffer.getvalue()
    else:
        data = TEXT_FILES[name].encode()
    expected = read_items(write_file(name, data))
    assert any("question='Who?'" in item for item in expected)
    with open_pipe(gzip.compress(data) if is_compressed else data) as (path, writer):
        writer.close()
        assert read_items(path) == expected


@pytest.mark.parametrize("first_line", ["", "not JSON\n", '{"question": "Wh\n'])
def test_jsonl_pipe_is_streamed_before_end_of_input(first_line):
    with open_pipe((first_line + LINE).encode()) as (path, writer):
        items = stream_questions(path)
        if first_line:
            assert isinstance(next(items), InputError)
        assert next(items).question == "Who?"
        writer.close()
        assert list(items) == []
