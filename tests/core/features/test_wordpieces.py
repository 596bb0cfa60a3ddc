import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.features.wordpieces import WordpieceEncoder
from squad2_plugins.core.text.tokenizer import tokenize, tokenize_question
from tests.cases import DEPOT, ROUTE
from tests.tiny_transformers import MODEL_TYPES, build_tokenizer


def encode(model_type, context, question=ROUTE, max_length=512):
    encoder = WordpieceEncoder(build_tokenizer(model_type).backend_tokenizer, max_length)
    return encoder.encode_batch(
        [WindowFeatures(tokenize_question(question), tokenize(context), question_text=question)]
    )


def pool_logits(batch, logits):
    indices, offsets = batch.select_logits(logits)
    return (logits.reshape(-1)[indices] + offsets)[:, 0]


def generate_logits(batch):
    return np.random.default_rng(0).normal(size=(sum(map(len, batch.input_ids)), 2)).astype(np.float32)


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_input_equals_hugging_face_pair_encoding(model_type):
    batch, expected = encode(model_type, DEPOT), build_tokenizer(model_type)(ROUTE, DEPOT, return_token_type_ids=True)
    assert batch.input_ids[0].tolist() == expected["input_ids"]
    assert batch.token_type_ids[0].tolist() == expected["token_type_ids"]


def test_whitespace_does_not_change_input():
    wrapped = encode("roberta", "  " + DEPOT.replace(" ", " \r\n\t"), f" {ROUTE}\n")
    assert wrapped.input_ids[0].tolist() == encode("roberta", DEPOT).input_ids[0].tolist()


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_special_token_in_text_is_plain_text(model_type):
    tokenizer = build_tokenizer(model_type)
    actual, expected = (encode(model_type, text).input_ids[0] for text in (f"a {tokenizer.sep_token} b", "a b"))
    assert (actual == tokenizer.sep_token_id).sum() == (expected == tokenizer.sep_token_id).sum()


def test_token_score_is_maximum_over_its_wordpieces():
    context = "Quixotic depots reopen"
    batch, encoding = encode("bert", context), build_tokenizer("bert")(ROUTE, context)
    logits = generate_logits(batch)
    expected = [
        logits[0],
        *(logits[slice(*encoding.word_to_tokens(word, sequence_index=1))].max(0) for word in range(3)),
    ]
    np.testing.assert_array_equal(pool_logits(batch, logits).T, expected)


def test_wordpiece_covering_two_tokens_starts_at_first_and_ends_at_last():
    batch = encode("roberta", "5%.")
    assert build_tokenizer("roberta").convert_ids_to_tokens(batch.input_ids[0])[-2] == "%."
    start, end = pool_logits(batch, np.zeros_like(generate_logits(batch)))
    assert start[2] > start[3] and end[2] < end[3]


def test_long_window_takes_null_score_from_most_answerable_sequence():
    batch = encode("bert", DEPOT * 8, max_length=48)
    logits = generate_logits(batch)
    assert len(batch.input_ids) > 2
    assert pool_logits(batch, logits)[:, 0].sum() == logits[batch.null_indices[0]].sum(axis=1).min()


@settings(max_examples=40)
@given(st.text(st.characters(), max_size=100), st.text(st.characters(), max_size=100))
def test_every_token_is_scored_within_max_length(question, context):
    batch = encode("roberta", f"a {context}", question, max_length=32)
    scores = pool_logits(batch, generate_logits(batch))
    assert max(map(len, batch.input_ids)) <= 32
    assert scores.shape == (2, len(tokenize(f"a {context}")) + 1) and scores.min() > -100


def test_short_max_length_is_rejected():
    with pytest.raises(InputError, match="max_length must be at least 32, got 8"):
        encode("bert", DEPOT, max_length=8)
