import io
import zipfile
from datetime import date, time

import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions, stream_questions
from squad2_plugins.core.records import GoldAnswer, Record

HEADER = ["context", "question", "answer", "id", "is_impossible", "comment"]
ROW = ["Bo is 9.", "Who?", "Bo"]
ERRORS = ["#N/A", "#REF!", "#DIV/0!", "=A1"]


@pytest.fixture
def read_workbook(write_file, make_workbook):
    return lambda *sheets, edit=None: read_questions(write_file("q.xlsx", make_workbook(*sheets, edit=edit)))


@pytest.mark.parametrize("error", ERRORS)
def test_error_in_label_cell_is_unlabelled(read_workbook, error):
    file = read_workbook([HEADER, ROW, [*ROW[:2], error], [*ROW[:2], None, None, error]])
    assert file.unlabelled_ids == ["auto-2", "auto-3"]
    with pytest.raises(InputError, match=r"error cells in 2 rows .* in cell C3"):
        file.require_labels("training")


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize(("index", "cell"), [(0, "A2"), (1, "B2")])
def test_error_in_context_or_question_names_cell(read_workbook, error, index, cell):
    with pytest.raises(InputError, match=f'row 2: "{HEADER[index]}" must be text, got .* in cell {cell}'):
        read_workbook([HEADER, [*ROW[:index], error, *ROW[index + 1 :]]])


def test_error_in_other_cell_keeps_label(read_workbook):
    file = read_workbook([HEADER, [*ROW, "#N/A", "#N/A", "#N/A"]])
    assert file.records == [Record("auto-1", "Who?", "Bo is 9.", (GoldAnswer("Bo", (0, 2)),))]
    assert "cell D2" in file.summary()


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (0.05, "0%", "5%"),
        (1200, '"$"#,##0', "$1,200"),
        (time(9, 30), "h:mm", "9:30"),
        (2.5, "0.00", "2.50"),
        (date(2020, 3, 5), "mmmm yyyy", "March 2020"),
        (date(2020, 3, 5), "mm-dd-yy", "3/5/2020"),
        (date(2020, 3, 5), "mm-dd-yy", "05/03/2020"),
        (1200, BUILTIN_FORMATS[44], "$1,200.00"),
        (True, "General", "TRUE"),
    ],
)
def test_cell_is_read_as_displayed(read_workbook, value, code, expected):
    rows = [HEADER, [f"It is {expected} now.", "What?", value]]
    file = read_workbook(rows, edit=lambda sheet: setattr(sheet["C2"], "number_format", code))
    assert file.records[0].golds == (GoldAnswer(expected, (6, 6 + len(expected))),)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_skipped_and_reported(write_file, make_workbook, state):
    def hide_sheet(sheet):
        sheet.sheet_state = state

    path = write_file("q.xlsx", make_workbook([HEADER, ROW], [HEADER, ROW], edit=hide_sheet))
    notes = []
    assert len(list(stream_questions(path, notes))) == 1
    assert notes == read_questions(path).notes == ['skipped the hidden sheet "S2"']
    with pytest.raises(InputError, match=r'expected a header row.*hidden sheet "S2"'):
        read_questions(write_file("q.xlsx", make_workbook([["Read me"]], [HEADER, ROW], edit=hide_sheet)))


def test_formula_results_and_escaped_characters_are_read(write_file, make_workbook):
    workbook = make_workbook([HEADER, ["Bo_x000D_Al", "Who?", "=Z1"], ["Bo", "Why?", "=Z2"], ["Bo", "When?", "=Z3"]])
    results = {
        b'<c r="C2"><f>Z1</f><v /></c>': b'<c r="C2" t="str"><f>Z1</f><v>Al</v></c>',
        b'<c r="C3"><f>Z2</f><v /></c>': b'<c r="C3" t="str"><f>Z2</f><v></v></c>',
        b'<c r="C4"><f>Z3</f><v /></c>': b'<c r="C4"><f>Z3</f><v>0</v></c>',  # XlsxWriter's placeholder.
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            xml = source.read(name).replace(b"<v></v>", b"<v />")
            for old, new in results.items():
                xml = xml.replace(old, new)
            target.writestr(name, xml)
    records = read_questions(write_file("q.xlsx", buffer.getvalue())).records
    assert records[0].context == "Bo\rAl"
    assert [record.golds for record in records] == [(GoldAnswer("Al", (3, 5)),), (), None]
