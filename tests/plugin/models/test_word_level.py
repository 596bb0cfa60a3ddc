"""AllenNLP's stock parts inside the word-level network."""

import json
import re

import _jsonnet
import numpy as np
import pytest
import spacy
import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.modules import TokenEmbedder
from allennlp.predictors import Predictor
from allennlp_models.rc.modules.seq2seq_encoders import qanet_encoder  # noqa: F401
from torch.testing import assert_close

from squad2_plugins.core.records import Record
from squad2_plugins.plugin.data import QuestionBatch
from squad2_plugins.plugin.models import reader_model
from squad2_plugins.plugin.modules.word_embedder import ConcatenatedEmbedder
from tests.cases import CONFIGS, DEPOT, FERRY, ROOT, ROUTE

PAIRS = [(ROUTE, DEPOT), ("Who repairs the ferry?", FERRY), ("When?", DEPOT)]
STOCK_ENCODERS = [
    {"type": "lstm", "hidden_size": 4, "bidirectional": True},
    {"type": "gru", "hidden_size": 8},
    {"type": "pytorch_transformer", "num_layers": 1, "num_attention_heads": 2, "feedforward_hidden_dim": 8},
    {
        "type": "qanet_encoder",
        "hidden_dim": 8,
        "attention_projection_dim": 8,
        "feedforward_hidden_dim": 8,
        "num_blocks": 1,
        "num_convs_per_block": 1,
        "conv_kernel_size": 3,
        "num_attention_heads": 2,
    },
]


def build_indexed_model(config):
    """Return the untrained model of `config` with a vocabulary of `PAIRS`, and the features of `PAIRS`."""
    reader = DatasetReader.from_params(config["dataset_reader"])
    vocab = Vocabulary.from_instances([reader.text_to_instance(*pair) for pair in PAIRS])
    features = [example.features[0] for example in reader.preprocess(Record(0, *pair) for pair in PAIRS)]
    return Model.from_params(config["model"], vocab=vocab).eval(), features


@pytest.fixture(scope="module")
def tagging_pipeline(tmp_path_factory):
    """The path of a rule-based spaCy pipeline that sets part-of-speech and entity tags."""
    pipeline = spacy.blank("en")
    pipeline.add_pipe("attribute_ruler").add([[{"LOWER": "the"}]], {"TAG": "DT"})
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "NUMBER", "pattern": [{"LIKE_NUM": True}]}])
    pipeline.to_disk(path := tmp_path_factory.mktemp("pipeline"))
    return path


@pytest.mark.parametrize("encoder", STOCK_ENCODERS, ids=lambda encoder: encoder["type"])
def test_stock_encoder_receives_input_size_and_trains_in_float32(encoder, build_model, make_examples, monkeypatch):
    monkeypatch.setattr(reader_model, "has_fast_bfloat16", lambda: True)
    model = build_model("drc_char", bilstm=encoder, model={"modeller": encoder}).train()
    network = model.network
    assert network.modeller.get_input_dim() == network.fusion.get_output_dim()
    model(QuestionBatch.from_examples(make_examples((ROUTE, DEPOT, "Alder Bridge"), ("Why?", "Closed.", ""))))[
        "loss"
    ].backward()
    for module in (network.encoder, network.fusion.encoder, network.modeller, network.head.encoder):
        assert type(module).__module__.startswith("allennlp")
        assert any(parameter.grad is not None and parameter.grad.any() for parameter in module.parameters())


def test_per_token_path_equals_per_word_path(tiny_config):
    """A `word_shape` embedder gives the same scores when it is fed by an indexer."""

    class IndexedShapes(TokenEmbedder):
        def __init__(self, embedder):
            super().__init__()
            self.embedder = embedder

        def get_output_dim(self):
            return self.embedder.get_output_dim()

        def forward(self, tokens):
            return self.embedder(tokens)

    indexers = {"shapes": {"type": "word_features", "feature": "shapes"}}
    embedders = {"shapes": {"type": "word_shape", "output_dim": 4}}
    model_config = {"embedder": {"token_embedders": embedders}, "match": {}}
    config = tiny_config("bidaf_char", dataset_reader={"token_indexers": indexers}, model=model_config)
    model, _ = build_indexed_model(config.duplicate())
    # Indexers keep a question's case, so these are in lower case.
    records = [Record(0, question.lower(), context) for question, context in PAIRS]
    features = [
        example.features[0] for example in DatasetReader.from_params(config["dataset_reader"]).preprocess(records)
    ]
    per_word = model.network.embedder
    per_word.parts["shapes"].shapes.weight.data[:2] = 0  # An indexed part embeds padding and the null token as zeros.
    expected, word_count = model.run_network(features), len(model.network.collate(features)["shapes"])

    model.network.embedder = ConcatenatedEmbedder({**per_word.parts, "shapes": IndexedShapes(per_word.parts["shapes"])})
    model.network.embedder.highway = per_word.highway
    assert (per_word.indexed_parts, model.network.embedder.indexed_parts) == ([], ["shapes"])
    arrays = model.network.collate(features)
    assert len(arrays["shapes"]) > word_count and len(arrays["passage_words"]) == 2
    assert_close(model.run_network(features), expected)


