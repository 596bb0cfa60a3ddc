import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.metrics import compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import GoldAnswer
from tests.cases import DEPOT

ANSWER_FIELDS = {"answers": [{"text": "Alder Bridge", "answer_start": 42}]}


@pytest.fixture
def read_squad(write_file):
    def read_squad(*questions, context=DEPOT):
        qas = [{"question": "Where does route 12 end?", **question} for question in questions]
        return read_questions(write_file("q.json", {"data": [{"paragraphs": [{"context": context, "qas": qas}]}]}))

    return read_squad


@pytest.mark.parametrize(
    ("context", "text", "start", "span", "repaired"),
    [
        ("\n  Alder Bridge is last.", "\n  Alder Bridge ", 0, (3, 15), 0),
        ("It ran 1998-2004.", "1998", 7, (7, 11), 0),
        (DEPOT, "Alder Bri", 42, (42, 51), 0),
        (DEPOT, "alder bridge", 42, (42, 54), 0),
        (DEPOT, "The", 0, (0, 3), 0),
        ("It ends at Alder Bridge", "Bridge", 17, (17, 23), 0),
        *[(DEPOT, "Alder Bridge", start, (42, 54), 1) for start in (0, -1, "10", "42", 42.0, None, 10**30, "?", 1e999)],
        (DEPOT, " Alder Bridge", 42, (42, 54), 1),
        ("Bay 4 is shut. Route 12 leaves from Bay 4.", "Bay 4", 37, (36, 41), 1),
        ("One.\r\nTwo.\r\nAlder Bridge", "Alder Bridge", 10, (12, 24), 1),
        ("🚌 to Alder Bridge", "Alder Bridge", 6, (5, 17), 1),
    ],
)
def test_offsets_are_verified_and_repaired(read_squad, context, text, start, span, repaired):
    file = read_squad({"answers": [{"text": text, "answer_start": start}]}, context=context)
    assert (file.records[0].context, file.records[0].golds) == (context, (GoldAnswer(text, span),))
    assert file.get_counts()["repaired"] == repaired


@pytest.mark.parametrize(
    "answers", [[{"text": "Alder Bridge"}], ["Alder Bridge"], "Alder Bridge", {"text": ["Alder Bridge"]}]
)
def test_answer_offset_is_optional(read_squad, answers):
    file = read_squad({"id": "a", "answers": answers})
    assert (file.records[0].golds, file.repaired_ids) == ((GoldAnswer("Alder Bridge", (42, 54)),), ["a"])


def test_unaligned_answer_stays_answerable_and_is_reported(read_squad):
    file = read_squad({"id": "absent", "answers": ["Elm Park"]}, {"id": "partial", "answers": ["Elm Park", "Alder"]})
    assert file.records[0].golds == (GoldAnswer("Elm Park", None),)
    assert (file.unaligned_ids, file.partly_aligned_ids, file.get_counts()["answerable"]) == (
        ["absent"],
        ["partial"],
        2,
    )
    assert '1 unaligned ("absent")' in file.summary()


def test_empty_answers_are_unanswerable_in_labelled_file(read_squad):
    for labelled in (ANSWER_FIELDS, {"is_impossible": True}):
        file = read_squad({"answers": []}, labelled)
        file.require_labels("training")
        assert file.records[0].golds == ()


@pytest.mark.parametrize(
    "question",
    [
        {"answers": [{"text": "", "answer_start": -1}]},
        {"answers": {"text": [""], "answer_start": [-1]}},
        {"answers": [], "is_impossible": True, "plausible_answers": ANSWER_FIELDS["answers"]},
        {"is_impossible": "TRUE"},
    ],
)
def test_unanswerable_encodings_are_recognized(read_squad, question):
    assert read_squad(question).records[0].golds == ()


def test_impossible_flag_overrides_answer_and_is_reported(read_squad):
    file = read_squad(
        {"id": 1, "is_impossible": True, **ANSWER_FIELDS}, {"id": 2, "is_impossible": "false", **ANSWER_FIELDS}
    )
    assert ([len(record.golds) for record in file.records], file.contradictory_ids) == ([0, 1], [1])


