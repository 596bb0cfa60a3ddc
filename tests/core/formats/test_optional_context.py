import io

import pyarrow
import pyarrow.parquet
import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import stream_questions
from squad2_plugins.core.records import Record

QUESTIONS = ["In May, who drives; and why?", '"Alder" is what?']
EXPECTED = [Record(f"auto-{number}", question, "") for number, question in enumerate(QUESTIONS, 1)]
FILES = {
    "lines.txt": "\r\n\r\n".join(QUESTIONS),
    "unquoted.csv": "\n".join(["Question", *QUESTIONS]),
    "quoted.csv": 'question\n"In May, who drives; and why?"\n"""Alder"" is what?"',
    "ids.tsv": "\n".join(["id\tquestion", *(f"\t{question}" for question in QUESTIONS)]),
    "strings.json": QUESTIONS,
    "list.json": {"questions": QUESTIONS},
    "column.json": {"question": dict(enumerate(QUESTIONS))},
    "rows.jsonl": [{"question": question} for question in QUESTIONS],
}


@pytest.mark.parametrize("name", [*FILES, "q.xlsx", "q.parquet"])
def test_context_is_optional_only_on_request(write_file, make_workbook, name):
    if name == "q.xlsx":
        content = make_workbook([[text] for text in ("question", *QUESTIONS)])
    elif name == "q.parquet":
        pyarrow.parquet.write_table(pyarrow.table({"question": QUESTIONS}), buffer := io.BytesIO())
        content = buffer.getvalue()
    else:
        content = FILES[name]
    path = write_file(name, content)
    assert list(stream_questions(path, require_context=False)) == EXPECTED
    with pytest.raises(InputError, match="context"):
        raise next(stream_questions(path))


def test_csv_without_question_column_is_rejected(write_file):
    with pytest.raises(InputError, match='expected a header row with "question", got the columns "id", "frage"'):
        list(stream_questions(write_file("q.csv", "id,frage\n1,Wer?"), require_context=False))
