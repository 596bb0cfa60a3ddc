import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import Reader
from squad2_plugins.core.inference.answer import Answer, Candidate
from squad2_plugins.documents.collection import Collection
from squad2_plugins.documents.questions import QuestionType, classify_question
from squad2_plugins.runtime.search import search_collection
from tests.cases import DEPOT, ROUTE

HANDBOOK = """# Kettle

## Warranty

The warranty lasts two years. You may not return a kettle that has been opened, unless it is faulty.

## Cleaning

To descale the kettle, run:

```
kettlectl descale --now
```

## Delivery

Each automobile in our fleet is inspected every March.
"""


@pytest.fixture(scope="module")
def make_collection(tmp_path_factory):
    def make_collection(data, extension=".md"):
        path = tmp_path_factory.mktemp("documents") / f"manual{extension}"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return Collection.from_paths(path)

    return make_collection


@pytest.fixture(scope="module")
def handbook(make_collection):
    return make_collection(HANDBOOK)


@pytest.mark.parametrize(
    "extension, location",
    [(".md", ":4"), (".rst", ":4"), (".html", ":4"), (".docx", ", paragraph 2"), (".pdf", ", page 2")],
)
def test_every_format_answers_with_span_list_and_cell(reader, manual_files, make_collection, extension, location):
    collection = make_collection(manual_files[extension], extension)
    answer = reader.ask(ROUTE, collection)
    assert (answer.answer, answer.heading) == ("Alder Bridge", "Buses")
    assert answer.location.endswith(f"manual{extension}{location}")
    answer = reader.ask("Which items must drivers carry?", collection)
    assert answer.answer == "- a licence\n- a radio\n- a first aid kit"
    assert reader.ask("What is the price of a weekly ticket?", collection).answer == "$18"


@pytest.mark.parametrize(
    "question, expected",
    [
        ("Can I return an opened kettle?", "You may not return a kettle that has been opened, unless it is faulty."),
        ("how do i descale the kettle", "To descale the kettle, run:\n\nkettlectl descale --now"),
        ("How long does the warrnaty last?", "two years"),
        ("Who painted the Mona Lisa?", ""),
    ],
)
def test_answer_extent_fits_question(reader, handbook, question, expected):
    assert reader.ask(question, handbook).answer == expected


TOWER = "The tower was built in 1871 on the headland. It is 34 metres high. Its walls are of granite."


@pytest.mark.parametrize(
    "question, text, expected",
    [
        ("How much should be taken?", "Take .25 mg each night.", ".25 mg"),
        ("How tall?", TOWER, "34 metres"),
        ("How tall?", f"{DEPOT * 8}\n\n" * 30 + TOWER, "34 metres"),
        ("What did the room cost?", "We paid $120 a night for a small room near the station.", "$120"),
    ],
    ids=["dose", "tower", "tower in a long text", "room"],
)
def test_reader_confidence_answers_fact_without_word_overlap(reader, make_collection, question, text, expected):
    assert expected in reader.ask(question, make_collection(text, ".txt")).answer


def test_section_heading_is_not_part_of_answer(reader, handbook):
    answer = reader.ask("delivery", handbook, no_answer_threshold=1)
    assert answer.answer == answer.sentence == "Each automobile in our fleet is inspected every March."


def test_paraphrase_without_shared_stems_is_retrieved(handbook):
    assert "automobile" in handbook.retrieve_passages("car", 1).hits[0].passage.text


def test_list_across_passages_is_given_whole(reader, make_collection):
    items = "\n".join(f"- spare part number {index}" for index in range(150))
    collection = make_collection(f"# Stock\n\nThe depot stocks these spare parts:\n\n{items}\n\nOrders ship daily.\n")
    assert collection.passage_count > 2
    assert reader.ask("Which spare parts does the depot stock?", collection).answer == items


def test_table_asked_for_as_list_is_given_whole(reader, make_collection):
    rows = "| Name | Use |\n|-|-|\n| Bay 1 | Washing |\n| Bay 2 | Fuel |\n| Bay 3 | Repairs |\n"
    collection = make_collection(f"The depot has these facilities:\n\n{rows}\nOrders ship daily.\n")
    answer = reader.ask("Which facilities does the depot have?", collection).answer
    assert answer.startswith("Name: Bay 1") and answer.endswith("Use: Repairs")


def test_explicit_max_answer_length_gives_only_spans(handbook):
    answer = Reader.load(max_answer_length=3).ask("Can I return an opened kettle?", handbook, no_answer_threshold=1)
    assert answer.answer and all(len(candidate.answer.split()) <= 3 for candidate in answer.candidates)


def test_non_latin_question_is_declined_with_reason(reader, handbook):
    answer = reader.ask("保証期間はどれくらいですか", handbook)
    assert not answer.answer and answer.reason


def test_verifier_span_replaces_proposed_span(reader, make_collection):
    def verify(records, top_k):
        start = records[0].context.index("Bridge")
        return [Answer(1, "Bridge", start, start + 6, 0.9, 0.01, (Candidate("Bridge", start, start + 6, 0.9),))]

    def read(records, top_k):
        return list(reader.answer_records(records, top_k=top_k))

    answer = search_collection(ROUTE, make_collection(DEPOT), read, verify=verify, threshold=0.5, top_k=1)
    assert answer.answer == "Bridge"


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["what", "is", "how to", "list", "kettle", "March", "warranty", "?", "é", "--", " "])),
    st.integers(1, 6),
)
def test_candidates_are_distinct_ordered_and_located(reader, handbook, words, top_k):
    answer = reader.ask(" ".join(words), handbook, top_k=top_k, no_answer_threshold=1)
    scores = [candidate.score for candidate in answer.candidates]
    assert len(scores) <= top_k and scores == sorted(scores, reverse=True) and sum(scores) <= 1 + 1e-9
    assert len({candidate.start for candidate in answer.candidates}) == len(scores)
    assert bool(answer.answer) == bool(scores) and 0 <= answer.no_answer_probability <= 1
    for candidate in answer.candidates:
        assert candidate.passage[candidate.passage_start : candidate.passage_end] == candidate.answer
        assert candidate.answer in candidate.sentence and candidate.sentence in candidate.passage
        assert HANDBOOK[candidate.start] == candidate.answer[0] and HANDBOOK[candidate.end - 1] == candidate.answer[-1]


@pytest.mark.parametrize(
    "question, expected",
    [
        ("Can I sell it when it breaks?", QuestionType.YES_NO),
        ("If it breaks, do I get a refund?", QuestionType.YES_NO),
        ("How long does it last?", QuestionType.FACT),
        ("how to descale", QuestionType.PROCEDURE),
        ("Why is it hot?", QuestionType.EXPLANATION),
        ("warranty length", QuestionType.KEYWORDS),
    ],
)
def test_question_is_classified_by_its_form(question, expected):
    assert classify_question(question) == expected
