import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import parse_request
from squad2_plugins.core.records import Record


@pytest.mark.parametrize(
    ("line", "record"),
    [
        ({"question": "Who?", "context": "Bo."}, Record(3, "Who?", "Bo.")),
        ({"question": "Who?", "passage": "Bo.", "id": 0}, Record(0, "Who?", "Bo.")),
        ({"question": " ", "context": "", "id": "7", "answers": True}, Record("7", " ", "")),
    ],
)
def test_parse_request_reads_single_question(line, record):
    assert parse_request(line, 3) == [record]


def test_parse_request_generates_unique_ids():
    line = {"context": "Bo.", "questions": ["Who?", {"id": "3-1", "question": "Why?"}, {"question": "How?"}]}
    assert parse_request(line, 3) == [
        Record("3-1_", "Who?", "Bo."),
        Record("3-1", "Why?", "Bo."),
        Record("3-3", "How?", "Bo."),
    ]
    assert [record.id for record in parse_request({**line, "id": "d"}, 3)] == ["d-1", "3-1", "d-3"]
    assert parse_request({"context": "Bo.", "questions": []}, 3) == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"version": "2", "data": []}, 'keys "version", "data", which looks like a whole question file'),
        ({"q": "Who?", "context": "Bo."}, 'expected an object with "question".* keys "q", "context"'),
        ({"context": "Bo.", "qas": []}, 'keys "context", "qas"'),
        ({"context": "Bo.", "question": "Who?", "questions": []}, 'either "question" or "questions", got both'),
        ("Who?", 'got "Who\\?"'),
        ({"question": None, "context": "Bo."}, '"question" must be a string, got null'),
        ({"questions": ["Who?", 4], "context": "Bo."}, r"questions\[1\]: expected .*, got 4"),
        ({"question": "Who?", "context": "Bo.", "id": []}, '"id" must be .*, got a list of 0'),
        ({"question": ["Who?"], "context": ["Bo."]}, '"context" must be a string, got a list of 1'),
        ({"question": "w" * 2001, "context": "Bo."}, "the question has 2,001 characters"),
    ],
)
def test_parse_request_rejects_invalid_line(line, message):
    with pytest.raises(InputError, match=message):
        parse_request(line, 1)
