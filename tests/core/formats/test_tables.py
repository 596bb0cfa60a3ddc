import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions, stream_questions
from squad2_plugins.core.records import GoldAnswer, Record

TEXT = 'Agent 007, of "NA";\nborn 1998.'
HEADER = ["CONTEXT", "QUESTION", "ANSWER"]
ROWS = [[TEXT, "Who?", "007"], [TEXT, "From where?", "NA"], [TEXT, "Why?", ""]]
RECORDS = [
    Record("auto-1", "Who?", TEXT, (GoldAnswer("007", (6, 9)),)),
    Record("auto-2", "From where?", TEXT, (GoldAnswer("NA", (15, 17)),)),
    Record("auto-3", "Why?", TEXT, ()),
]
LAYOUTS = {
    "canonical": ([HEADER, *ROWS], []),
    "reversed columns": ([row[::-1] for row in [HEADER, *ROWS]], []),
    "synonyms": ([[" Passage", "question ", "Answer Text"], *ROWS], []),
    "empty rows": ([[], HEADER, ["", "", ""], *ROWS[:2], [" "], ROWS[2], []], []),
    "title": ([["Questions, by context"], [], HEADER, *ROWS], ["skipped 1 row above the header"]),
    "two headers": ([HEADER, ROWS[0], HEADER, *ROWS[1:]], ["skipped 1 row repeating the header"]),
    "total": ([HEADER, *ROWS, ["", "", "3"]], ["skipped 1 row with no question and no context"]),
    "index": ([["", *HEADER], *[["1", *row] for row in ROWS]], ['ignored 1 column ("column 1")']),
}


def format_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


CSV_FORMATTERS = {
    "q.csv": format_csv,
    "excel.csv": lambda rows: "\ufeff" + format_csv(rows, ";"),
    "q.tsv.gz": lambda rows: format_csv(rows, "\t"),
}


