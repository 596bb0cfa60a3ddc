import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.errors import InputError
from squad2_plugins.plugin.data import loader as loader_module
from squad2_plugins.plugin.data.loader import PassageLoader
from squad2_plugins.plugin.data.reader import QuestionReader
from tests.cases import DEPOT, ROUTE


def list_batches(loader):
    return [batch["questions"] for batch in loader]


def get_feature_key(feature):
    return feature.question.tobytes(), feature.window.words.tobytes()


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


@settings(max_examples=20)
@given(world_size=st.integers(1, 4), batch_size=st.integers(4, 30), shuffle=st.booleans(), tenths=st.integers(0, 10))
def test_ranks_receive_each_question_once_in_equal_steps(tiny_data, world_size, batch_size, shuffle, tenths):
    shards, path = [], str(tiny_data / "train.json")
    for rank in range(world_size):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(loader_module, "is_distributed", lambda: True)
            patch.setattr(loader_module.dist, "get_rank", lambda rank=rank: rank)
            patch.setattr(loader_module.dist, "get_world_size", lambda: world_size)
            loader = PassageLoader(
                QuestionReader(), path, batch_size, shuffle, abridgement={"share": tenths / 10, "length": 400}
            )
        shards.append(list_batches(loader))
    for step in zip(*shards, strict=True):
        sizes = [len(batch.features) for batch in step]
        assert min(sizes) >= max(max(sizes) - 1, 1)
    counts = Counter(get_feature_key(feature) for shard in shards for batch in shard for feature in batch.features)
    assert counts == Counter(get_feature_key(example.features[0]) for example in loader.examples)


def test_epochs_differ_and_are_reproducible(sample):
    def list_two_epochs():
        path = str(sample / "train-v2.0.json")
        loader = PassageLoader(QuestionReader(), path, 16, shuffle=True, augmentation={"other_article": 0.1})
        return [
            [get_feature_key(feature) for batch in list_batches(loader) for feature in batch.features] for _ in range(2)
        ]

    first, second = list_two_epochs()
    assert first != second and [first, second] == list_two_epochs()


def test_long_passage_respects_token_budget_and_keeps_all_answers(tmp_path, make_filler_text):
    contexts = [f"Depot {number}. {DEPOT}" for number in range(500)] + [f"{make_filler_text(9000)} {DEPOT}"]
    records = [{"question": ROUTE, "context": context, "answer": "Alder Bridge"} for context in contexts]
    batches = list_batches(
        PassageLoader(QuestionReader(), write_jsonl(tmp_path / "q.jsonl", records), 64, True, max_tokens=2000)
    )
    assert (
        max(len(batch.features) * max(len(feature.window) for feature in batch.features) for batch in batches) <= 2000
    )
    assert sum(feature.label[0] > 0 for batch in batches for feature in batch.features) == 501


def test_unaligned_answer_is_evaluated_but_not_trained_on(tmp_path, capsys):
    records = [{"id": name, "question": ROUTE, "context": DEPOT, "answer": name} for name in ("Alder Bridge", "Elm")]
    path = write_jsonl(tmp_path / "q.jsonl", records)
    assert [
        feature.label for feature in list_batches(PassageLoader(QuestionReader(), path, shuffle=True))[0].features
    ] == [(12, 13)]
    assert "Elm" in capsys.readouterr().err
    assert len(list_batches(PassageLoader(QuestionReader(), path))[0].examples) == 2


@pytest.mark.parametrize("shuffle, purpose", [(True, "training"), (False, "scoring")])
def test_unlabelled_file_is_rejected(sample, shuffle, purpose, monkeypatch):
    monkeypatch.setattr("sys.excepthook", None)
    with pytest.raises(InputError, match=purpose):
        PassageLoader(QuestionReader(), str(sample / "questions.jsonl"), shuffle=shuffle)


@settings(max_examples=10)
@given(epochs=st.integers(1, 4), percent=st.integers(0, 100))
def test_sentence_selection_keeps_all_questions_and_ends_on_full_passages(sample, epochs, percent):
    path, abridgement = str(sample / "train-v2.0.json"), {"share": percent / 100, "length": 20}
    loader = PassageLoader(QuestionReader(), path, 8, shuffle=True, abridgement=abridgement)
    loader.set_num_epochs(epochs)
    windows, is_reduced = {feature.window for feature in loader.features}, []
    for _ in range(epochs):
        features = [feature for batch in list_batches(loader) for feature in batch.features]
        assert sorted(id(feature.question) for feature in features) == sorted(
            id(feature.question) for feature in loader.features
        )
        is_full = [feature.window in windows for feature in features]
        assert is_full == sorted(is_full)
        is_reduced += [not value for value in is_full]
    switch_index = round(len(is_reduced) * percent / 100)
    # Each epoch may keep up to one batch at full length.
    assert not any(is_reduced[switch_index:]) and sum(is_reduced) >= switch_index - 9 * epochs


@pytest.mark.parametrize("max_tokens", [500, 16384])
def test_questions_per_epoch_is_independent_of_token_budget(sample, max_tokens):
    path = str(sample / "train-v2.0.json")
    loader = PassageLoader(QuestionReader(), path, 16, True, max_tokens, questions_per_epoch=50)
    assert sum(len(batch.features) for batch in list_batches(loader)) == 50
