"""Dynamic int8 quantization of an exported word-level network."""

import logging
from collections import Counter
from pathlib import Path

from squad2_plugins.runtime.onnx_backend import load_onnx_runtime

_MIN_QUANTIZED_DIM = 32
"""A weight matrix with a smaller dimension is no faster in int8, and is more sensitive to rounding."""


def _should_log(record: logging.LogRecord) -> bool:
    """Drop ONNX Runtime's recommendation of a preprocessing step, which has no effect on these graphs."""
    return "pre-processing" not in record.getMessage()


def quantize_network(source: Path, destination: Path) -> None:
    """Quantize the LSTMs and the large linear layers. Activation scales are computed for each batch."""
    load_onnx_runtime()
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = onnx.load(source)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    use_counts: Counter[str] = Counter()
    node_names = []
    for node in model.graph.node:
        if node.op_type == "LSTM":
            # The quantizer fails on weights that two LSTM nodes share, as the passage and question encoders do.
            for input_index in (1, 2):
                name = node.input[input_index]
                use_counts[name] += 1
                if use_counts[name] > 1:
                    duplicate = model.graph.initializer.add()
                    duplicate.CopyFrom(weights[name])
                    duplicate.name = node.input[input_index] = f"{name}.{use_counts[name]}"
            node_names.append(node.name)
        elif (
            node.op_type == "MatMul"
            and node.input[1] in weights
            and min(weights[node.input[1]].dims) >= _MIN_QUANTIZED_DIM
        ):
            node_names.append(node.name)
    logging.root.addFilter(_should_log)
    try:
        # Without `reduce_range`, sums overflow on x86 CPUs that lack VNNI, and a model may run on any machine.
        quantize_dynamic(
            model,
            destination,
            op_types_to_quantize=["LSTM", "MatMul"],
            nodes_to_quantize=node_names,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )
    finally:
        logging.root.removeFilter(_should_log)
