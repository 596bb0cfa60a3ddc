import numpy as np
import onnx
import pytest
import torch
from allennlp.modules.seq2seq_encoders import (
    AugmentedLstmSeq2SeqEncoder,
    GruSeq2SeqEncoder,
    LstmSeq2SeqEncoder,
    PytorchTransformer,
    RnnSeq2SeqEncoder,
)
from allennlp_models.rc.modules.seq2seq_encoders.qanet_encoder import QaNetEncoder
from hypothesis import example, given, settings
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core.features.collation import collate_batch
from squad2_plugins.export.onnx_graph import trace_network
from squad2_plugins.export.verification import make_sample_features
from squad2_plugins.plugin.models.network import Network
from squad2_plugins.plugin.modules.span_scores import SpanScores
from squad2_plugins.runtime.onnx_backend import create_session

DIM = 8


class EncoderNetwork(Network):
    """Applies each encoder to the same embeddings, and returns all of their states as `start`."""

    def __init__(self, *encoders):
        super().__init__()
        self.embedding = torch.nn.Embedding(100, DIM)
        self.encoders = torch.nn.ModuleList(encoders)
        self.eval()

    def collate(self, features):
        return collate_batch(features, None)

    def forward(self, batch):
        embeddings, mask = self.embedding(batch["passage_words"]), batch["passage_words"] > 0
        states = torch.cat([encoder(embeddings, mask) for encoder in self.encoders], dim=-1)
        return SpanScores(states, states.sum(dim=-1), torch.zeros(1))


class NormalizingEncoder(torch.nn.Module):
    """Gives NaN at padded positions if the export drops its epsilon."""

    def forward(self, inputs, mask):
        inputs = inputs * mask.unsqueeze(-1)
        return inputs / (inputs.norm(dim=-1, keepdim=True) + 1e-13)


class BranchingEncoder(torch.nn.Module):
    def forward(self, inputs, mask):
        return inputs if mask.all() else -inputs


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return EncoderNetwork(
        LstmSeq2SeqEncoder(DIM, 3, num_layers=2, bidirectional=True),
        LstmSeq2SeqEncoder(DIM, 3, bias=False),
        GruSeq2SeqEncoder(DIM, 3, bidirectional=True),
        RnnSeq2SeqEncoder(DIM, 3),
        NormalizingEncoder(),
        PytorchTransformer(DIM, 1, feedforward_hidden_dim=4, num_attention_heads=2, positional_encoding="sinusoidal"),
        QaNetEncoder(DIM, DIM, 4, 4, num_blocks=1, num_convs_per_block=1, conv_kernel_size=3, num_attention_heads=2),
    )


@pytest.fixture(scope="module")
def graph(network):
    return trace_network(network, make_sample_features())


@pytest.fixture(scope="module")
def session(graph):
    return create_session(graph)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=5))
@example([1])
def test_stock_encoders_match_pytorch_for_any_batch_shape(network, session, lengths):
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    arrays = {"passage_words": np.random.default_rng(0).integers(1, 100, mask.shape) * mask}
    with torch.no_grad():
        expected = network(network.to_tensors(arrays)).start.numpy()
    np.testing.assert_allclose(session.run(["start"], arrays)[0], expected, atol=1e-4)


def test_graph_has_native_recurrent_operators_and_named_axes(graph, session):
    operators = [node.op_type for node in onnx.load_from_string(graph).graph.node]
    assert [operators.count(name) for name in ("LSTM", "GRU", "RNN")] == [3, 1, 1]
    assert {value.name: value.shape for value in session.get_inputs()} == {
        "passage_words": ["num_passages", "passage_length"]
    }


@pytest.mark.parametrize(
    "encoder", [AugmentedLstmSeq2SeqEncoder(DIM, 3), GruSeq2SeqEncoder(DIM, 3, stateful=True), BranchingEncoder()]
)
def test_unexportable_encoder_is_named(encoder):
    with pytest.raises(InputError, match=rf"model.encoders.0 \({type(encoder).__name__}\) cannot be exported"):
        trace_network(EncoderNetwork(encoder), make_sample_features())
