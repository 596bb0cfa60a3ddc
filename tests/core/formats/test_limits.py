"""Files that expand when read. One subprocess reads them all under limits on CPU time and memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from squad2_plugins.core import limits
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions
from tests.cases import ROOT

MEGABYTE = 1 << 20
CSV = b"context,question\nBo is 9.,Who?\n"
LINE = b'{"context": "Bo is 9.", "question": "Who?"}\n'
SHEET = [["context", "question"], ["Bo is 9.", "Who?"]]
# RLIMIT_DATA only stops a regression from exhausting the host. The assertion is on the peak resident set size.
READER_SCRIPT = """
import json, pathlib, re, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions, stream_questions
for path in sys.argv[1:]:
    for count_questions in (lambda: len(read_questions(path).records), lambda: sum(1 for _ in stream_questions(path))):
        try:
            result = f"read {count_questions()}"
        except InputError as error:
            result = str(error)
        peak_kilobytes = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
        print(json.dumps([pathlib.Path(path).name, result, peak_kilobytes]))
"""


def make_gzip_bomb(prefix, unit, megabytes=3000):
    return gzip.compress(prefix) + gzip.compress(unit * (MEGABYTE // len(unit))) * megabytes


def insert_sheet_xml(workbook, xml):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", xml + b"</sheetData>"))
    return output.getvalue()


def make_parquet(context, row_count, **options):
    indices = pyarrow.repeat(pyarrow.scalar(0, "int8"), row_count)
    columns = {"context": context, "question": "Who?"}
    table = pyarrow.table(
        {name: pyarrow.DictionaryArray.from_arrays(indices, [text]) for name, text in columns.items()}
    )
    pyarrow.parquet.write_table(table, buffer := io.BytesIO(), store_schema=False, compression="zstd", **options)
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_expanding_files_are_read_or_rejected_within_400_megabytes(tmp_path, make_workbook):
    workbook = make_workbook(SHEET)
    wide_rows = b'<row><c r="XFD1"><v>1</v></c></row>' * 5_000
    cases = {
        "blank-lines.csv.gz": (make_gzip_bomb(CSV, b"\n"), "limit"),
        "blank-lines.jsonl.gz": (make_gzip_bomb(LINE, b"\n"), "limit"),
        "blank-lines.csv": (CSV + b"\n" * 30_000_000, "consecutive blank lines"),
        "commas.csv": (CSV + b"," * 5_000_000, "unquoted values"),
        "empty-lists.jsonl": (LINE + b"[" + b"[]," * 2_000_000, "unquoted values"),
        "commas.csv.gz": (make_gzip_bomb(CSV, b",", 30), "values"),
        "empty-lists.json.gz": (make_gzip_bomb(b"[", b"[],", 30), "values"),
        "one-string.json.gz": (make_gzip_bomb(b'"', b"a"), "bytes"),
        "one-line.jsonl.gz": (make_gzip_bomb(LINE, b"a"), "bytes"),
        "one-line.jsonl": (LINE, "limit of 67,108,864 bytes"),
        "one-line.csv": (CSV, "limit of 67,108,864 bytes"),
        "stray-cell.xlsx": (make_workbook(SHEET, edit=lambda sheet: sheet.cell(1_048_576, 16_384, "x")), "read 1"),
        "wide-rows.xlsx": (insert_sheet_xml(workbook, wide_rows), "read 1"),
        "padding.xlsx": (insert_sheet_xml(workbook, b" " * 40 * MEGABYTE), "bytes"),
        "nested.xlsx": (insert_sheet_xml(workbook, b"<a>" * 1_000_000), "values"),
        "repeated-context.parquet": (make_parquet("a " * 50_000, 10_000), "read 10000"),
        "many-rows.parquet": (make_parquet("Bo is 9.", 3_000_000), "values"),
        "one-string.parquet": (make_parquet("a" * 40 * MEGABYTE, 1), "bytes"),
    }
    for name, (data, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            file.write(data)
            if name in ("one-line.jsonl", "one-line.csv"):
                file.truncate(1 << 30)  # Sparse: a line of a billion NUL bytes.
    command = [sys.executable, "-c", READER_SCRIPT, *(str(tmp_path / name) for name in cases)]
    lines = subprocess.check_output(command, cwd=ROOT, timeout=300).splitlines()
    assert len(lines) == 2 * len(cases)
    for name, result, peak_kilobytes in map(json.loads, lines):
        assert cases[name][1] in result, name
        assert peak_kilobytes < 400_000, name


def test_repeated_contexts_beyond_base_allowance_are_read(write_file, monkeypatch):
    monkeypatch.setattr(limits, "BASE_DECOMPRESSED_BYTES", 0)
    monkeypatch.setattr(limits, "BASE_DECOMPRESSED_VALUES", 0)
    context = " ".join(f"In year {number}, the depot opened another route to the bridge." for number in range(80))
    rows = [{"id": number, "context": context, "question": f"Which is {number}?"} for number in range(2000)]
    assert len(read_questions(write_file("q.jsonl.gz", rows)).records) == 2000


def test_sheet_cell_limit_counts_rows_times_used_columns(write_file, make_workbook, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 8)
    with pytest.raises(InputError, match="limit of 8 cells"):
        read_questions(write_file("q.xlsx", make_workbook([*SHEET, [None, None, "x"]])))
