import random
from dataclasses import replace

import pytest

from squad2_plugins.core.evaluation.off_topic import TRAINING_PASSAGES
from squad2_plugins.core.features.preprocessing import NO_ANSWER, Preprocessor, SoftTarget
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.text.tokenizer import tokenize_question
from squad2_plugins.core.text.windows import WindowConfig
from squad2_plugins.plugin.data.augmentation import AugmentationConfig, Augmenter
from squad2_plugins.plugin.data.sentence_selection import select_sentences

ALL_KINDS = {"other_article": 0.2, "other_passage": 0.2, "swapped_name": 0.2, "swapped_word": 0.2}


@pytest.fixture(scope="module")
def examples(sample):
    return list(Preprocessor(WindowConfig())(read_questions(sample / "dev-v2.0.json").records))


def augment_examples(examples, seed=0, **fractions):
    labelled_windows = [(example, feature) for example in examples for feature in example.features]
    return Augmenter(AugmentationConfig(**fractions), labelled_windows, Preprocessor(WindowConfig()))(
        random.Random(seed)
    )


def get_contents(features):
    return [(feature.question.tobytes(), feature.window) for feature in features]


@pytest.mark.parametrize(("kind", "same_article"), [("other_article", False), ("other_passage", True)])
def test_question_is_paired_with_passage_without_its_answer(examples, kind, same_article):
    record_by_question = {id(example.features[0].question): example.record for example in examples}
    record_by_window = {example.features[0].window: example.record for example in examples}
    features = augment_examples(examples, **{kind: 0.25})
    assert len(features) == len(examples) // 4
    for feature in features:
        source, target = record_by_question[id(feature.question)], record_by_window[feature.window]
        assert (feature.label, feature.question_text) == (NO_ANSWER, source.question)
        assert source.golds[0].text not in target.context
        assert (source.title == target.title) == same_article


def test_generic_question_is_never_paired_with_another_context_of_its_file(make_examples):
    examples = make_examples(*(("What is the total?", f"The total is {total}.", str(total)) for total in range(10, 50)))
    features = augment_examples(examples, other_article=1)
    assert len(features) == len(examples) and {feature.label for feature in features} == {NO_ANSWER}
    assert {
        (feature.question_text in TRAINING_PASSAGES, "The total" in feature.window.text) for feature in features
    } == {
        (True, True),
        (False, False),
    }


def test_entity_swap_replaces_question_entity(make_examples):
    examples = make_examples(
        ("What does Ada Quelmar repair?", "Now Ada Quelmar repairs ferries. So Bo Zorvik left.", "ferries")
    )
    [feature] = augment_examples(examples, swapped_name=1)
    assert feature.question.tobytes() == tokenize_question("What does Bo Zorvik repair?").tobytes()
    assert feature.question_text == "What does Bo Zorvik repair?"
    assert (feature.window, feature.label) == (examples[0].features[0].window, NO_ANSWER)


def test_word_swap_uses_substitutions_from_unanswerable_questions(make_examples):
    examples = make_examples(
        ("What is the smallest port?", "Ulby is the largest port.", ""),
        ("What is the largest ship?", "Wynec is the smallest ship.", ""),
        ("Which is the largest town?", "Ashow is the largest town.", "Ashow"),
    )
    features = augment_examples(examples, swapped_word=1 / 3)
    assert get_contents(features) == [
        (tokenize_question("Which is the smallest town?").tobytes(), examples[2].features[0].window)
    ]


def test_question_text_encodes_to_question_words(examples):
    features = augment_examples(examples, **ALL_KINDS)
    assert len(features) > len(examples) // 2
    for feature in features:
        assert tokenize_question(feature.question_text).tobytes() == feature.question.tobytes()


def test_other_article_ignores_title_shared_by_all_records(examples):
    retitled = [replace(example, record=replace(example.record, title="Manual")) for example in examples]
    assert len(augment_examples(retitled, other_article=0.25)) == len(examples) // 4


def test_augmentation_is_deterministic_given_seed(examples):
    first, repeated, other_seed = (get_contents(augment_examples(examples, seed, **ALL_KINDS)) for seed in (0, 0, 1))
    assert first == repeated != other_seed


@pytest.mark.parametrize("answer", ["", "Closed"])
def test_file_without_candidates_yields_no_features(make_examples, answer):
    assert augment_examples(make_examples(*[("Is it open?", "Closed.", answer)] * 10), **ALL_KINDS) == []


def test_default_config_yields_no_features(examples):
    assert augment_examples(examples) == []


def get_label_text(feature):
    first, last = feature.label
    return feature.window.text[feature.window.starts[first - 1] : feature.window.ends[last - 1]]


@pytest.mark.parametrize("kind", ["keyword_query", "heading", "list_items", "table_row"])
def test_restyled_examples_keep_answer_and_include_unanswerable_ones(examples, kind):
    features = augment_examples(examples, **{kind: 0.5})
    answers = {gold.text for example in examples for gold in example.record.golds}
    answerable = [feature for feature in features if feature.label != NO_ANSWER]
    assert 0 < len(answerable) < len(features)
    assert {get_label_text(feature) for feature in answerable} <= answers
    originals = {(example.record.question, example.record.context) for example in examples}
    assert originals.isdisjoint((feature.question_text, feature.window.text) for feature in features)


def test_mismatched_pairs_drop_soft_targets_and_competing_windows_lack_answer(examples):
    examples = [
        replace(example, features=[feature._replace(targets=(SoftTarget(feature.label, 1.0),))])
        for example in examples
        for feature in example.features
    ]
    mismatched = augment_examples(examples, hard_mismatch=0.2, other_article=0.2)
    assert {(feature.label, feature.targets) for feature in mismatched} == {(NO_ANSWER, ())}
    shared = augment_examples(examples, shared_softmax=0.2)
    assert shared and all(feature.competing_windows and feature.targets for feature in shared)
    for feature in shared:
        assert all(get_label_text(feature) not in window.text for window in feature.competing_windows)
        reduced = select_sentences(feature, 8, random.Random(0))
        assert sum(map(len, reduced.competing_windows)) < sum(map(len, feature.competing_windows))
