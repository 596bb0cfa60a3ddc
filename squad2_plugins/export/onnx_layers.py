"""Replacements for recurrent layers that export as ONNX's recurrent operators. They run only inside the exporter."""

from collections.abc import Sequence

import torch
from allennlp.modules.seq2seq_encoders import PytorchSeq2SeqWrapper
from torch import Tensor, nn

from squad2_plugins.core.errors import InputError
from squad2_plugins.plugin.modules.bilstm import BiLstmLayer

_OPERATORS = {
    # PyTorch mode: ONNX operator, PyTorch's gate indices in ONNX's order, and additional attributes.
    "LSTM": ("LSTM", (0, 3, 1, 2), {}),
    "GRU": ("GRU", (1, 0, 2), {"linear_before_reset": 1}),
    "RNN_TANH": ("RNN", (0,), {}),
}


class _RecurrentOperator(nn.Module):
    """One recurrent layer as one ONNX node, with the interface of `BiLstmLayer`. Padded positions are zero.

    `directions` has one or two pairs of a module and the suffix of its parameter names, such as `l0_reverse`.
    """

    def __init__(self, directions: Sequence[tuple[nn.RNNBase, str]]) -> None:
        super().__init__()
        rnn = directions[0][0]
        self._operator, gate_order, attributes = _OPERATORS[rnn.mode]
        self._output_shape = len(directions), rnn.hidden_size
        direction = "bidirectional" if len(directions) == 2 else "forward"
        self._attributes = {"direction": direction, "hidden_size": rnn.hidden_size, **attributes}

        def stack_parameters(name: str) -> Tensor:
            stacked = torch.stack([getattr(module, f"{name}_{suffix}").detach() for module, suffix in directions])
            gates = stacked.chunk(len(gate_order), dim=1)
            return torch.cat([gates[index] for index in gate_order], dim=1)

        self.input_weights = nn.Parameter(stack_parameters("weight_ih"))
        self.recurrent_weights = nn.Parameter(stack_parameters("weight_hh"))
        self.biases = nn.Parameter(
            torch.cat([stack_parameters("bias_ih"), stack_parameters("bias_hh")], dim=1)
            if rnn.bias
            else torch.zeros(len(directions), 2 * len(gate_order) * rnn.hidden_size)
        )

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        num_directions, hidden_dim = self._output_shape
        states = torch.onnx.ops.symbolic(
            self._operator,
            (inputs, self.input_weights, self.recurrent_weights, self.biases, lengths.int()),
            self._attributes,  # type: ignore[arg-type]
            dtype=inputs.dtype,
            shape=(inputs.size(0), num_directions, inputs.size(1), hidden_dim),
        )
        # Shape: (length, batch_size, num_directions * hidden_dim)
        return states.transpose(1, 2).flatten(2)


class _RecurrentEncoder(nn.Module):
    """AllenNLP's `lstm`, `gru` or `rnn` encoder, without the sorting and packing that cannot be exported."""

    def __init__(self, rnn: nn.RNNBase) -> None:
        super().__init__()
        suffixes = ("", "_reverse") if rnn.bidirectional else ("",)
        self.layers = nn.ModuleList(
            _RecurrentOperator([(rnn, f"l{index}{suffix}") for suffix in suffixes]) for index in range(rnn.num_layers)
        )

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        states, lengths = inputs.transpose(0, 1), mask.sum(dim=1)
        for layer in self.layers:
            states = layer(states, lengths)
        return states.transpose(0, 1).contiguous()


def replace_recurrent_layers(network: nn.Module) -> None:
    """Replace the recurrent layers of `network` in place, or raise `InputError` for one that ONNX cannot represent."""
    for name, module in list(network.named_modules(remove_duplicate=False)):
        if isinstance(module, BiLstmLayer):
            network.set_submodule(
                name, _RecurrentOperator([(module.left_to_right, "l0"), (module.right_to_left, "l0")])
            )
        elif isinstance(module, PytorchSeq2SeqWrapper):
            rnn = module._module
            if module.stateful or getattr(rnn, "mode", None) not in _OPERATORS or rnn.proj_size:
                raise InputError(
                    f"model.{name} ({type(module).__name__}) cannot be exported: the supported recurrent encoders are "
                    "padded_bilstm, lstm, gru and rnn with tanh, none of them stateful"
                )
            network.set_submodule(name, _RecurrentEncoder(rnn))
