import pyarrow
import pyarrow.parquet
import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions
from tests.cases import DEPOT, ROUTE

ROWS = [
    {"context": DEPOT, "question": ROUTE, "answers": {"text": ["Alder Bridge", "Alder"], "answer_start": [42, 42]}},
    {"context": DEPOT, "question": "Who drives?", "answers": {"text": [], "answer_start": []}},
    {"context": "Closed.", "question": "Why?", "answers": None},
    {"context": "Bo is 9.", "question": "Who?", "answers": {"text": ["Bo"], "answer_start": None}},
]


@pytest.fixture
def read_table(tmp_path):
    def read_table(table, **options):
        pyarrow.parquet.write_table(table, tmp_path / "q.parquet", **options)
        return read_questions(tmp_path / "q.parquet")

    return read_table


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row_group_size": 3},
        {"use_dictionary": False, "compression": "zstd"},
        {"use_dictionary": False, "column_encoding": {"context": "DELTA_BYTE_ARRAY"}},
        {"use_dictionary": False, "column_encoding": {"question": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
)
def test_parquet_encodings_match_json(read_table, write_file, options):
    expected = read_questions(write_file("q.json", ROWS)).records
    assert read_table(pyarrow.Table.from_pylist(ROWS), **options).records == expected


def test_serialized_answers_are_parsed(read_table):
    table = pyarrow.Table.from_pylist([{**row, "answers": repr(row["answers"])} for row in ROWS[:2]])
    assert [len(record.golds) for record in read_table(table).records] == [2, 0]


@pytest.mark.parametrize("column", ["saved", "title"])
@pytest.mark.parametrize("data_type", [pyarrow.timestamp("ns"), pyarrow.time64("ns"), pyarrow.duration("ns")], ids=str)
def test_nanosecond_column_is_read_or_ignored(read_table, column, data_type):
    table = pyarrow.Table.from_pylist(ROWS).append_column(column, pyarrow.array([1, 2, 3, 4], data_type))
    assert len(read_table(table).records) == 4


def test_missing_column_error_lists_all_columns(read_table):
    with pytest.raises(InputError, match='got an object with the keys "question", "story"'):
        read_table(pyarrow.table({"question": ["Who?"], "story": ["Bo."]}))
