import pytest

from squad2_plugins.analysis.dataset import DatasetStatistics, get_question_type
from squad2_plugins.core.records import GoldAnswer, Record


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("In what year did it open?", "what"),
        ("What's shut?", "what"),
        ("To whom was it sold?", "who"),
        ("WHOSE bus is it?", "who"),
        ("Which driver left when it rained?", "which"),
        ("Name the whole show, somehow.", "other"),
        ("", "other"),
    ],
)
def test_question_type_is_first_question_word(question, expected):
    assert get_question_type(question) == expected


def test_length_groups_split_above_limit():
    dataset = DatasetStatistics(
        [
            Record(1, "why " * 10, "w " * 100, (GoldAnswer("w w w"),)),
            Record(2, "how " * 11, "w " * 101, (GoldAnswer("w w w w"), GoldAnswer("w"))),
            Record(3, "why", "w " * 101, ()),
        ]
    )
    assert {group.key: group.mask.nonzero()[0].tolist() for group in dataset.build_groups()} == {
        "short_context": [0],
        "long_context": [1, 2],
        "short_question": [0, 2],
        "long_question": [1],
        "short_answer": [0, 2],
        "long_answer": [1],
        "why": [0, 2],
        "how": [1],
    }
    assert dataset.compute_counts()["passages"] == 2


def test_unlabelled_questions_are_not_counted_as_unanswerable():
    counts = DatasetStatistics(
        [Record(1, "q", "c", None), Record(2, "q", "c", ()), Record(3, "q", "c", (GoldAnswer("c"),))]
    ).compute_counts()
    assert (counts["unlabelled"], counts["unanswerable"], counts["no_answer_share"]) == (1, 1, 50)
