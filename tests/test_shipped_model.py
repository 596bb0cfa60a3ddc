"""The shipped model's answers. A change to tokens, features or the export that moves them fails here."""

import json
import unicodedata
from pathlib import Path

import pytest
from allennlp.predictors import Predictor

import squad2_plugins.plugin  # noqa: F401
from squad2_plugins import Reader
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.ranking import _MIN_LIKELY_EVIDENCE
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY
from tests.cases import DEPOT, FERRY, ROOT, ROUTE

EXPECTED_ANSWERS = json.loads((Path(__file__).parent / "shipped_answers.json").read_bytes())
"""For every sixth question of the sample's dev file: the answer, the best span and the no-answer probability."""


def summarize_line(line):
    return [line["answer"], line["candidates"][0]["answer"], pytest.approx(line["no_answer_probability"], abs=2e-3)]


def test_pinned_answers_from_reader_predict_and_evaluate(reader, allennlp, sample, tmp_path):
    dev = sample / "dev-v2.0.json"
    records = read_questions(dev).records[::6]
    allennlp("evaluate", PRETRAINED_DIRECTORY, dev, "--predictions-output-file", tmp_path / "evaluated")
    inputs = [{"id": record.id, "question": record.question, "context": record.context} for record in records]
    for lines in (
        [answer.to_json() for answer in reader.answer_records(records)],
        Predictor.from_path(PRETRAINED_DIRECTORY).predict_batch_json(inputs),
        map(json.loads, (tmp_path / "evaluated").read_bytes().splitlines()[::6]),
    ):
        assert {line["id"]: summarize_line(line) for line in lines} == EXPECTED_ANSWERS


def test_size_is_at_most_35_megabytes():
    assert sum(path.stat().st_size for path in PRETRAINED_DIRECTORY.rglob("*")) <= 35_000_000


@pytest.mark.parametrize("question", [ROUTE.lower(), ROUTE.upper(), ROUTE[:-1], " Where does ro\u200bute １２ end ??"])
def test_question_typing_variants_give_same_answer(reader, question):
    assert reader.ask(question, DEPOT) == reader.ask(ROUTE, DEPOT)


def test_unicode_form_changes_only_offsets(reader):
    question, context = "Who owns Zoë's café?", "Zoë’s café is owned by Renée Müller."
    decomposed = unicodedata.normalize("NFD", context)
    first, second = reader.ask(question, context), reader.ask(question, decomposed)
    assert first.score == second.score and first.answer == "Renée Müller"
    assert second.answer == decomposed[second.start : second.end] == unicodedata.normalize("NFD", first.answer)


@pytest.mark.parametrize("name, repairs", [("Quelmar", "ferry"), ("Zorvik", "funicular")])
def test_unknown_names_are_distinguished(reader, name, repairs):
    assert reader.ask(f"What does {name} repair?", FERRY).answer.removeprefix("the ") == repairs


@pytest.mark.parametrize("num_words", [600, 200_000])
def test_offsets_index_whole_document(reader, make_filler_text, num_words):
    text = f"{make_filler_text(num_words)} {DEPOT}"
    answer = reader.ask(ROUTE, text)
    assert (answer.answer, answer.end) == ("Alder Bridge", len(text) - 1)


def test_answer_is_found_across_window_boundaries(reader, make_filler_text):
    for num_words_before in range(128, 232, 8):
        answer = reader.ask(ROUTE, f"{make_filler_text(num_words_before)} {DEPOT} {make_filler_text(400, seed=1)}")
        spans = [(candidate.start, candidate.end) for candidate in answer.candidates]
        assert answer.answer == "Alder Bridge" and len(set(spans)) == 3
        assert answer.candidates == tuple(sorted(answer.candidates, key=lambda candidate: -candidate.score))


def test_unrelated_paragraphs_add_no_false_answer(reader, sample):
    other_contexts = list(dict.fromkeys(record.context for record in read_questions(sample / "dev-v2.0.json").records))[
        :19
    ]
    assert reader.ask(ROUTE, "\n\n".join([*other_contexts[:7], DEPOT, *other_contexts[7:]])).answer == "Alder Bridge"
    assert reader.ask(ROUTE, "\n\n".join(other_contexts)).answer == ""


def test_max_answer_length_bounds_candidates(make_filler_text):
    text = make_filler_text(40).replace(".", "")
    lengths = {
        limit: max(
            len(candidate.answer.split())
            for candidate in Reader.load(max_answer_length=limit).ask("What?", text, top_k=999).candidates
        )
        for limit in (5, 40)
    }
    assert lengths == {5: 5, 40: 40}


