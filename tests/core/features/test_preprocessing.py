import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER, NO_LABEL, Preprocessor, select_training_windows
from squad2_plugins.core.records import GoldAnswer, Record
from squad2_plugins.core.text.windows import WindowConfig
from tests.cases import DEPOT, ROUTE


def get_label_text(example, feature):
    first, last = feature.label
    return example.record.context[feature.window.starts[first - 1] : feature.window.ends[last - 1]]


def make_example(context, *golds):
    return next(Preprocessor(WindowConfig())([Record(0, ROUTE, context, golds)]))


@pytest.mark.parametrize(
    ("context", "answer", "label"),
    [
        (DEPOT, "Alder Bridge", "Alder Bridge"),
        (DEPOT, "The", "The"),
        (DEPOT[:-1], "Bridge", "Bridge"),
        ("\n  Alder Bridge is last.", "\n  Alder Bridge ", "Alder Bridge"),
        ("It ran 1998-2004.", "1998", "1998"),
        ("It is the 12th stop.", "the 12", "the 12th"),
    ],
)
def test_label_is_token_span_covering_answer(make_examples, context, answer, label):
    [example] = make_examples((ROUTE, context, answer))
    assert [get_label_text(example, feature) for feature in select_training_windows(example)] == [label]


def test_unanswerable_and_unlabelled_have_distinct_labels(make_window_features):
    assert [feature.label for feature in make_window_features((ROUTE, DEPOT, ""), (ROUTE, DEPOT))] == [
        NO_ANSWER,
        NO_LABEL,
    ]


def test_label_uses_first_aligned_gold_with_a_word():
    example = make_example(
        DEPOT,
        GoldAnswer("Elm Road"),
        GoldAnswer(".", (23, 24)),
        GoldAnswer("Alder", (42, 47)),
        GoldAnswer("Bridge", (48, 54)),
    )
    assert get_label_text(example, example.features[0]) == "Alder"


@pytest.mark.parametrize("num_words", [0, 1000])
def test_unaligned_answer_has_features_but_no_training_windows(make_filler_text, num_words):
    example = make_example(DEPOT + make_filler_text(num_words), GoldAnswer("Elm Road"))
    assert {feature.label for feature in example.features} == {NO_LABEL}
    assert select_training_windows(example) == []


@pytest.mark.parametrize("case", [(" ", DEPOT, ""), (ROUTE, "", ""), (ROUTE, " \n\u200b", "")])
def test_blank_question_or_context_has_no_features(make_examples, case):
    [example] = make_examples(case)
    assert example.features == select_training_windows(example) == []


def test_document_is_cached_within_and_between_calls():
    preprocess = Preprocessor(WindowConfig())
    first, other, repeated = preprocess(Record(0, ROUTE, context) for context in (DEPOT, "Closed.", DEPOT))
    [later] = preprocess([Record(0, ROUTE, "Closed.")])
    assert first.document is repeated.document
    assert other.document is later.document


def test_window_with_partial_answer_is_unlabelled(make_window_features):
    features = make_window_features((ROUTE, "a b c d e f g h i j k l", "d e"), whole=4, size=4, overlap=1, most=None)
    assert [feature.label for feature in features] == [NO_LABEL, (1, 2), NO_ANSWER, NO_ANSWER]


def test_long_document_trains_on_answer_window_and_two_negatives(make_examples, make_filler_text):
    context = f"{make_filler_text(2000)} {DEPOT} {make_filler_text(2000)}"
    answerable, unanswerable = make_examples((ROUTE, context, "Alder Bridge"), (ROUTE, context, ""), most=None)
    positive, *negatives = select_training_windows(answerable)
    assert get_label_text(answerable, positive) == "Alder Bridge"
    assert (
        [feature.label for feature in negatives]
        == [feature.label for feature in select_training_windows(unanswerable)]
        == [NO_ANSWER] * 2
    )


def test_answer_window_is_trained_on_even_if_not_retrieved(make_examples, make_filler_text):
    [example] = make_examples(
        (ROUTE, f"Route 12 ends there. {make_filler_text(2000)} It is Alder Bridge.", "Alder Bridge")
    )
    assert {feature.label for feature in example.features} == {NO_ANSWER}
    assert get_label_text(example, select_training_windows(example)[0]) == "Alder Bridge"


def test_window_repeating_answer_text_is_not_a_negative(make_examples, make_filler_text):
    [example] = make_examples((ROUTE, f"{DEPOT} {make_filler_text(1000)} {DEPOT}", "Alder Bridge"))
    assert len(example.features) == 2
    assert len(select_training_windows(example)) == 1


def test_answer_across_window_boundary_gets_new_window(make_examples, make_filler_text):
    answer = "Alder\n\nBridge"
    [example] = make_examples((ROUTE, f"{make_filler_text(300)} {answer} {make_filler_text(300)}", answer))
    assert get_label_text(example, select_training_windows(example)[0]) == answer


def test_answer_longer_than_window_is_truncated(make_examples, make_filler_text):
    answer = "Alder " + make_filler_text(2000)
    [example] = make_examples((ROUTE, f"It ends at {answer}", answer))
    feature = select_training_windows(example)[0]
    assert answer.startswith(get_label_text(example, feature))
    assert len(feature.window) <= 500


def test_overlong_question_is_rejected(make_examples):
    with pytest.raises(InputError, match="swapped"):
        make_examples((DEPOT * 100, ROUTE))