@pytest.mark.parametrize("question", [{}, {"answers": []}, {"answers": None}, {"answers": [], "is_impossible": False}])
def test_file_without_answers_or_flags_is_unlabelled(read_squad, question):
    file = read_squad(question, question)
    assert [record.golds for record in file.records] == [None, None]
    with pytest.raises(InputError, match=r"q\.json: scoring needs labels, and this file is unlabelled"):
        file.require_labels("scoring")


@pytest.mark.parametrize("question", [{}, {"answers": [], "is_impossible": False}])
def test_missing_label_is_unlabelled(read_squad, question):
    with pytest.raises(InputError, match=r'1 of 2 questions are unlabelled \("x"\)'):
        read_squad(ANSWER_FIELDS, {"id": "x", **question}).require_labels("training")


def test_multiple_gold_answers_are_aligned_and_scored(read_squad):
    answers = {"text": [".", "Alder Bridge", "at Alder Bridge"], "answer_start": [54, 42, 39]}
    golds = read_squad({"answers": answers}).records[0].golds
    texts = [gold.text for gold in golds]
    assert [gold.span for gold in golds] == [(54, 55), (42, 54), (39, 54)]
    assert (compute_answer_metrics("at Alder Bridge", texts).exact, compute_answer_metrics("", texts).exact) == (1, 0)


def test_ids_are_preserved_or_generated_and_duplicates_are_kept(read_squad):
    file = read_squad({"id": 7}, {"id": "q8"}, {}, {"id": 7}, {"id": "auto-3"}, {"id": 0}, {"id": "7"})
    assert [record.id for record in file.records] == [7, "q8", "auto-3_", 7, "auto-3", 0, "7"]
    assert (file.repeated_ids, file.generated_ids) == ([7], 1)
    assert "1 with an id used more than once (7)" in file.summary()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"is_impossible": "maybe"}, '"is_impossible" must be true or false, got "maybe"'),
        ({"answers": [{"span": "Alder"}]}, 'inside the context, got an object with the keys "span"'),
        ({"answers": [{"start": 42, "end": 99}]}, "offsets inside the context"),
        ({"answers": [True]}, '"answer_start", got true'),
        ({"detected_answers": [{"text": "a", "char_spans": 4}]}, "offsets, got 4"),
    ],
)
def test_invalid_label_error_has_location(read_squad, question, message):
    with pytest.raises(InputError) as raised:
        read_squad(ANSWER_FIELDS, {"id": "x", **question})
    assert 'q.json: data[0].paragraphs[0].qas[1] (id "x"): ' in str(raised.value)
    assert message in str(raised.value)


@pytest.mark.parametrize("is_appended", [False, True])
@pytest.mark.parametrize(
    "sentinel",
    [
        *("CANNOTANSWER", "cannotanswer", "ANSWERNOTFOUND", "AnswerNotFound", "<No Answer>", "[NO_ANSWER]"),
        *("no answer", "No Answer Present.", "Unanswerable", "CANNOT ANSWER", "not answerable"),
    ],
)
def test_sentinel_is_unanswerable_and_counted(read_squad, sentinel, is_appended):
    context = f"{DEPOT} {sentinel.rstrip('.')}" if is_appended else DEPOT
    answers = [{"text": sentinel, "answer_start": len(DEPOT) + 1}]
    file = read_squad({"id": "s", "answers": answers, "is_impossible": False}, context=context)
    assert (file.records[0].context, file.records[0].golds) == (context, ())
    assert '1 with a no-answer sentinel ("s")' in file.summary()


@pytest.mark.parametrize(
    ("context", "answer"),
    [("He gave no answer.", "no answer"), ("It is unanswerable", "unanswerable"), (DEPOT, "none")],
)
def test_prose_answer_is_not_sentinel(read_squad, context, answer):
    assert read_squad({"answers": [answer]}, context=context).records[0].golds[0].text == answer


def test_sentinel_beside_real_answer_is_dropped(read_squad):
    file = read_squad({"answers": ["CANNOTANSWER", "Alder"]})
    assert (file.records[0].golds, file.sentinel_ids) == ((GoldAnswer("Alder", (42, 47)),), [])
