import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.residual_encoder import ResidualBiLstm
from tests.plugin.modules.reference import DIM, PASSAGE_LENGTHS, encode_sequence, make_mask


def test_residual_bilstm_matches_equation():
    layer, inputs = ResidualBiLstm(DIM, attention_dim=4), torch.randn(2, 7, DIM)
    actual = layer(inputs, make_mask(PASSAGE_LENGTHS))
    for row, length in enumerate(PASSAGE_LENGTHS):
        m1 = encode_sequence(layer.first, inputs[row, :length])
        query, key, value = layer.query_key_value(m1).chunk(3, dim=1)
        x = m1 + 0.3 * inputs[row, :length] + layer.output((query @ key.T / 2).softmax(1) @ value)
        assert_close(actual[row, :length], encode_sequence(layer.second, layer.norm(x)) + m1)