def test_stock_embedders_give_equal_scores_batched_and_single(tiny_config):
    model, features = build_indexed_model(tiny_config("bidaf", mixins=["stock_embedders"]))
    batched = model.score_features(features)
    for index, feature in enumerate(features):
        single, length = model.score_features([feature]), len(feature.window) + 1
        assert batched.start[index, :length] == pytest.approx(single.start[0], abs=1e-4)
        assert batched.end[index, :length] == pytest.approx(single.end[0], abs=1e-4)


def test_spacy_tags_and_stock_embedders_train_and_reload(tiny_config, tiny_data, tagging_pipeline, train, tmp_path):
    features = {"pos": "tag_", "entities": "ent_type_"}
    indexers = {name: {"type": "single_id", "namespace": name, "feature_name": key} for name, key in features.items()}
    embedders = {name: {"type": "embedding", "vocab_namespace": name, "embedding_dim": 2} for name in features}
    embedders["tokens"] = {
        "type": "embedding",
        "embedding_dim": 12,
        "pretrained_file": tiny_data / "glove.txt",
        "trainable": False,
    }
    config = tiny_config(
        "bidaf",
        mixins=["stock_embedders"],
        dataset_reader={"tokenizer": {"type": "spacy", "language": tagging_pipeline}, "token_indexers": indexers},
        data_loader={"abridgement": {"length": 10}, "augmentation": {"other_article": 0.2, "swapped_name": 0.2}},
        model={"embedder": {"token_embedders": embedders}},
    )
    trained_model = train(config, tmp_path).eval()

    predictor = Predictor.from_path(tmp_path / "model.tar.gz")
    model, reader = predictor._model, predictor._dataset_reader
    assert "DT" in model.vocab.get_token_to_index_vocabulary("pos")
    assert "NUMBER" in model.vocab.get_token_to_index_vocabulary("entities")
    glove_line = next(line for line in (tiny_data / "glove.txt").read_text().splitlines() if line.startswith("the "))
    actual_vector = model.network.embedder.parts["tokens"].weight[model.vocab.get_token_index("the")]
    assert_close(actual_vector, torch.tensor([float(value) for value in glove_line.split()[1:]]))
    (example,) = reader.preprocess([Record(0, ROUTE, DEPOT)])
    np.testing.assert_allclose(
        model.score_features(example.features).start, trained_model.score_features(example.features).start
    )
    candidate = predictor.predict_json({"question": ROUTE, "context": DEPOT})["candidates"][0]
    assert candidate["answer"] == DEPOT[candidate["start"] : candidate["end"]] != ""
    unexportable_keys = [
        message.split()[0] for message in model.network.get_unexportable_parts() + reader.get_unexportable_parts()
    ]
    names = ["entities", "pos", "token_characters", "tokens"]
    assert unexportable_keys == [
        *(f"model.embedder.token_embedders.{name}" for name in names),
        "dataset_reader.tokenizer",
    ]


def test_embedding_over_empty_vocabulary_is_rejected(build_model):
    with pytest.raises(ConfigurationError, match="'tokens', which is empty"):
        build_model(
            "bidaf", model={"embedder": {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 4}}}}
        )


@pytest.mark.parametrize(
    "indexers, message",
    [
        ({"token_characters": None}, "dataset_reader.token_indexers"),
        ({"tokens": {"start_tokens": ["<s>"]}}, "'tokens' must return one vector per token"),
    ],
)
def test_missing_or_misaligned_indexer_is_rejected(tiny_config, indexers, message):
    model, _ = build_indexed_model(tiny_config("bidaf", mixins=["stock_embedders"]))
    config = tiny_config("bidaf", mixins=["stock_embedders"], dataset_reader={"token_indexers": indexers})
    (example,) = DatasetReader.from_params(config["dataset_reader"]).preprocess([Record(0, ROUTE, DEPOT)])
    with pytest.raises(ConfigurationError, match=message):
        model.score_features(example.features)


def test_unexportable_attention_is_named(build_model):
    parts = {"head": {"attention": {"type": "linear"}, "shared": True}}
    messages = build_model("bidaf_pointer", model=parts).network.get_unexportable_parts()
    assert [message.split()[0] for message in messages] == ["model.head.steps.0"]


def test_documented_configs_evaluate_and_first_one_trains(make_examples):
    snippets = re.findall("```jsonnet\n(\\(import.*?)```", (ROOT / "docs/extension-points.md").read_text(), re.DOTALL)
    configs = [json.loads(_jsonnet.evaluate_snippet(str(CONFIGS / "snippet.jsonnet"), text)) for text in snippets]
    model = Model.from_params(Params(configs[0]["model"]), vocab=Vocabulary.empty())
    loss = model(QuestionBatch.from_examples(make_examples((ROUTE, DEPOT, "Alder Bridge"))))["loss"]
    loss.backward()
    assert loss > 0 and model.network.head.span_scorer.projection.weight.grad.any()
