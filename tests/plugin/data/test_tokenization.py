import random

import pytest
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.records import GoldAnswer, Record
from squad2_plugins.core.text.tokenizer import tokenize_question
from squad2_plugins.plugin.data.augmentation import AugmentationConfig, Augmenter
from squad2_plugins.plugin.data.sentence_selection import select_sentences
from tests.cases import DEPOT, ROUTE

SPACY = {"type": "spacy", "language": "blank:en"}
TOKENIZERS = [None, SPACY, SPACY | {"start_tokens": ["<s>"], "end_tokens": ["</s>"]}, {"type": "letters_digits"}]


def build_preprocessor(tokenizer):
    config = {"type": "squad2_questions", "tokenizer": tokenizer, "token_indexers": {"tokens": {"type": "single_id"}}}
    return DatasetReader.from_params(Params(config).duplicate()).preprocess


def get_texts(tokens):
    return [token.text for token in tokens.to_allennlp_tokens()]


def make_record(question, context, answer):
    start = context.index(answer)
    return Record(0, question, context, (GoldAnswer(answer, (start, start + len(answer))),))


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@settings(max_examples=30)
@given(text=st.text("aB1é漢 .,'\n-😀", max_size=30))
def test_offsets_cover_all_text_except_whitespace(tokenizer, text):
    tokens = build_preprocessor(tokenizer).tokenize_text(text)
    assert [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)] == get_texts(tokens)
    assert "".join(get_texts(tokens)) == "".join(text.split())


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_question_loses_case_and_final_punctuation(tokenizer):
    question, tokens = build_preprocessor(tokenizer).encode_question(ROUTE)
    assert question.tobytes() == tokenize_question(ROUTE).tobytes()
    assert get_texts(tokens) == ["Where", "does", "route", "12", "end"]


def test_label_uses_configured_tokenizer():
    (example,) = build_preprocessor({"type": "letters_digits"})([make_record(ROUTE, "It is the 12th stop.", "12")])
    (feature,) = example.features
    assert feature.label == (4, 4) and get_texts(feature.window)[3:5] == ["12", "th"]


def test_tokens_survive_windowing_sentence_selection_and_augmentation(make_filler_text):
    preprocess = build_preprocessor(SPACY)
    context = f"{make_filler_text(600)} Now Ada Quelmar repairs ferries. So Bo Zorvik left."
    (example,) = preprocess([make_record("What does Ada Quelmar repair?", context, "ferries")])
    feature = example.features[0]
    reduced = select_sentences(feature, 6, random.Random(0))
    assert get_texts(reduced.window) == ["Now", "Ada", "Quelmar", "repairs", "ferries", "."]
    (swapped,) = Augmenter(AugmentationConfig(swapped_name=1), [(example, feature)], preprocess)(random.Random(0))
    assert get_texts(swapped.question_tokens) == ["What", "does", "Bo", "Zorvik", "repair"]


@pytest.mark.parametrize("question, context", [(" ", DEPOT), ("?", DEPOT), (ROUTE, " \n")])
def test_blank_question_or_context_has_no_features(question, context):
    assert next(build_preprocessor(SPACY)([Record(0, question, context)])).features == []


def test_tokenizer_without_offsets_is_rejected():
    with pytest.raises(ConfigurationError, match="WhitespaceTokenizer"):
        build_preprocessor({"type": "whitespace"})
