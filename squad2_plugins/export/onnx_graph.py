"""Conversion of a word-level PyTorch network to an ONNX graph. This module imports torch and AllenNLP."""

import copy
import io
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.export.onnx_layers import replace_recurrent_layers
from squad2_plugins.plugin.models.network import Network

_OPSET_VERSION = 18
_DYNAMIC_AXES = {
    "vectors": ["num_words"],
    "shapes": ["num_words"],
    "characters": ["num_words"],
    "passage_words": ["num_passages", "passage_length"],
    "sentences": ["num_passages", "num_sentences", "passage_length"],
    "question_words": ["num_questions", "question_length"],
    "passage_index": ["num_questions"],
    "matches": ["num_questions", "passage_length", "question_length"],
}


class _DataAsDetach(TorchFunctionMode):
    """Evaluates `tensor.data`, which AllenNLP's positional encoding uses and the exporter cannot trace, as `detach`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func == torch.Tensor.data.__get__:  # type: ignore[attr-defined]
            return args[0].detach()
        return func(*args, **(kwargs or {}))


def _flatten_batch_indices(indices: Tensor, sequence_length: int) -> Tensor:
    """AllenNLP's `flatten_and_batch_shift_indices` without its bounds check, which branches on tensor values."""
    offsets = torch.arange(indices.size(0)) * sequence_length
    return (indices + offsets.view(-1, *[1] * (indices.dim() - 1))).reshape(-1)


class _ExportableNetwork(nn.Module):
    """A copy of a network with positional inputs and outputs, and with ONNX's recurrent operators."""

    def __init__(self, network: Network, input_names: list[str], output_names: list[str]) -> None:
        super().__init__()
        self.network = copy.deepcopy(network, {id(network.vector_table): network.vector_table})
        self._input_names, self._output_names = input_names, output_names
        replace_recurrent_layers(self.network)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with _DataAsDetach(), patch("allennlp.nn.util.flatten_and_batch_shift_indices", _flatten_batch_indices):
            scores = self.network(dict(zip(self._input_names, inputs, strict=True)))
        return tuple(getattr(scores, name) for name in self._output_names)


@torch.no_grad()
def trace_network(network: Network, features: Sequence[WindowFeatures]) -> bytes:
    """Return the serialized graph of `network` for batches of any shape. `features` is a sample batch."""
    batch = None
    with suppress(NotImplementedError):
        batch = network.to_tensors(network.collate(features))
    if batch is None or not batch.keys() <= _DYNAMIC_AXES.keys():
        raise InputError(
            f"model.network ({type(network).__name__}) cannot be exported: its `collate` must return the arrays of "
            "`collate_batch`, which are all that the runtime can build"
        )
    output_names = [name for name, scores in network(batch)._asdict().items() if scores is not None]
    module = _ExportableNetwork(network, list(batch), output_names).eval()
    axis_names = [dict(enumerate(_DYNAMIC_AXES[name])) for name in batch]
    dynamic_shapes = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in axis_names)
    try:
        with _suppress_exporter_output():
            program = torch.export.export(module, tuple(batch.values()), dynamic_shapes=(dynamic_shapes,))
            onnx_program = torch.onnx.export(
                program,
                input_names=list(batch),
                output_names=output_names,
                dynamic_shapes=(tuple(axis_names),),
                opset_version=_OPSET_VERSION,
                optimize=False,
                verbose=False,
            )
            assert onnx_program is not None
            _simplify_graph(onnx_program.model)
    except Exception as error:
        raise InputError(_format_export_error(error, module.network)) from error
    return onnx_program.model_proto.SerializeToString()


def _simplify_graph(model: Any) -> None:
    """Fold constants and remove what is unused, in place.

    The exporter's own optimizer also removes additions of constants near zero, such as a denominator's epsilon.
    """
    from onnx_ir.passes import common as passes
    from onnxscript.optimizer import fold_constants

    passes.InlinePass()(model)
    # The default limit leaves a transpose on large shared weights, which prevents their quantization.
    fold_constants(model, onnx_shape_inference=True, input_size_limit=sys.maxsize)
    for graph_pass in (
        passes.RemoveUnusedNodesPass(),
        passes.RemoveUnusedOpsetsPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.OutputFixPass(),
        passes.NameFixPass(),
        passes.ClearMetadataAndDocStringPass(),  # The metadata contains stack traces with local paths.
    ):
        graph_pass(model)
    for unused_input in [value for value in model.graph.inputs if not value.uses()]:
        model.graph.inputs.remove(unused_input)


def _format_export_error(error: BaseException, network: nn.Module) -> str:
    """Name the innermost submodule of `network` in the traceback of `error`, and the root cause."""
    module_names = {id(module): name for name, module in network.named_modules() if name}
    part = "the network"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if name := module_names.get(id(module := frame.f_locals.get("self"))):
            part = f"model.{name} ({type(module).__name__})"
    while error.__cause__:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return f"{part} cannot be exported to ONNX. {type(error).__name__}: {first_line}"


@contextmanager
def _suppress_exporter_output() -> Iterator[None]:
    """Hide the exporter's notes on shared axis names and unmerged initializers, and its graph dumps on failure."""
    disabled_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), redirect_stderr(io.StringIO()):
            warnings.filterwarnings("ignore", "# The axis name")
            yield
    finally:
        logging.disable(disabled_level)
