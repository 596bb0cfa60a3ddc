"""CPU inference of a BiLSTM layer over a `FactoredPassage`.

The input projection of G is half of BiDAF's arithmetic, and factoring removes about two fifths of it. oneDNN's LSTM
cannot take projected inputs, so the recurrence is a loop here.
"""

import torch
from torch import Tensor, nn

from squad2_plugins.plugin.modules.pair import FactoredPassage

MIN_FACTORED_BATCH_SIZE = 16
"""With fewer questions, the loop's overhead exceeds the saving."""


def should_factor(inputs: Tensor, factors: FactoredPassage) -> bool:
    return (
        inputs is factors.dense
        and inputs.is_cpu
        and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        and len(inputs) >= MIN_FACTORED_BATCH_SIZE
    )


def _get_step(sequences: Tensor, step: int) -> Tensor:
    """Return a view of position `step` of `sequences[0]` and position `-1 - step` of `sequences[1]`."""
    _, length, batch_size, dim = sequences.shape
    step_size = batch_size * dim
    return sequences.as_strided((2, batch_size, dim), ((2 * (length - step) - 1) * step_size, dim, 1), step * step_size)


def run_factored_bilstm(directions: tuple[nn.LSTM, nn.LSTM], factors: FactoredPassage, lengths: Tensor) -> Tensor:
    """Return what `BiLstmLayer` does for G, given its left-to-right and right-to-left LSTMs."""
    batch_size, length, _ = factors.dense.shape
    hidden_dim, new_empty = directions[0].hidden_size, factors.dense.new_empty
    # tanh(x) = 2 sigmoid(2 x) - 1, so with the cell gate's weights doubled, one sigmoid serves all four gates.
    scale = factors.dense.new_tensor([1, 1, 2, 1]).repeat_interleave(hidden_dim)
    gates, recurrent_weights = new_empty(2, length, batch_size, 4 * hidden_dim), []
    for lstm, direction_gates in zip(directions, gates, strict=True):
        input_weight, recurrent_weight, input_bias, recurrent_bias = lstm.parameters()
        factors.project(input_weight.T * scale, (input_bias + recurrent_bias) * scale, direction_gates)
        recurrent_weights.append(recurrent_weight.T * scale)
    # A closed input gate keeps the right-to-left state at zero until it has passed the padding.
    gates[1, ..., :hidden_dim].masked_fill_((torch.arange(length)[:, None] >= lengths)[..., None], -torch.inf)

    stacked_weights, states = torch.stack(recurrent_weights), new_empty(2, length, batch_size, hidden_dim)
    state, cell = gates.new_zeros(2, 2, batch_size, hidden_dim)
    for step in range(length):
        activations = torch.baddbmm(_get_step(gates, step), state, stacked_weights).sigmoid_()
        input_gate, forget_gate, cell_gate, output_gate = activations.chunk(4, dim=-1)
        cell.mul_(forget_gate).sub_(input_gate).addcmul_(input_gate, cell_gate, value=2)
        state = torch.mul(output_gate, cell.tanh(), out=_get_step(states, step))
    return torch.cat(states.unbind(), dim=-1)
