"""A BERT, DistilBERT or RoBERTa question-answering model as an ONNX graph of ONNX Runtime's fused operators.

The three share one computation, so the graph is built from their weights. Tracing would leave the fusion of
attention, GELU and layer normalization to pattern matching, which fails silently when a library's code changes.
"""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from squad2_plugins.core.errors import InputError

CONTRIB_DOMAIN = "com.microsoft"


class _ModuleNames(NamedTuple):
    """Where an architecture keeps its layers, and each layer its parts."""

    layers: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    attention_norm: str
    expansion: str
    contraction: str
    output_norm: str


_BERT_NAMES = _ModuleNames(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT_NAMES = _ModuleNames(
    "transformer.layer",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_MODULE_NAMES = {
    "bert": _BERT_NAMES,
    "distilbert": _DISTILBERT_NAMES,
    "roberta": _BERT_NAMES,
    "xlm-roberta": _BERT_NAMES,
}
_ACTIVATION_OPERATORS = {"gelu": "BiasGelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}


def _get_activation(config: Any) -> str:
    return config.activation if config.model_type == "distilbert" else config.hidden_act


def check_architecture(config: Any) -> None:
    """Refuse a Hugging Face configuration whose computation `build_transformer_graph` does not implement."""
    if config.model_type not in _MODULE_NAMES:
        raise InputError(f"model_type must be one of {', '.join(_MODULE_NAMES)} for export, got {config.model_type}")
    if (activation := _get_activation(config)) not in _ACTIVATION_OPERATORS:
        raise InputError(f"the activation must be one of {', '.join(_ACTIVATION_OPERATORS)}, got {activation}")
    if (position_type := getattr(config, "position_embedding_type", "absolute")) != "absolute":
        raise InputError(f"position_embedding_type must be absolute, got {position_type}")


class _GraphBuilder:
    """Appends nodes to a graph. A node's inputs are the names of earlier outputs, or tensors to store."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph

    def add_node(self, operator: str, *inputs: str | Tensor, outputs: int | list[str] = 1, **attributes: Any) -> Any:
        name = f"{operator}_{len(self._graph.node)}"
        input_names = [
            value if isinstance(value, str) else self._add_initializer(f"{name}.input_{index}", value)
            for index, value in enumerate(inputs)
        ]
        output_names = [f"{name}.{index}" for index in range(outputs)] if isinstance(outputs, int) else outputs
        domain = "" if onnx.defs.has(operator) else CONTRIB_DOMAIN
        self._graph.node.append(helper.make_node(operator, input_names, output_names, name, None, domain, **attributes))
        return output_names[0] if len(output_names) == 1 else output_names

    def _add_initializer(self, name: str, value: Tensor) -> str:
        self._graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value.detach().numpy()), name))
        return name

    def add_residual_norm(self, inputs: str, residual: str, linear: nn.Linear, norm: nn.LayerNorm) -> str:
        """norm(linear(inputs) + residual)."""
        product = self.add_node("MatMul", inputs, linear.weight.T)
        return self.add_node(
            "SkipLayerNormalization", product, residual, norm.weight, norm.bias, linear.bias, epsilon=norm.eps
        )


def _add_embeddings(builder: _GraphBuilder, embeddings: Any) -> str:
    # RoBERTa counts positions from after its padding index.
    padding_index = embeddings.position_embeddings.padding_idx
    positions = embeddings.position_embeddings.weight[0 if padding_index is None else padding_index + 1 :]
    length = builder.add_node("Shape", "input_ids", start=1)
    summed = builder.add_node(
        "Add",
        builder.add_node("Gather", embeddings.word_embeddings.weight, "input_ids"),
        builder.add_node("Slice", positions, torch.tensor([0]), length),
    )
    if hasattr(embeddings, "token_type_embeddings"):
        table = embeddings.token_type_embeddings.weight
        segments = table[0] if len(table) == 1 else builder.add_node("Gather", table, "token_type_ids")
        summed = builder.add_node("Add", summed, segments)
    norm = embeddings.LayerNorm
    return builder.add_node("LayerNormalization", summed, norm.weight, norm.bias, epsilon=norm.eps)


def _add_layer(builder: _GraphBuilder, hidden: str, layer: nn.Module, config: Any) -> str:
    names = _MODULE_NAMES[config.model_type]
    projections = attrgetter(*names.query_key_value)(layer)
    attention_output, attention_norm, expansion, contraction, output_norm = attrgetter(*names[2:])(layer)
    projected = builder.add_node("MatMul", hidden, torch.cat([linear.weight for linear in projections]).T)
    attended = builder.add_node(
        "MultiHeadAttention",
        *builder.add_node("Split", projected, outputs=3, axis=-1),
        torch.cat([linear.bias for linear in projections]),
        num_heads=config.num_attention_heads,
    )
    hidden = builder.add_residual_norm(attended, hidden, attention_output, attention_norm)
    activated = builder.add_node(
        _ACTIVATION_OPERATORS[_get_activation(config)],
        builder.add_node("MatMul", hidden, expansion.weight.T),
        expansion.bias,
    )
    return builder.add_residual_norm(activated, hidden, contraction, output_norm)


def build_transformer_graph(model: Any) -> onnx.ModelProto:
    """Build the graph of a Hugging Face `...ForQuestionAnswering` model.

    It maps `input_ids` and `token_type_ids` of shape (batch_size, length), without padding, to `logits` of shape
    (batch_size, length, 2).
    """
    check_architecture(model.config)
    shape = ["batch_size", "length"]
    graph = helper.make_graph(
        [],
        "transformer",
        [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in ("input_ids", "token_type_ids")],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [*shape, 2])],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
    result = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    builder = _GraphBuilder(result.graph)
    hidden = _add_embeddings(builder, model.base_model.embeddings)
    for layer in attrgetter(_MODULE_NAMES[model.config.model_type].layers)(model.base_model):
        hidden = _add_layer(builder, hidden, layer, model.config)
    product = builder.add_node("MatMul", hidden, model.qa_outputs.weight.T)
    builder.add_node("Add", product, model.qa_outputs.bias, outputs=["logits"])
    return result
