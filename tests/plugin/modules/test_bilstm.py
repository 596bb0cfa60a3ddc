import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from squad2_plugins.plugin.modules.bilstm import PaddedBiLstm
from squad2_plugins.plugin.modules.residual_encoder import ResidualBiLstm
from tests.plugin.modules.reference import make_mask


@settings(max_examples=25)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 2))
def test_padded_bilstm_equals_packed_bilstm(lengths, num_layers):
    padded, packed = PaddedBiLstm(5, 3, num_layers), nn.LSTM(5, 3, num_layers, bidirectional=True, batch_first=True)
    for index, layer in enumerate(padded.layers):
        for lstm, suffix in ((layer.left_to_right, ""), (layer.right_to_left, "_reverse")):
            for name, weight in lstm.named_parameters():
                getattr(packed, f"{name[:-1]}{index}{suffix}").data.copy_(weight)
    inputs, mask = torch.randn(len(lengths), max(lengths), 5, requires_grad=True), make_mask(lengths)
    states, _ = packed(nn.utils.rnn.pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False))
    expected, actual = nn.utils.rnn.pad_packed_sequence(states, batch_first=True)[0][mask], padded(inputs, mask)[mask]
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(output.sin().sum(), inputs) for output in (actual, expected)))


@pytest.mark.parametrize("build_encoder", [lambda: PaddedBiLstm(6, 4), lambda: ResidualBiLstm(6)])
def test_seq2seq_encoder_contract(build_encoder):
    encoder = build_encoder()
    inputs = torch.randn(2, 5, encoder.get_input_dim())
    outputs = encoder(inputs, make_mask([5, 5]))
    assert outputs.shape == (2, 5, encoder.get_output_dim()) and encoder.is_bidirectional()
    assert_close(encoder(inputs, None), outputs)
    assert_close(encoder(inputs), outputs)
