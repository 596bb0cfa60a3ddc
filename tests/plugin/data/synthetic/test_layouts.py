import random

from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.evaluation.metrics import get_answer_words
from squad2_plugins.core.records import GoldAnswer, Record
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.documents.blocks import Anchor, AnchoredText, DocumentBuilder
from squad2_plugins.plugin.data.synthetic.layouts import add_heading, build_table_row, format_as_list

ENUMERATION = "The fleet is old. Its vehicles include red buses, trams, and two ferries. They run daily."
SENTENCES = "The depot opens at six. Buses leave for Alder Bridge. Trams stay. Drivers rest at noon."


def make_record(question, context, answer, title=""):
    start = context.index(answer)
    return Record(0, question, context, (GoldAnswer(answer, (start, start + len(answer))),), title)


@given(st.sampled_from([ENUMERATION, SENTENCES]), st.sampled_from([add_heading, format_as_list]), st.data())
def test_answer_keeps_its_first_and_last_word(context, format_record, data):
    words = context.split()
    first = data.draw(st.integers(0, len(words) - 1))
    answer = " ".join(words[first : first + data.draw(st.integers(1, 4))]).rstrip(".,")
    record = make_record("What?", context, answer, "City_transit")
    result = format_record(record, tokenize(context), random.Random(data.draw(st.integers(0, 20))))
    if result is None:
        assert "and" in (answer.split()[0], answer.split()[-1])
    else:
        (gold,) = result.golds
        assert result.context != context and result.context[slice(*gold.span)] == gold.text
        assert (gold.text.split()[0].rstrip(".,:"), gold.text.split()[-1]) == (
            answer.split()[0].rstrip(".,"),
            answer.split()[-1],
        )


def test_enumeration_becomes_list():
    result = format_as_list(make_record("What?", ENUMERATION, "trams"), tokenize(ENUMERATION), random.Random(2))
    assert (
        result.context
        == "The fleet is old. Its vehicles include:\n- red buses\n- trams\n- two ferries\n\nThey run daily."
    )


def test_heading_never_contains_answer():
    assert add_heading(make_record("Where?", SENTENCES, "Alder Bridge"), tokenize(SENTENCES), random.Random(0)) is None


@given(st.integers(0, 20), st.booleans())
def test_table_row_has_document_format_and_at_most_one_answer(seed, is_answerable):
    cells = {"Fare route": "two euros", "Depot open date": "1990", "Number of buses run": "forty"}
    questions = ["What is the fare of the route?", "When did the depot open?", "How many buses run?"]
    context = "two euros, 1990, forty"
    records = [make_record(question, context, value) for question, value in zip(questions, cells.values(), strict=True)]
    records.append(make_record("What is the ticket price?", context, "euros"))
    result = build_table_row(records[0], records, is_answerable, random.Random(seed))
    assert get_answer_words(result.context).count("euros") == is_answerable
    assert [result.context[slice(*gold.span)] for gold in result.golds] == ["two euros"] * is_answerable
    names = sorted((name for name in cells if name in result.context), key=result.context.index)
    builder = DocumentBuilder()
    builder.add_table(names, [[AnchoredText(cells[name], [Anchor(0)]) for name in names]])
    assert builder.build_document().text == result.context
