import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core import limits
from squad2_plugins.core.features import preprocessing
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record
from squad2_plugins.runtime import chunking
from tests.cases import DEPOT, ROOT, ROUTE


@pytest.fixture(scope="module")
def pairs(sample):
    return [(record.question, record.context) for record in read_questions(sample / "dev-v2.0.json").records[:60]]


def test_answering_imports_neither_torch_nor_allennlp():
    script = (
        "import sys, squad2_plugins; assert 'numpy' not in sys.modules;"
        f"answer = squad2_plugins.Reader.load().ask({ROUTE!r}, {DEPOT!r}).answer;"
        "print(answer, {'torch', 'allennlp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "Alder Bridge set()\n"


def test_telemetry_is_disabled_before_onnx_runtime_import(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = """
import os, sys

def exit_on_import(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

sys.addaudithook(exit_on_import)
from allennlp.common.util import import_module_and_submodules
import_module_and_submodules("squad2_plugins")
sys.modules["squad2_plugins"].Reader.load()
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "1\n"


def test_batched_and_concurrent_answers_equal_sequential_answers(reader, pairs, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_CHUNK_QUESTIONS", 7)
    expected = [reader.ask(*pair) for pair in pairs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda pair: reader.ask(*pair), pairs)) == expected
    batched = reader.ask_many(iter(pairs))
    assert [answer.id for answer in batched] == list(range(1, len(pairs) + 1))
    assert [answer.answer for answer in batched] == [answer.answer for answer in expected]
    assert [answer.score for answer in batched] == pytest.approx([answer.score for answer in expected], abs=1e-4)


@settings(max_examples=60)
@given(st.text(max_size=30), st.text(max_size=80))
def test_arbitrary_text_yields_valid_offsets_and_probabilities(reader, question, context):
    answer = reader.ask(question, context, top_k=5)
    assert 0 <= answer.score <= 1 and 0 <= answer.no_answer_probability <= 1
    assert (answer.start is None) == (answer.answer == "")
    assert all(context[candidate.start : candidate.end] == candidate.answer != "" for candidate in answer.candidates)
    assert len({(candidate.start, candidate.end) for candidate in answer.candidates}) == len(answer.candidates)


def test_stream_read_ahead_is_bounded(reader, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_CHUNK_QUESTIONS", 4)
    record_ids = count()
    answers = reader.answer_records(Record(record_id, ROUTE, DEPOT) for record_id in record_ids)
    assert [answer.id for answer in islice(answers, 10)] == list(range(10))
    assert next(record_ids) < 40


def test_shared_context_is_tokenized_once(reader, make_filler_text, monkeypatch):
    calls, tokenize = [], preprocessing.tokenize
    monkeypatch.setattr(preprocessing, "tokenize", lambda text: calls.append(text) or tokenize(text))
    text = f"{make_filler_text(50_000)} {DEPOT}"
    assert {answer.answer for answer in reader.ask_many([(ROUTE, text)] * 40)} == {"Alder Bridge"}
    assert reader.ask(ROUTE, text).answer == "Alder Bridge" and len(calls) == 1


def test_no_answer_threshold_controls_abstention(reader):
    assert reader.ask(ROUTE, DEPOT, no_answer_threshold=0).answer == ""
    assert reader.ask("Who won the war?", DEPOT, no_answer_threshold=1).answer != ""


@pytest.mark.parametrize(
    "pair, message",
    [
        ("ab", "pair 2: expected .question, context., got 'ab'"),
        ({"question": ROUTE, "context": DEPOT}, "expected .question, context."),
        ((ROUTE, None), "pair 2: context must be a str, got NoneType"),
        (("x" * (limits.MAX_QUESTION_CHARACTERS + 1), DEPOT), "swapped"),
    ],
)
def test_invalid_pair_error_includes_pair_number(reader, pair, message):
    with pytest.raises(InputError, match=message):
        reader.ask_many([(ROUTE, DEPOT), pair])
