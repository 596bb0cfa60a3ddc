"""This package's reader and modules inside models that AllenNLP ships."""

import json

import pytest
import torch
from allennlp.common import Params
from allennlp.data import Batch, Vocabulary
from allennlp.models import Model
from allennlp.modules import Attention, TextFieldEmbedder
from allennlp.modules.span_extractors import SpanExtractor
from allennlp.nn import util
from allennlp.predictors import Predictor
from allennlp_models import rc  # noqa: F401

from squad2_plugins.plugin.data import TextFieldReader, WordFeatureIndexer
from tests.cases import DEPOT, ROUTE


@Model.register("span_attention_test_model")
class SpanAttentionModel(Model):
    """Attends from the question to the gold span's features. `bidaf` has no key for an attention or an extractor."""

    def __init__(self, vocab: Vocabulary, embedder: TextFieldEmbedder, attention: Attention, extractor: SpanExtractor):
        super().__init__(vocab)
        self.embedder, self.attention, self.extractor = embedder, attention, extractor

    def forward(self, question, passage, span_start, span_end, metadata):
        question_states, question_mask = self.embedder(question), util.get_text_field_mask(question)
        span_indices = torch.stack([span_start, span_end], dim=-1)
        spans = self.extractor(self.embedder(passage), span_indices, sequence_mask=util.get_text_field_mask(passage))
        weights = self.attention(spans[:, 0], question_states, question_mask)
        return {"weights": weights, "loss": util.weighted_sum(question_states, weights).square().mean()}


def make_bilstm_config(input_dim):
    return {"type": "padded_bilstm", "input_dim": input_dim, "hidden_dim": 2}


def test_stock_bidaf_trains_and_predicts_with_plugin_parts(tiny_data, train, tmp_path):
    features = {"words": "vectors", "cnn": "characters", "flat": "characters", "shapes": "shapes"}
    config = {
        "dataset_reader": {
            "type": "squad2_text_fields",
            "token_indexers": {name: {"type": "word_features", "feature": value} for name, value in features.items()},
        },
        "train_data_path": str(tiny_data / "train.json"),
        "validation_data_path": str(tiny_data / "dev.json"),
        "include_in_archive": ["vectors.npz"],
        "model": {
            "type": "bidaf",
            "text_field_embedder": {
                "token_embedders": {
                    "words": {"type": "word_vectors", "pretrained_file": str(tiny_data / "glove.txt"), "output_dim": 2},
                    "cnn": {"type": "character_cnn", "output_dim": 2},
                    "flat": {"type": "flat_characters", "output_dim": 2},
                    "shapes": {"type": "word_shape", "output_dim": 2},
                }
            },
            "num_highway_layers": 1,
            "phrase_layer": make_bilstm_config(8),
            "matrix_attention": {"type": "trilinear", "input_dim": 4},
            "modeling_layer": make_bilstm_config(16),
            "span_end_encoder": {"type": "residual_bilstm", "input_dim": 28},
        },
        "data_loader": {"batch_sampler": {"type": "bucket", "batch_size": 12}},
        "trainer": {"num_epochs": 2, "optimizer": {"type": "adam", "lr": 0.02}, "cuda_device": -1},
    }
    train(Params(config), tmp_path)
    first_loss, second_loss = (
        json.loads((tmp_path / f"metrics_epoch_{epoch}.json").read_text())["training_loss"] for epoch in range(2)
    )
    assert second_loss < first_loss
    prediction = Predictor.from_path(tmp_path / "model.tar.gz").predict(question=ROUTE, passage=DEPOT)
    first, last = (prediction["token_offsets"][index] for index in prediction["best_span"])
    assert prediction["best_span_str"] == DEPOT[first[0] : last[1]] and len(prediction["span_start_probs"]) == 15


def test_text_field_labels_decode_to_gold_answers(tmp_path):
    records = [{"question": ROUTE, "context": DEPOT, "answer": answer} for answer in ("Alder Bridge", "", "Elm")]
    (path := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, records)))
    answers = []
    for instance in TextFieldReader().read(path):
        first, last = (
            instance["metadata"]["token_offsets"][instance[name].sequence_index] for name in ("span_start", "span_end")
        )
        assert instance["metadata"]["answer_texts"] == [DEPOT[first[0] : last[1]]]
        answers += instance["metadata"]["answer_texts"]
    assert answers == ["Alder Bridge", ""]


def test_attention_and_extractor_work_in_minimal_model(tiny_data):
    config = {
        "type": "span_attention_test_model",
        "embedder": {"token_embedders": {"characters": {"type": "character_cnn", "output_dim": 6}}},
        "attention": {"type": "tanh_scorer", "vector_dim": 6, "matrix_dim": 6, "hidden_dim": 4},
        "extractor": {"type": "boundary_scores", "input_dim": 6},
    }
    model = Model.from_params(Params(config), vocab=Vocabulary.empty())
    reader = TextFieldReader(token_indexers={"characters": WordFeatureIndexer("characters")})
    batch = Batch(reader.read(tiny_data / "dev.json"))
    batch.index_instances(model.vocab)
    tensors = batch.as_tensor_dict()
    outputs = model(**tensors)
    outputs["loss"].backward()
    assert (outputs["weights"] * util.get_text_field_mask(tensors["question"])).sum(1).tolist() == pytest.approx(
        [1] * 24
    )
    assert all(parameter.grad.any() for parameter in model.parameters())
