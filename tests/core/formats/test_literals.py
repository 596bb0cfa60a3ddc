import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formats.literals import parse_literal
from squad2_plugins.core.records import GoldAnswer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("['a' 'b'\n \"c's\"]", ["a", "b", "c's"]),
        ("[  4 -1 120]", [4, -1, 120]),
        ("[4. 2.5]", [4, 2.5]),
        ("[{'text': 'a'}\n {'text': 'null' }]", [{"text": "a"}, {"text": "null"}]),
        ("array(['a', 'array(b)'], dtype='<U8')", ["a", "array(b)"]),
        ("{'text': [np.str_('a')], 'answer_start': [np.int64(3)]}", {"text": ["a"], "answer_start": [3]}),
        ("('a', 'b')", ["a", "b"]),
        (r'[{"text": "km\/h \ud83d\ude8c", "end": null}]', [{"text": "km/h 🚌", "end": None}]),
        ("[nan]", [None]),
        ("{}", {}),
    ],
)
def test_parse_literal_reads_json_python_and_numpy(text, expected):
    assert parse_literal(text) == expected


@pytest.mark.parametrize("text", ["[sic]", "['a' ... 'z']", "{'a'}", "('a')", "['a", "[1] Smith", "[" * 5000 + "]"])
def test_parse_literal_returns_other_text_unchanged(text):
    assert parse_literal(text) == text


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text("ab '\"\\[],\n1é", max_size=8), max_size=5))
def test_parse_literal_inverts_serialization(texts):
    array = np.array(texts, dtype=object)
    for serialized in (json.dumps(texts), repr(texts), str(array), repr(array)):
        assert parse_literal(serialized) == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "context,question,answers.text,answers.answer_start\na b a,Q?,['a' 'b'],[4 2]"),
        ("q.csv", 'text,question,answer\na b a,Q?,"[{""start"":4,""end"":5},{""start"":2,""end"":3,""x"":null}]"'),
        ("q.jsonl", [{"context": "a b a", "question": "Q?", "answers.text": "['a' 'b']", "answer_start": "[4 2]"}]),
        ("q.json", {"context": "a b a", "question": "Q?", "answers": {"text": '["a", "b"]', "answer_start": "[4, 2]"}}),
    ],
)
def test_serialized_answers_and_offsets_are_read(write_file, name, content):
    golds = read_questions(write_file(name, content)).records[0].golds
    assert golds == (GoldAnswer("a", (4, 5)), GoldAnswer("b", (2, 3)))
