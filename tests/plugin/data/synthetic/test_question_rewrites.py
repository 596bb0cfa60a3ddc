import random

import pytest

from squad2_plugins.plugin.data.synthetic.question_rewrites import drop_modifier, extract_keywords, paraphrase_words


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When did the depot open?", "depot open date"),
        ("In what year was the bridge built?", "year bridge built"),
        ("How many buses are in the fleet?", "number of buses fleet"),
        ("What is the length of the route?", "length route"),
        ("Who repairs the ferry?", "who repairs ferry"),
        ("Who was defeated at the bridge?", "who was defeated bridge"),
        ("Which route does not stop at the depot?", "route not stop depot"),
        ("Where can I find it?", None),
        ("Is the depot open?", None),
        ("", None),
    ],
)
def test_keywords_keep_answer_type_voice_and_negation(question, expected):
    assert extract_keywords(question) == (expected and expected.split())


@pytest.mark.parametrize(
    ("question", "context", "answer", "expected"),
    [
        (
            "Who repaired the ferry in 1990?",
            "Ada repaired the ferry in 1990. It sank.",
            "Ada",
            "Who repaired the ferry",
        ),
        (
            "In June, who repaired the ferry?",
            "Ada repaired the ferry in June. It sank.",
            "Ada",
            "who repaired the ferry",
        ),
        ("What did Ada Voss repair?", "Ada Voss left. Voss repaired a ferry.", "a ferry", "What did Voss repair"),
        ("What did Ada Voss repair?", "Ada Voss and Bo Voss left. Voss repaired a ferry.", "a ferry", None),
        ("Who repaired the ferry in June?", "Ada repaired the ferry in June. Bo repaired the ferry too.", "Ada", None),
        ("How many buses ran daily in 1990?", "40 buses ran daily in 1990 and 60 in 2000.", "40", None),
    ],
)
def test_modifier_is_dropped_only_if_answer_stays_unique(make_window_features, question, context, answer, expected):
    assert drop_modifier(*make_window_features((question, context, answer)), random.Random(0)) == expected


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("Ada bought a car.", "Who purchased an automobile?"),
        ("Ada bought a car, and Bo purchased an automobile.", None),
        ("Ada got one.", None),
    ],
)
def test_paraphrase_replaces_shared_words_by_absent_synonyms(make_window_features, context, expected):
    assert paraphrase_words(*make_window_features(("Who bought a car?", context, "Ada")), random.Random(0)) == expected
