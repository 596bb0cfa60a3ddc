import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER
from squad2_plugins.core.records import Record
from squad2_plugins.plugin.data import PassageLoader, QuestionReader
from squad2_plugins.plugin.data.sentence_selection import select_sentences
from squad2_plugins.plugin.data.teacher import TeacherLabel, read_teacher_labels, select_distillation_windows
from tests.cases import DEPOT, ROUTE


def make_label(context, no_answer_probability):
    spans = {"Alder Bridge": 0.75, "6 am": 0.25}
    return TeacherLabel(
        {(context.index(text), context.index(text) + len(text)): share for text, share in spans.items()},
        no_answer_probability,
    )


def get_target_weights(feature):
    """Map each target's text to its weight. A conditional target's text ends with `?`."""
    weights, window = {}, feature.window
    for (first, last), weight, is_conditional in feature.targets:
        text = window.text[window.starts[first - 1] : window.ends[last - 1]] if first else ""
        key = text + "?" * is_conditional
        weights[key] = weights.get(key, 0) + weight
    return weights


@pytest.mark.parametrize(
    ("gold", "is_trusted", "expected"),
    [
        (None, True, {"": 0.8, "Alder Bridge": 0.15, "6 am": 0.05}),
        (None, False, {"Alder Bridge": 0.15, "6 am": 0.05, "Alder Bridge?": 0.6, "6 am?": 0.2}),
        ("Alder", True, {"Alder": 0.5, "": 0.4, "Alder Bridge": 0.075, "6 am": 0.025}),
        ("Alder", False, {"Alder": 0.5, "Alder Bridge": 0.375, "6 am": 0.125}),
        ("", True, {"": 0.9, "Alder Bridge": 0.075, "6 am": 0.025}),
        ("", False, {}),
    ],
)
def test_targets_mix_gold_and_teacher(make_examples, gold, is_trusted, expected):
    (example,) = make_examples((ROUTE, DEPOT, gold))
    ((_, feature),) = select_distillation_windows(example, make_label(DEPOT, 0.8), 0.5, is_trusted)
    assert get_target_weights(feature) == pytest.approx(expected)
    assert (feature.label == NO_ANSWER) == (gold == "")


@pytest.mark.parametrize(("no_answer_probability", "has_pseudo_label"), [(0.05, True), (0.5, False)])
def test_only_confident_teacher_answer_becomes_pseudo_label(make_examples, no_answer_probability, has_pseudo_label):
    (example,) = make_examples((ROUTE, DEPOT))
    ((labelled, _),) = select_distillation_windows(example, make_label(DEPOT, no_answer_probability), 0.5, False)
    assert [gold.text for gold in labelled.record.golds or ()] == ["Alder Bridge"] * has_pseudo_label


def test_targets_follow_windows_of_long_document(make_examples, make_filler_text):
    context = (
        f"Route 12 opens at 6 am. {make_filler_text(80)}\n\n{make_filler_text(80, 1)} Route 12 ends at Alder Bridge."
    )
    (example,) = make_examples((ROUTE, context), whole=100, size=50, overlap=10, most=None)
    pairs = select_distillation_windows(example, make_label(context, 0.0), 0.5, False)
    assert [get_target_weights(feature) for _, feature in pairs] == [{"Alder Bridge": 1}, {"": 0.75, "6 am": 0.25}]


@given(st.integers(0, 6), st.integers(0, 6), st.integers(1, 80), st.sampled_from([None, "", "Alder"]), st.booleans())
def test_targets_survive_sentence_selection(make_examples, make_filler_text, before, between, length, gold, is_trusted):
    prefix, gap = make_filler_text(8 * before), make_filler_text(8 * between)
    context = f"{prefix} It opens at 6 am. {gap} Route 12 ends at Alder Bridge."
    (example,) = make_examples((ROUTE, context, gold))
    ((_, feature),) = select_distillation_windows(example, make_label(context, 0.4), 0.5, is_trusted)
    reduced = select_sentences(feature, length, random.Random(before))
    weights, reduced_weights = get_target_weights(feature), get_target_weights(reduced)
    assert sum(reduced_weights.values()) == pytest.approx(sum(weights.values()))
    if context.index("6 am") in reduced.window.starts and context.index("Alder") in reduced.window.starts:
        assert reduced_weights == pytest.approx(weights)
    else:
        assert reduced_weights.keys() < weights.keys() or not weights


def test_loader_trains_on_output_of_answer_command(squad2, tmp_path):
    questions_path, teacher_path = tmp_path / "questions.jsonl", tmp_path / "teacher.jsonl"
    questions_path.write_text(json.dumps({"context": DEPOT, "qas": [{"question": ROUTE}, {"question": "Why?"}]}))
    assert squad2("answer", questions_path, "-o", teacher_path)[0] == 0
    teacher_path.write_text(teacher_path.read_text().splitlines()[0])
    source = {"path": str(questions_path), "teacher_path": str(teacher_path)}
    (feature,) = PassageLoader(QuestionReader(), {"depot": source}, shuffle=True).features
    weights = get_target_weights(feature)
    assert max(weights, key=weights.get) == "Alder Bridge" and sum(weights.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("changes", "record_count", "message"),
    [
        ({"id": 2}, 1, "no id matches a question"),
        ({"id": None}, 1, "line 1: expected a line of `squad2 answer`"),
        ({"no_answer_probability": 2}, 1, "line 1: expected .*no_answer_probability"),
        ({"candidates": [{"answer": "Elm", "start": 0, "end": 3, "score": 1}]}, 1, "label it again"),
        ({}, 2, "unique question ids"),
    ],
)
def test_invalid_teacher_file_is_rejected(tmp_path, changes, record_count, message):
    line = {"id": 1, "no_answer_probability": 0, "candidates": []} | changes
    (path := tmp_path / "teacher.jsonl").write_text(json.dumps(line))
    with pytest.raises(InputError, match=f"teacher.jsonl: .*{message}"):
        read_teacher_labels(str(path), [Record(1, ROUTE, DEPOT)] * record_count)
