"""Inference with an exported network on ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from squad2_plugins.core.features.collation import collate_batch
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.inference.decoding import Scores
from squad2_plugins.core.paths import VECTORS_FILENAME
from squad2_plugins.core.text.vectors import VectorTable
from squad2_plugins.runtime.model_directory import NETWORK_FILENAME, wrap_load_errors


def load_onnx_runtime() -> ModuleType:
    """Import ONNX Runtime with its telemetry disabled, which requires setting a variable before the first import."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The only option left if the caller has already imported it.
    return onnxruntime


def create_session(graph: bytes, disabled_optimizers: Sequence[str] = ()) -> Any:
    """Return a single-threaded, thread-safe `InferenceSession` for a serialized ONNX model."""
    onnxruntime = load_onnx_runtime()
    options = onnxruntime.SessionOptions()
    # The matrix products are too small to parallelise; running whole batches concurrently uses the cores better.
    options.intra_op_num_threads = 1
    # A memory pattern is cached for each input shape, and shapes rarely repeat.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=list(disabled_optimizers)
    )


class OnnxBackend:
    """A thread-safe `ScoreFunction` for a word-level network. It runs on the calling thread."""

    def __init__(self, model_directory: Path) -> None:
        vectors_path = model_directory / VECTORS_FILENAME
        # Reading the table mostly releases the GIL, so it overlaps with creating the session.
        with ThreadPoolExecutor(1) as pool, wrap_load_errors(network_path := model_directory / NETWORK_FILENAME):
            table_future = pool.submit(VectorTable.load, vectors_path)
            # On a CPU the fused kernel is slower than the Add and LayerNormalization nodes that it replaces.
            self._session = create_session(network_path.read_bytes(), ["SkipLayerNormFusion"])
        self._input_names = [argument.name for argument in self._session.get_inputs()]
        graph_outputs = {argument.name for argument in self._session.get_outputs()}
        self._output_names = [name for name in Scores._fields if name in graph_outputs]
        with wrap_load_errors(vectors_path):
            self._vector_table = table_future.result() if "vectors" in self._input_names else None

    def __call__(self, features: Sequence[WindowFeatures]) -> Scores:
        arrays = collate_batch(features, self._vector_table)
        return Scores(*self._session.run(self._output_names, {name: arrays[name] for name in self._input_names}))