@pytest.mark.parametrize(
    "question, answer",
    [
        ("When was the lighthouse automated?", "1988"),
        ("Who designed the tower?", "Isobel Rennick"),
        ("How much does a ferry ticket cost?", ""),
    ],
)
def test_demo_questions(reader, question, answer):
    assert reader.ask(question, (ROOT / "examples/lighthouse.md").read_text()).answer == answer


@pytest.mark.parametrize(
    "question, context, expected",
    [
        ("How much should be taken?", "Take .25 mg each night.", ".25 mg"),
        ("What is the limit?", "The legal limit is .08 percent.", ".08 percent"),
        ("What does the app need?", "The app needs .NET 8.", ".NET 8"),
        ("What is the balance?", "The balance is -$1,250.50.", "-$1,250.50"),
        (
            "What is the email address?",
            "The support email address is help@lists.example.org.",
            "help@lists.example.org",
        ),
        ("Where are the docs?", "The docs are at https://example.org/guide/start.", "https://example.org/guide/start"),
        ("Which file has the settings?", "The settings are kept in settings.local.yaml.", "settings.local.yaml"),
        ("Which option resumes a run?", "To resume a run, pass --recover.", "--recover"),
        ("When did it start?", "It ran 1998-2004.", "1998"),
        (
            "Who drives the tractor?",
            "The trac-\ntor is dri-\nven by Ana Voss. The bus is driven by Al Roe.",
            "Ana Voss",
        ),
    ],
)
def test_answer_contains_whole_literals_and_words(reader, question, context, expected):
    answer = reader.ask(question, context)
    assert expected in answer.answer == context[answer.start : answer.end]


def test_part_of_range_is_a_candidate(reader):
    assert "1998" in [item.answer for item in reader.ask("When did it start?", "It ran 1998-2004.", top_k=5).candidates]


def test_condition_is_answered_with_its_exception(reader):
    expected = (
        "if the unit has been opened or repaired by any person who has not been trained and approved in writing by "
        "the maker of the unit, unless the law says otherwise"
    )
    assert reader.ask("When is the warranty void?", f"The warranty is void {expected}.").answer == expected


@pytest.mark.parametrize(
    "context, max_answer_length",
    [
        ("The warranty is void if the seal is broken, unless the maker of the unit has agreed to it in writing.", 6),
        ("If the seal is broken, the warranty is void, unless the maker has agreed to it.", None),
        ("The warranty is void if the seal is broken. Repairs are free unless the unit was dropped.", None),
    ],
)
def test_condition_is_not_extended_past_strict_limit_main_clause_or_sentence(context, max_answer_length):
    answer = Reader.load(max_answer_length=max_answer_length).ask("When is the warranty void?", context)
    assert answer.answer.lower() == "if the seal is broken"


@pytest.mark.parametrize("log_odds_gap", [0, 1, 5])
def test_question_that_skips_second_pass_is_answered(reader, log_odds_gap):
    log_odds = _MIN_LIKELY_EVIDENCE / 2
    assert not reader.calibration.should_abstain(ScoredSpan(-1, log_odds - log_odds_gap, log_odds + log_odds_gap, 0, 1))


def test_paraphrased_question_is_answered_in_long_text(reader, make_filler_text):
    tower = (
        "The tower was built in 1871 on the headland by the lighthouse board, after two ships were lost on the reef. "
        "It is 34 metres high. Its walls are of granite, and the lantern was made in Birmingham."
    )
    paragraphs = [make_filler_text(80, seed) for seed in range(60)]
    assert reader.ask("How tall?", "\n\n".join([*paragraphs[:50], tower, *paragraphs[50:]])).answer == "34 metres"


@pytest.mark.parametrize(
    "question, context, subject",
    [
        ("东京塔有多高？", "东京塔高333米，位于港区。", "question"),
        ("iPhoneの価格は?", "iPhone 15 Proの価格は999ドルです。", "question"),
        ("How tall is the tower?", "Высота башни составляет 333 метра.", "text"),
    ],
)
def test_non_latin_input_is_declined_with_reason(reader, question, context, subject):
    answer = reader.ask(question, context, no_answer_threshold=1)
    assert (answer.answer, answer.candidates) == ("", ())
    assert answer.reason.startswith(f"The {subject} is not in Latin script")


def test_reworded_question_is_answered_at_default_threshold(reader):
    answer = reader.ask("What did the room cost?", "We paid $120 a night for a small room near the station.")
    assert answer.answer == "$120"
