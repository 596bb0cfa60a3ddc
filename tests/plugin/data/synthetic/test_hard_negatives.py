from squad2_plugins.plugin.data.synthetic.hard_negatives import HardNegativeMiner

CONTEXTS = [
    "The night ferry to Quelmar leaves from Pier Nine.",
    "The night ferry to Zorvik leaves from the harbour.",
    "The night ferry leaves from Pier Nine too.",
    "The ferry to Quelmar leaves at night from the north quay.",
    "A ferry is a boat.",
    "Moss grows on walls.",
]


def find_contexts(make_examples, question, answer):
    examples = make_examples((question, CONTEXTS[0], answer), *(("Why?", context, "") for context in CONTEXTS[1:]))
    return [window.text for window in HardNegativeMiner(examples).find_windows(examples[0], *examples[0].features, 5)]


def test_best_matches_lack_the_answer_and_a_question_word(make_examples):
    question = "Where does the night ferry to Quelmar leave from?"
    assert find_contexts(make_examples, question, "Pier Nine") == [CONTEXTS[1], CONTEXTS[4]]


def test_long_answer_needs_a_more_distant_window(make_examples):
    question = "Does the night ferry to Quelmar leave?"
    assert find_contexts(make_examples, question, "Quelmar leaves from Pier Nine") == [CONTEXTS[4]]


def test_generic_question_has_no_negative(make_examples):
    assert find_contexts(make_examples, "Where does the ferry leave from?", "Pier Nine") == []
