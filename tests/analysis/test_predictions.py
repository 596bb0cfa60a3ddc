import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.analysis import Prediction, read_predictions
from squad2_plugins.core.errors import InputError


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    directory = tmp_path_factory.mktemp("predictions")

    def read_content(content, name="p.jsonl"):
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_predictions(directory / name)

    return read_content


JSON_LINES = '{"id": "a", "answer": "Alder"}\n{"id": "b", "answer": ""}\n'


@pytest.mark.parametrize(
    "content",
    [
        JSON_LINES,
        "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
        '{"a": "Alder", "b": ""}',
        '{\n  "a": "Alder",\n  "b": ""\n}\n',
        '{"answers": [{"id": "a", "answer": "Alder"}]}\n{"answers": [{"id": "b", "answer": ""}]}',
        '[{"id": "a", "prediction_text": "Alder"}, {"id": "b", "prediction_text": ""}]',
        JSON_LINES.replace("answer", "best_span_str"),
    ],
)
def test_all_formats_give_same_predictions(read_content, content):
    assert read_content(content) == [Prediction("a", "Alder"), Prediction("b", "")]


def test_gzip_file_is_decompressed(read_content):
    assert read_content(gzip.compress(JSON_LINES.encode()), "p.jsonl.gz") == read_content(JSON_LINES)


def test_single_line_is_not_parsed_as_official_format(read_content):
    line = {"id": 7, "answer": "", "start": None, "end": None, "score": 0.75, "no_answer_probability": 0.7}
    candidates = [{"answer": "Alder", "start": 42, "end": 47, "score": 0.1}, {"answer": "6 am"}]
    assert read_content(json.dumps({**line, "candidates": candidates})) == [Prediction(7, "", None, 0.75, 0.7, "Alder")]
    assert read_content(json.dumps({**line, "candidates": []})) == [Prediction(7, "", None, 0.75, 0.7, "")]


def test_duplicate_key_keeps_both_answers(read_content):
    assert read_content('{"a": "x", "a": "y"}') == [Prediction("a", "x"), Prediction("a", "y")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "contains no predictions"),
        ("{}", "contains no predictions"),
        (JSON_LINES + '{"id": "c", "ans', "line 3, column"),
        (JSON_LINES + '{"id": "c", "guess": "x"}', 'line 3: expected .* got an object with the keys "id", "guess"'),
        (JSON_LINES + '{"id": "c", "answer": null}', 'line 3: "answer" must be a string .* got null'),
        ('{"a": 0.3}', 'the answer to "a" must be a string .* got 0.3'),
        ('{"answers": [{"answer": "x"}, 3]}', "item 2: expected .* got 3"),
        ('{"version": "v2.0", "data": []}', "Is this the question file"),
        ('{"answer": "x", "score": 7.5}', '"score" must be a probability .* got 7.5'),
        ('{"answer": "x", "no_answer_probability": NaN}', '"no_answer_probability" must be .* got NaN'),
        ('{"answer": "x", "start": 1.5}', '"start" must be an integer or null, got 1.5'),
        ('{"answer": "x", "candidates": ["x"]}', '"candidates" must be .* got a list of 1'),
        (b'{"a": "caf\xe9"}', "not UTF-8"),
    ],
)
def test_error_names_file_and_location(read_content, content, message):
    with pytest.raises(InputError, match=rf"p\.jsonl: .*{message}"):
        read_content(content)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers() | st.text(min_size=1), st.text()), min_size=1, max_size=4))
def test_ids_and_answers_round_trip(read_content, pairs):
    content = "\n".join(json.dumps({"id": key, "answer": text}, ensure_ascii=False) for key, text in pairs)
    assert read_content(content) == [Prediction(*pair) for pair in pairs]