@pytest.mark.parametrize("name", [*CSV_FORMATTERS, "q.xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_table_layouts_give_equal_records(write_file, make_workbook, name, layout):
    rows, notes = LAYOUTS[layout]
    file = read_questions(write_file(name, CSV_FORMATTERS.get(name, make_workbook)(rows)))
    assert file.records == RECORDS
    assert len(file.notes) == len(notes)
    assert all(note in file.summary() for note in notes)


def test_large_cell_is_read_and_csv_field_limit_is_restored(write_file):
    limit, context = csv.field_size_limit(), "word " * 30_000 + "end"
    (record,) = read_questions(write_file("q.csv", format_csv([HEADER, [context, "What?", "end"]]))).records
    assert (record.golds, csv.field_size_limit()) == ((GoldAnswer("end", (150_000, 150_003)),), limit)


def test_optional_columns_are_read(write_file):
    text = (
        "id,context,question,answer,answer 2,answer_start,is_impossible\n"
        "007,a b a,Q?,a,b,4.0,FALSE\n"
        ",a b a,Q?,,,,TRUE\n"
    )
    file = read_questions(write_file("q.csv", text))
    assert [(record.id, record.golds) for record in file.records] == [
        ("007", (GoldAnswer("a", (4, 5)), GoldAnswer("b", (2, 3)))),
        ("auto-2", ()),
    ]
    assert file.repaired_ids == []


@pytest.mark.parametrize(
    ("cell", "golds"),
    [
        ("{'text': ['b'], 'answer_start': [2]}", (GoldAnswer("b", (2, 3)),)),
        ("{'text': array(['b'], dtype=object), 'answer_start': array([2], dtype=int32)}", (GoldAnswer("b", (2, 3)),)),
        ('["a", "b"]', (GoldAnswer("a", (0, 1)), GoldAnswer("b", (2, 3)))),
        ("['c']", (GoldAnswer("['c']", (4, 9)),)),
    ],
)
def test_serialized_answer_cell_is_parsed(write_file, cell, golds):
    assert (
        read_questions(write_file("q.csv", format_csv([HEADER, ["a b ['c']", "Q?", cell]]))).records[0].golds == golds
    )


def test_invalid_escape_in_serialized_list_is_literal(write_file, recwarn):
    file = read_questions(write_file("q.csv", format_csv([HEADER, [r"In C:\data", "Where?", r"['C:\data']"]])))
    assert file.records[0].golds == (GoldAnswer(r"C:\data", (3, 10)),)
    assert not recwarn.list


@pytest.mark.parametrize(
    ("name", "text", "context"),
    [
        ("q.csv", 'question, context, answer\nWho?, "Bo, 9", Bo\n', "Bo, 9"),
        ("q.csv", "sep=;\nquestion;context;answer\nWho?;Bo, 9;Bo\n", "Bo, 9"),
        ("q.tsv", 'question\tcontext\tanswer\nWho?\t"Bo" is 9\tBo\n', '"Bo" is 9'),
        ("q.csv", "question,context,text,answer_start\rWho?, Bo,Bo,1\r", " Bo"),
    ],
)
def test_nonstandard_csv_dialects_are_read(write_file, name, text, context):
    (record,) = read_questions(write_file(name, text)).records
    assert (record.context, record.context[slice(*record.golds[0].span)]) == (context, "Bo")


def test_short_row_is_padded_and_reported(write_file):
    file = read_questions(write_file("q.csv", "context,question,answer\nBo is 9.,Who?,Bo\nBo is 9.,Why?\n"))
    assert (file.records[1].golds, file.notes) == ((), ["read the missing cells of 1 row as blank (line 3)"])


def test_unlabelled_error_lists_ignored_columns(write_file):
    with pytest.raises(InputError, match=r'unlabelled.*ignored 1 column \("gold"\)'):
        read_questions(write_file("q.csv", "context,question,gold\nBo is 9.,Who?,Bo\n")).require_labels("training")


def test_workbook_reads_numbers_merged_cells_and_multiple_sheets(write_file, make_workbook):
    last_sheet = [HEADER, [TEXT, "When?", 1998], [None, "Who?", "007"]]
    data = make_workbook([["Read me"]], [HEADER, *ROWS], last_sheet, edit=lambda sheet: sheet.merge_cells("A2:A3"))
    file = read_questions(write_file("q.xlsx", data))
    assert file.records[:3] == RECORDS
    assert [(record.context, record.golds[0].text) for record in file.records[3:]] == [(TEXT, "1998"), (TEXT, "007")]
    assert file.notes == ['skipped the sheet "S1", which has no "question" and "context" columns']


def test_stream_continues_after_invalid_row(write_file):
    first_record, error, last_record = stream_questions(
        write_file("q.csv", 'context,question\n"A\nB",One?\nC, D,Two?\nE,Three?\n')
    )
    assert (first_record.question, last_record.question) == ("One?", "Three?")
    assert 'q.csv: line 4: expected 2 cells, as in the header, got 3 ("C", " D", "Two?")' in str(error)


cell_texts = st.text(" ab,;\t\"'\r\n|é😀", max_size=12)


@settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(cell_texts, cell_texts.map("{}?".format)), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_csv_cells_round_trip(write_file, rows, delimiter):
    records = read_questions(write_file("q.csv", format_csv([HEADER[:2], *rows], delimiter))).records
    assert [(record.context, record.question) for record in records] == rows


@pytest.mark.parametrize(
    "body",
    [
        "Bo is 9.,Who?,Bo\nIn May, Bo is 9.,Why?,",
        "In May, Bo is 9.,Why?,",
        "It costs $1,200.,Why?,",
        "In May, Bo is 9.,Why?,\nIn June, Al is 8.,Why?,",
        "Bo is 9.,In May, why?,\nBo is 9.,Who?,Bo",
    ],
)
def test_unquoted_delimiter_raises_cell_count_error(write_file, body):
    with pytest.raises(InputError, match="expected 3 cells, as in the header, got 4"):
        read_questions(write_file("q.csv", f"context,question,answer\n{body}\n"))


def test_trailing_delimiter_on_every_row_is_ignored(write_file):
    assert read_questions(write_file("q.csv", format_csv([HEADER, *[[*row, ""] for row in ROWS]]))).records == RECORDS


def test_exported_error_value_is_unlabelled_unless_context_contains_it(write_file):
    rows = [HEADER, ["It shows #N/A.", "What?", "#N/A"], ["Bo is 9.", "Who?", "#N/A"]]
    file = read_questions(write_file("q.csv", format_csv(rows)))
    assert [record.golds for record in file.records] == [(GoldAnswer("#N/A", (9, 13)),), None]
    assert file.notes == ['ignored error cells in 1 row (line 3, the error "#N/A")']
