import json
from collections import Counter

import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER
from squad2_plugins.core.formats.splitting import HoldoutSplit
from squad2_plugins.plugin.data import PassageLoader, QuestionReader


@pytest.fixture
def write_source(tmp_path):
    """Write a file with a passage per line, whose questions start with `name`."""

    def write_source(name, labelled_count, unlabelled_count=0):
        lines = []
        for index in range(labelled_count + unlabelled_count):
            label = {"answers": [{"text": f"stop{index}"}], "label": "string-match"}
            question = {
                "question": f"{name} route {index}?",
                **(label if index < labelled_count else {"reference": "x"}),
            }
            lines.append(
                json.dumps({"source": name, "context": f"Route {name} ends at stop{index}.", "qas": [question]})
            )
        (path := tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
        return str(path)

    return write_source


def list_features(loader):
    return [feature for batch in loader for feature in batch["questions"].features]


def count_by_source(features):
    return Counter(feature.question_text.split()[0] for feature in features)


def test_epoch_follows_weights_and_caps(write_source):
    sources = {
        "whole": write_source("whole", 10),
        "half": {"path": write_source("half", 40), "weight": 0.5},
        "repeated": {"path": write_source("repeated", 4), "weight": 2.5},
        "capped": {"path": write_source("capped", 30), "weight": 2, "max_questions": 7},
        "disabled": {"path": "missing.jsonl", "weight": 0},
    }
    loader = PassageLoader(QuestionReader(), sources, batch_size=8, shuffle=True)
    epochs = [list_features(loader) for _ in range(2)]
    for features in epochs:
        assert count_by_source(features) == {"whole": 10, "half": 20, "repeated": 10, "capped": 7}
        assert len({feature.window for feature in features}) == len(features)
    first, second = ({feature.question_text for feature in features} for features in epochs)
    assert first != second and count_by_source(loader.features)["half"] == 40


def test_one_named_source_gives_the_batches_of_its_path(sample):
    path = str(sample / "train-v2.0.json")
    settings = {"shuffle": True, "augmentation": {"other_article": 0.2}, "abridgement": {"share": 0.5}}
    named, plain = (
        [(feature.question_text, feature.window.words.tobytes(), feature.label) for feature in list_features(loader)]
        for loader in (PassageLoader(QuestionReader(), data_path, **settings) for data_path in ({"a": path}, path))
    )
    assert named == plain


def test_source_overrides_augmentation_and_scales_it_with_its_sample(write_source):
    sources = {
        "capped": {"path": write_source("capped", 40), "max_questions": 10},
        "plain": {"path": write_source("plain", 10), "augmentation": {"other_article": 0}},
    }
    features = list_features(
        PassageLoader(QuestionReader(), sources, shuffle=True, augmentation={"other_article": 0.5})
    )
    assert count_by_source(feature for feature in features if feature.label == NO_ANSWER) == {"capped": 5}


def test_named_source_skips_unlabelled_questions_and_plain_path_rejects_them(write_source, capsys):
    path = write_source("partial", 3, 2)
    sources = {"partial": path, "unlabelled": write_source("unlabelled", 0, 4)}
    assert count_by_source(list_features(PassageLoader(QuestionReader(), sources, shuffle=True))) == {"partial": 3}
    assert "source 'unlabelled': skipped 4 of 4 questions" in capsys.readouterr().err
    assert len(PassageLoader(QuestionReader(), {"partial": path}).examples) == 3
    with pytest.raises(InputError, match="needs labels"):
        PassageLoader(QuestionReader(), path, shuffle=True)


def test_validation_batches_carry_their_source_and_a_fixed_sample(write_source):
    sources = {"a": {"path": write_source("a", 20), "max_questions": 6, "weight": 2}, "b": write_source("b", 3)}
    first, second = (PassageLoader(QuestionReader(), sources, batch_size=4) for _ in range(2))
    batches = [batch["questions"] for batch in first]
    assert [(batch.source, count_by_source(batch.features)) for batch in batches] == [
        (("a", 2), {"a": 4}),
        (("a", 2), {"a": 2}),
        (("b", 1), {"b": 3}),
    ]
    assert [example.record for example in first.examples] == [example.record for example in second.examples]


def test_holdout_split_applies_to_each_source(write_source):
    sources = {"a": write_source("a", 10), "b": write_source("b", 5)}
    for held_out, expected in ((True, {"a": 2, "b": 1}), (False, {"a": 8, "b": 4})):
        loader = PassageLoader(QuestionReader(), HoldoutSplit(sources, held_out), shuffle=not held_out)
        assert count_by_source(list_features(loader)) == expected


@pytest.mark.parametrize(
    ("data_path", "message"),
    [
        (["a.json"], "must be a string or an object"),
        ({"a": {"file": "a.json"}}, "source 'a': expected the key path"),
        ({"a": {"path": "a.json", "weight": -1}}, "weight must be a number of at least 0, got -1"),
        ({"a": {"path": "a.json", "max_questions": 0.5}}, "max_questions must be a positive integer"),
        ({"a": {"path": "a.json", "trust_teacher_abstentions": "no"}}, "must be true or false"),
        ({"a": {"path": "a.json", "augmentation": {"typo": 1}}}, "augmentation has no key 'typo'"),
        ({"a": {"path": "a.json", "weight": 0}}, "a source with a positive weight"),
    ],
)
def test_invalid_source_is_rejected_before_any_file_is_read(data_path, message):
    with pytest.raises(InputError, match=message):
        PassageLoader(QuestionReader(), data_path, shuffle=True)
