import json

import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.plugin.data import PassageLoader, QuestionReader
from squad2_plugins.plugin.data.synthetic.question_generation import GENERATORS, generate_records, read_passages

RENEWAL = "To renew your parking permit, visit the depot office."


@pytest.mark.parametrize(
    ("sentence", "question", "answer"),
    [
        (RENEWAL, "How do I renew my parking permit?", "visit the depot office"),
        ("Use the red lever to open the cargo door.", "How do I open the cargo door?", "Use the red lever"),
        ("You cannot bring large dogs aboard, except on Sundays.", "Can I bring large dogs aboard?", None),
        ("You must show a valid ticket if asked.", "Do I have to show a valid ticket?", None),
        ("We do not sell customer data.", "Do you sell customer data?", None),
        ("The night ferry is limited to 1,200 passengers.", "Is the night ferry limited to 1,200 passengers?", None),
    ],
)
def test_question_is_answered_by_its_clause(sentence, question, answer):
    passage = f"Buses run daily. {sentence} Thanks."
    (record,) = generate_records([passage], GENERATORS)
    assert (record.question, passage[slice(*record.golds[0].span)]) == (question, answer or sentence[:-1])


@pytest.mark.parametrize(
    "passage",
    [
        "",
        "To renew this parking permit, visit the office.",
        "Choose whether to enable fare alerts today.",
        "The night fare is charged only if you board.",
        "To renew your parking permit, use the following form.",
        f"{RENEWAL} To renew your parking permit, call the driver.",
    ],
)
def test_dependent_or_ambiguous_sentence_yields_no_question(passage):
    assert generate_records([passage], GENERATORS) == []


def test_loader_reads_passages_without_questions(tmp_path):
    (path := tmp_path / "prose.jsonl").write_text(json.dumps({"source": "depot", "context": RENEWAL}))
    loader = PassageLoader(QuestionReader(), {"a": {"path": str(path), "generate_questions": ["how_to"]}}, shuffle=True)
    assert [(feature.question_text, feature.label) for feature in loader.features] == [
        ("How do I renew my parking permit?", (7, 10))
    ]
    path.write_text('{"text": "A passage."}')
    with pytest.raises(InputError, match=r'prose.jsonl: line 1: expected a string "context"'):
        read_passages(path)
