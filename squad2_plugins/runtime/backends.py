"""Selection of the backend that runs a model directory."""

from pathlib import Path

from squad2_plugins.core.features.batching import CPU_BATCH_TOKENS
from squad2_plugins.core.inference.ensemble import average_scores, list_member_directories
from squad2_plugins.core.inference.pipeline import ScoreFunction
from squad2_plugins.runtime.model_directory import Manifest
from squad2_plugins.runtime.onnx_backend import OnnxBackend
from squad2_plugins.runtime.transformer_backend import TRANSFORMER_BATCH_TOKENS, TransformerBackend


def load_score_function(model_directory: Path, manifest: Manifest) -> ScoreFunction:
    if manifest.network == "ensemble":
        members = [load_score_function(path, Manifest.load(path)) for path in list_member_directories(model_directory)]
        return lambda features: average_scores([score_member(features) for score_member in members])
    return TransformerBackend(model_directory) if manifest.network == "transformer" else OnnxBackend(model_directory)


def get_batch_tokens(manifest: Manifest) -> int:
    """Return the number of passage tokens per batch at which this model's backend is fastest."""
    return TRANSFORMER_BATCH_TOKENS if manifest.network == "transformer" else CPU_BATCH_TOKENS
