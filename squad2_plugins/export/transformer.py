"""Export of a Hugging Face extractive question-answering model. torch and transformers are imported on use."""

import importlib.util
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from squad2_plugins.core.dependencies import MissingDependency
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.wordpieces import WordpieceEncoder
from squad2_plugins.core.file_io import compute_checksum
from squad2_plugins.core.inference.decoding import decode_spans
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import InferenceConfig
from squad2_plugins.core.text.windows import WindowConfig
from squad2_plugins.export.probes import ANSWERABLE_PROBES, UNANSWERABLE_PROBES, build_probe_features
from squad2_plugins.runtime.model_directory import NETWORK_FILENAME, TOKENIZER_FILENAME, Manifest
from squad2_plugins.runtime.transformer_backend import TransformerBackend

_MAX_ANSWER_LENGTH = 30
_TOLERANCE = 1e-3
_HUB_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*(?<!\.gz)(?<!\.tgz)|[\w-]*bert[\w-]*", re.IGNORECASE)


def is_checkpoint(source: str) -> bool:
    """Return whether `source` is a Hugging Face model directory, or has the form of a model name on the hub.

    A missing path inside an existing directory is not a name, so a mistyped path causes no request.
    """
    path = Path(source).expanduser()
    if not path.exists():
        return bool(_HUB_NAME.fullmatch(source)) and not Path(path.parts[0]).exists()
    try:
        return "model_type" in json.loads((path / "config.json").read_bytes())
    except OSError, ValueError, TypeError:
        return False


def get_checkpoint_identity(source: str) -> str:
    """Return a hub model's name, or the checksums of a local model's weights, which training may replace."""
    directory = Path(source).expanduser()
    paths = sorted([*directory.glob("*.safetensors"), *directory.glob("pytorch_model*.bin")])
    return " ".join(map(compute_checksum, paths)) or source


def _load_checkpoint(source: str) -> tuple[Any, WordpieceEncoder]:
    if missing := [name for name in ("torch", "transformers", "onnx") if importlib.util.find_spec(name) is None]:
        raise MissingDependency(
            f'exporting needs {", ".join(missing)}. Install with:\n  pip install "squad2_plugins[train]"'
        )
    import transformers

    from squad2_plugins.export.transformer_graph import check_architecture

    name = str(Path(source).expanduser())
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Missing weights are reported below.
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        check_architecture(config)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder = WordpieceEncoder.from_pretrained(tokenizer, config)
        model, loading_info = transformers.AutoModelForQuestionAnswering.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except Exception as error:
        raise InputError(f"{source}: cannot load this Hugging Face model ({type(error).__name__}: {error})") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := loading_info["missing_keys"]:
        raise InputError(
            f"{source} is not an extractive question-answering checkpoint: it lacks the weights {missing[-1]}. "
            "Fine-tune it with training_configs/transformer.jsonnet, and export that archive"
        )
    return model, encoder


def _verify_logits(backend: TransformerBackend, model: Any, encoder: WordpieceEncoder) -> None:
    import torch

    batch = encoder.encode_batch(build_probe_features(ANSWERABLE_PROBES[1:]))
    has_segments = getattr(model.config, "type_vocab_size", 0) > 1
    for input_ids, token_type_ids in zip(batch.input_ids, batch.token_type_ids, strict=True):
        segments = {"token_type_ids": torch.from_numpy(token_type_ids)[None]} if has_segments else {}
        with torch.inference_mode():
            output = model(torch.from_numpy(input_ids)[None], **segments, return_dict=True)
        expected = torch.cat([output.start_logits, output.end_logits]).T.numpy()
        actual = backend.compute_logits(input_ids, token_type_ids)
        if not np.allclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
            raise InputError(
                f"the exported network's logits differ from PyTorch's by {np.abs(actual - expected).max():g}, "
                "so nothing was written"
            )


def _detect_abstention(backend: TransformerBackend) -> bool:
    """Return whether the null score is the highest for at least a third of the unanswerable probes."""
    features = build_probe_features(UNANSWERABLE_PROBES)
    spans = decode_spans(features, backend(features), _MAX_ANSWER_LENGTH, top_k=1)
    return 3 * sum(best.span_log_odds < 0 for (best,) in spans) >= len(features)


def write_transformer(
    model: Any, encoder: WordpieceEncoder, windowing: WindowConfig, config: InferenceConfig, directory: Path
) -> Manifest:
    """Write a Hugging Face model's files into an empty directory, and check that they give its logits."""
    from squad2_plugins.export.transformer_graph import build_transformer_graph

    model = model.float().eval()
    (directory / NETWORK_FILENAME).write_bytes(build_transformer_graph(model).SerializeToString())
    encoder.save(directory / TOKENIZER_FILENAME)
    backend = TransformerBackend(directory)
    _verify_logits(backend, model, encoder)
    can_abstain, calibration = _detect_abstention(backend), config.calibration
    if not can_abstain and calibration == NoAnswerCalibration():
        calibration = replace(calibration, threshold=1.0)
    manifest = Manifest(
        windowing=windowing,
        max_answer_length=config.max_answer_length,
        extend_spans=config.extend_spans,
        decision=calibration,
        network="transformer",
        can_abstain=can_abstain,
    )
    manifest.save(directory)
    return manifest


def write_checkpoint(source: str, directory: Path) -> Manifest:
    """Write the checkpoint with this name or path into an empty directory. A name is downloaded from the hub."""
    config = InferenceConfig(max_answer_length=_MAX_ANSWER_LENGTH)
    return write_transformer(*_load_checkpoint(source), WindowConfig(), config, directory)
