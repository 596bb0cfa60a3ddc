"""The padded BiLSTM."""

from typing import Any

import torch
from allennlp.modules import Seq2SeqEncoder
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.dropout import SequenceDropout
from squad2_plugins.plugin.modules.factored_lstm import run_factored_bilstm, should_factor
from squad2_plugins.plugin.modules.pair import FactoredPassage


class _ReverseSequences(torch.autograd.Function):
    """Applies a permutation that is its own inverse, so the gradient is a second gather instead of a scatter."""

    @staticmethod
    def forward(context: Any, sequence: Tensor, permutation: Tensor) -> Tensor:
        context.permutation = permutation
        return sequence.flatten(0, 1).index_select(0, permutation).view_as(sequence)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.flatten(0, 1).index_select(0, context.permutation).view_as(gradient), None


class BiLstmLayer(nn.Module):
    """Two unidirectional LSTMs over padded sequences. The second reads each one reversed within its own length."""

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(input_dim, hidden_dim)
        self.right_to_left = nn.LSTM(input_dim, hidden_dim)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """`inputs` and the result have the shape (length, batch_size, dim)."""
        steps = torch.arange(inputs.size(0), device=inputs.device).unsqueeze(1)
        reversed_steps = torch.where(steps < lengths, lengths - 1 - steps, steps)
        permutation = (reversed_steps * inputs.size(1) + torch.arange(inputs.size(1), device=inputs.device)).flatten()
        forward_states, _ = self.left_to_right(inputs)
        backward_states, _ = self.right_to_left(_ReverseSequences.apply(inputs, permutation))
        return torch.cat([forward_states, _ReverseSequences.apply(backward_states, permutation)], dim=-1)


@Seq2SeqEncoder.register("padded_bilstm")
class PaddedBiLstm(Seq2SeqEncoder):
    """A BiLSTM that equals the packed one at every unmasked position, and that oneDNN runs several times as fast.

    Registered as `padded_bilstm`. `dropout` follows each layer. The output at padded positions is undefined.
    """

    def __init__(self, input_dim: int, hidden_dim: int, num_layers: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        self._input_dim, self._hidden_dim = input_dim, hidden_dim
        self.layers = nn.ModuleList(
            BiLstmLayer(2 * hidden_dim if layer else input_dim, hidden_dim) for layer in range(num_layers)
        )
        self.dropout = SequenceDropout(dropout)

    def get_input_dim(self) -> int:
        return self._input_dim

    def get_output_dim(self) -> int:
        return 2 * self._hidden_dim

    def is_bidirectional(self) -> bool:
        return True

    def forward(self, inputs: Tensor, mask: Tensor | None = None, factors: FactoredPassage | None = None) -> Tensor:
        """`factors`, a factored form of `inputs`, changes only the speed."""
        lengths = masking.resolve_mask(inputs, mask).sum(dim=1)
        for layer in self.layers:
            # Export replaces each `BiLstmLayer` by an ONNX operator.
            if factors is not None and isinstance(layer, BiLstmLayer) and should_factor(inputs, factors):
                states = run_factored_bilstm((layer.left_to_right, layer.right_to_left), factors, lengths)
            else:
                states = layer(inputs.transpose(0, 1).contiguous(), lengths)
            inputs = self.dropout(states.transpose(0, 1))
        return inputs.contiguous()
