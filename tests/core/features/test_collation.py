import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.features.batching import plan_batches
from squad2_plugins.core.features.collation import SAME_PREFIX, SAME_STEM, SAME_WORD, collate_batch, pad_to_buckets
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.tokenizer import split_tokens, tokenize, tokenize_question
from squad2_plugins.core.text.vectors import VectorTable
from tests.cases import DEPOT, ROUTE

TABLE = VectorTable.from_vectors(["depot"], np.array([[1, 2]]))
LONG_TOKENS = tokenize("moss " * 400)


@pytest.fixture(scope="module")
def features(make_window_features):
    return make_window_features((ROUTE, DEPOT), ("Is the depot open?", "Closed."), ("Who?", DEPOT))


def get_matches(make_window_features, question, context):
    """{(passage token, question token): level} for the pairs that match."""
    levels = collate_batch(make_window_features((question, context)), None)["matches"][0]
    return {(split_tokens(context)[i - 1], split_tokens(question)[j - 1]): levels[i, j] for i, j in np.argwhere(levels)}


def make_features(groups):
    windows = [(LONG_TOKENS.slice_tokens(0, length), count) for length, count in groups]
    return [WindowFeatures(tokenize_question(ROUTE), window) for window, count in windows for _ in range(count)]


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(1, 30)), max_size=12), st.integers(1, 3000))
def test_batches_contain_each_feature_once_within_token_budget(groups, max_tokens):
    features = make_features(groups)
    plan = list(plan_batches(features, max_tokens))
    assert sorted(index for batch in plan for index in batch) == list(range(len(features)))
    for batch in plan:
        windows = {features[index].window for index in batch}
        budget = max_tokens if len(windows) > 1 else 4 * max_tokens
        assert len(batch) == 1 or len(batch) * max(map(len, windows)) <= budget


def test_batches_group_by_window_and_separate_dissimilar_lengths():
    plan = plan_batches(make_features([(20, 4), (400, 40), (22, 2)]), max_tokens=8000)
    assert [sorted(batch) for batch in plan] == [list(range(4, 44)), [0, 1, 2, 3, 44, 45]]


def test_passages_and_words_are_deduplicated(features):
    arrays = collate_batch(features, TABLE)
    assert arrays["passage_index"].tolist() == [0, 1, 0]
    assert len(arrays["passage_words"]) == 2
    assert len(np.unique(arrays["characters"], axis=0)) == len(arrays["characters"])


@pytest.mark.parametrize("deduplicate_words", [True, False])
def test_word_indices_decode_to_null_token_words_and_padding(features, deduplicate_words):
    arrays = collate_batch(features, TABLE, deduplicate_words=deduplicate_words)
    for feature, question, passage in zip(features, arrays["question_words"], arrays["passage_index"], strict=True):
        for words, indices in ((feature.question, question), (feature.window.words, arrays["passage_words"][passage])):
            null, token_indices, padding = np.split(indices, [1, 1 + len(words)])
            assert null == 1
            assert not padding.any()
            assert (arrays["characters"][token_indices] == words["characters"]).all()
            assert (arrays["shapes"][token_indices] == words["shape"]).all()
            assert (arrays["vectors"][token_indices] == TABLE.get_vectors(words["key"])).all()
    assert not arrays["vectors"][:2].any()


def test_each_token_belongs_to_one_sentence(features):
    sentences = collate_batch(features, None)["sentences"]
    assert sentences.sum(axis=2).tolist() == [[7, 7], [2, 0]]
    assert sentences.sum(axis=1).tolist() == [[0] + [1] * 14, [0, 1, 1] + [0] * 12]


def test_match_levels(make_window_features):
    assert get_matches(
        make_window_features, "Who invented and repaired CAFÉ taps?", "An inventor repairs cafe\u0301 doors"
    ) == {
        ("inventor", "invented"): SAME_PREFIX,
        ("repairs", "repaired"): SAME_STEM,
        ("cafe\u0301", "CAFÉ"): SAME_WORD,
    }


def test_distinct_unknown_names_do_not_match(make_window_features):
    assert get_matches(make_window_features, "Who is Quelmar?", "Zorvik met Quelmar") == {
        ("Quelmar", "Quelmar"): SAME_WORD
    }


def test_null_token_and_padding_do_not_match(features):
    assert not collate_batch(features, None)["matches"][1:].any()


def test_bucket_padding_preserves_values_and_unifies_shapes(features, make_window_features):
    arrays = collate_batch(features, TABLE)
    padded = pad_to_buckets(arrays)
    other_padded = pad_to_buckets(collate_batch(make_window_features(*[("Who drives?", DEPOT[:-8])] * 3), TABLE))
    for name, array in arrays.items():
        assert (padded[name][tuple(map(slice, array.shape))] == array).all()
        assert (padded[name].shape, padded[name].dtype) == (other_padded[name].shape, array.dtype)
