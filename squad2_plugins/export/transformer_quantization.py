"""An exported transformer with 8-bit weights."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from squad2_plugins.core.features.wordpieces import WordpieceEncoder
from squad2_plugins.export.probes import ANSWERABLE_PROBES, UNANSWERABLE_PROBES, build_probe_features
from squad2_plugins.export.transformer_graph import CONTRIB_DOMAIN
from squad2_plugins.runtime.model_directory import TOKENIZER_FILENAME
from squad2_plugins.runtime.onnx_backend import create_session

_SMOOTHING_STRENGTH = 0.6
"""SmoothQuant's alpha: how much of each channel's range moves from the activations to the weights."""
_MAX_WEIGHT = 64
"""With larger 8-bit weights, sums overflow on x86 CPUs that lack VNNI."""
_EPSILON = 1e-8


def _measure_activation_ranges(model: onnx.ModelProto, names: list[str], encoder: WordpieceEncoder) -> list[np.ndarray]:
    """Return the largest magnitude in each channel of each named tensor, over the built-in probes."""
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    session = create_session(model.SerializeToString())
    del model.graph.output[-len(names) :]
    batch = encoder.encode_batch(build_probe_features(ANSWERABLE_PROBES + UNANSWERABLE_PROBES))
    runs = [
        session.run(names, {"input_ids": input_ids[None], "token_type_ids": token_type_ids[None]})
        for input_ids, token_type_ids in zip(batch.input_ids, batch.token_type_ids, strict=True)
    ]
    return [np.abs(np.concatenate(activations, axis=1)).max(axis=(0, 1)) for activations in zip(*runs, strict=True)]


def quantize_transformer(source: Path, destination: Path) -> None:
    """Quantize the encoder's matrix products in the graph `source`, whose tokenizer is in the same directory.

    Activations are scaled for each sequence, and a few outlier channels would use up their 8 bits. So each input
    channel is divided by a constant and its weights are multiplied by it (SmoothQuant, Xiao et al. 2023).
    """
    model = onnx.load(source)
    graph = model.graph
    initializers = {initializer.name: initializer for initializer in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul"][:-1]  # The last is the two-column head.
    encoder = WordpieceEncoder.load(source.with_name(TOKENIZER_FILENAME))
    ranges = _measure_activation_ranges(model, [node.input[0] for node in products], encoder)
    for node, activation_range in zip(products, ranges, strict=True):
        activation_name, weight_name = node.input
        weights = numpy_helper.to_array(initializers[weight_name])
        # A channel that the probes leave small may be large on other text.
        activation_range = activation_range.clip(min=np.median(activation_range) + _EPSILON)
        weight_range = np.abs(weights).max(axis=1) + _EPSILON
        smoothing = activation_range**_SMOOTHING_STRENGTH / weight_range ** (1 - _SMOOTHING_STRENGTH)
        weights = weights * smoothing[:, None]
        scales = np.abs(weights).max(axis=0) / _MAX_WEIGHT + _EPSILON
        quantized = np.round(weights / scales).astype(np.int8)
        initializers[weight_name].CopyFrom(numpy_helper.from_array(quantized, weight_name))
        graph.initializer.append(numpy_helper.from_array(scales, f"{node.name}.scales"))
        graph.initializer.append(numpy_helper.from_array(1 / smoothing, f"{node.name}.smoothing"))
        smoothed_name = f"{node.name}.smoothed"
        multiplication = helper.make_node("Mul", [activation_name, f"{node.name}.smoothing"], [smoothed_name])
        graph.node.insert(list(graph.node).index(node), multiplication)
        node.op_type, node.domain = "DynamicQuantizeMatMul", CONTRIB_DOMAIN
        node.input[:] = smoothed_name, weight_name, f"{node.name}.scales"
    destination.write_bytes(model.SerializeToString())
