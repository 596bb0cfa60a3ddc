import gzip
import io
import json

import openpyxl
import pytest


@pytest.fixture
def write_file(tmp_path):
    """Write bytes, text or a JSON value (a list of lines for `.jsonl`), gzipped if the name ends in `.gz`."""

    def write_file(name, content):
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content)) if ".jsonl" in name.lower() else json.dumps(content)
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write_file


@pytest.fixture
def make_workbook():
    """Return the bytes of a workbook with sheets S1, S2, ... `edit` may modify the last sheet before it is saved."""

    def make_workbook(*sheets, edit=None):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for number, rows in enumerate(sheets, 1):
            sheet = workbook.create_sheet(f"S{number}")
            for row in rows:
                sheet.append(row)
        if edit:
            edit(sheet)
        buffer = io.BytesIO()
        workbook.save(buffer)
        return buffer.getvalue()

    return make_workbook
