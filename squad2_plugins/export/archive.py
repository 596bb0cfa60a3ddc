"""Export of an AllenNLP archive or a Hugging Face checkpoint to a model directory."""

import importlib.util
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, cast

from squad2_plugins.core.dependencies import MissingDependency, require_allennlp
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import compute_metrics
from squad2_plugins.core.file_io import compute_checksum
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.inference.ensemble import get_member_directory, list_member_directories
from squad2_plugins.core.overwrite import Job
from squad2_plugins.core.paths import VECTORS_FILENAME, PathLike
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig
from squad2_plugins.export.quantization import quantize_network
from squad2_plugins.export.transformer import (
    get_checkpoint_identity,
    is_checkpoint,
    write_checkpoint,
    write_transformer,
)
from squad2_plugins.export.verification import make_sample_features, verify_scores
from squad2_plugins.runtime.model_directory import NETWORK_FILENAME, Manifest, is_archive_directory, list_model_files
from squad2_plugins.runtime.model_output import ModelOutput
from squad2_plugins.runtime.onnx_backend import OnnxBackend
from squad2_plugins.runtime.reader import Reader

if TYPE_CHECKING:
    from squad2_plugins.plugin.models.reader_model import ReaderModel

MAX_INT8_COST = 0.2
"""In F1 points."""


class ExportResult(NamedTuple):
    manifest: Manifest
    f1: dict[str, float]
    """For `float32` and `int8`, if they were compared."""


def export_archive(
    archive: PathLike,
    destination: PathLike,
    *,
    int8_if_close_on: PathLike | None = None,
    packages: Sequence[str] = (),
    force: bool = False,
) -> ExportResult:
    """Export a `model.tar.gz`, an unpacked archive, or a Hugging Face checkpoint given by name or directory.

    An unpacked archive may be its own `destination`.
    With a labelled file as `int8_if_close_on`, the weights are int8 if that costs less than `MAX_INT8_COST` on it.
    `packages` are imported first, to register their layers. `force` overrides the overwrite policy.
    """
    source, output_directory = Path(archive).expanduser(), Path(destination).expanduser()
    is_archive = source.is_file() or is_archive_directory(source)
    in_place = is_archive and output_directory.is_dir() and output_directory.samefile(source)
    if is_archive:
        source_identity = "." if in_place else _compute_archive_checksum(source)
    elif is_checkpoint(os.fspath(archive)):
        source_identity = get_checkpoint_identity(os.fspath(archive))
    else:
        raise InputError(
            f"{source} {'is not an AllenNLP archive' if source.exists() else 'does not exist'}; expected a "
            "model.tar.gz, an unpacked archive, or a Hugging Face model's name (owner/name) or directory"
        )
    output = ModelOutput(
        output_directory, Job("export", source_identity), force, () if in_place else (source,), in_place
    )
    output.check()
    questions = None if int8_if_close_on is None else read_questions(int8_if_close_on)
    if questions is not None:
        questions.require_labels("measuring int8")
    with output.stage() as staging_directory:
        if in_place and (source / VECTORS_FILENAME).is_file():  # The archive and the export share this file.
            shutil.copy2(source / VECTORS_FILENAME, staging_directory)
        if is_archive:
            manifest = write_model(*_load_archive(source, packages), staging_directory)
        else:
            manifest = write_checkpoint(os.fspath(archive), staging_directory)
        if questions is None:
            return ExportResult(manifest, {})
        return _quantize_if_accurate(staging_directory, manifest, questions.records)


def write_model(model: ReaderModel, window_config: WindowConfig, output_directory: Path) -> Manifest:
    """Write the files of `model` to `output_directory`, and verify that they reproduce its scores."""
    from squad2_plugins.export.onnx_graph import trace_network
    from squad2_plugins.plugin.models.ensemble import EnsembleNetwork
    from squad2_plugins.plugin.models.transformer_network import TransformerNetwork

    network, config = model.network, model.inference_config
    if isinstance(network, TransformerNetwork):
        return write_transformer(
            network.transformer, network.wordpiece_encoder, window_config, config, output_directory
        )
    manifest = Manifest(
        windowing=window_config,
        max_answer_length=config.max_answer_length,
        extend_spans=config.extend_spans,
        decision=config.calibration,
    )
    if isinstance(network, EnsembleNetwork):
        manifest = replace(manifest, network="ensemble")
        for index, member in enumerate(network.members):
            (member_directory := get_member_directory(output_directory, index)).mkdir(parents=True)
            write_model(cast("ReaderModel", member), window_config, member_directory)
    else:
        (output_directory / NETWORK_FILENAME).write_bytes(trace_network(network, make_sample_features()))
        if network.vector_table is not None and not (output_directory / VECTORS_FILENAME).exists():
            network.vector_table.save(output_directory / VECTORS_FILENAME)
        verify_scores(OnnxBackend(output_directory), model.score_features)
    manifest.save(output_directory)
    return manifest


def _compute_archive_checksum(archive: Path) -> str:
    """Identify an archive by content: a training run may replace it at the same path."""
    candidates = (archive, archive / "weights.th", archive / "best.th")
    return compute_checksum(next(path for path in candidates if path.is_file()))


def _load_archive(archive: Path, packages: Sequence[str]) -> tuple[ReaderModel, WindowConfig]:
    require_allennlp()
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise MissingDependency(
            "export requires onnx and onnxscript. Install them with:\n  pip install onnx onnxscript"
        )
    from allennlp.common.util import import_module_and_submodules
    from allennlp.models.archival import load_archive

    from squad2_plugins.plugin.models.reader_model import ReaderModel

    for package in packages:
        try:
            import_module_and_submodules(package)
        except ImportError as error:
            raise InputError(f"cannot import the package {package}: {error}") from error
    try:
        loaded = load_archive(archive.resolve())
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{archive}: AllenNLP cannot load this archive ({type(error).__name__}: {error})") from error
    if not isinstance(loaded.model, ReaderModel):
        raise InputError(f"{archive}: the model type must be squad2_reader, got {type(loaded.model).__name__}")
    dataset_reader = loaded.validation_dataset_reader
    if parts := loaded.model.network.get_unexportable_parts() + dataset_reader.get_unexportable_parts():
        raise InputError(f"{archive} cannot be exported: {'; '.join(parts)}")
    return loaded.model.eval(), dataset_reader.preprocess.window_config


def _quantize_if_accurate(model_directory: Path, manifest: Manifest, records: Sequence[Record]) -> ExportResult:
    """Measure F1 on `records` in both precisions, and keep int8 if it costs less than `MAX_INT8_COST`."""

    def measure_f1(directory: Path) -> float:
        # An explicit threshold suppresses the warning about a model that cannot abstain.
        reader = Reader.load(directory, no_answer_threshold=manifest.decision.threshold)
        return compute_metrics(reader.collect_evaluation_samples(records), manifest.decision)["f1"]

    f1 = {"float32": measure_f1(model_directory)}
    with TemporaryDirectory(dir=model_directory) as int8_directory_name:
        int8_directory = Path(int8_directory_name)
        for path in list_model_files(model_directory):
            (copy_path := int8_directory / path.relative_to(model_directory)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy_path)
        int8_manifest = _quantize_model(int8_directory)
        f1["int8"] = measure_f1(int8_directory)
        if f1["float32"] - f1["int8"] >= MAX_INT8_COST:
            return ExportResult(manifest, f1)
        for path in list_model_files(int8_directory):
            if path.name != VECTORS_FILENAME:
                path.replace(model_directory / path.relative_to(int8_directory))
    return ExportResult(int8_manifest, f1)


def _quantize_model(model_directory: Path) -> Manifest:
    """Convert the network in `model_directory`, or each member of an ensemble, to int8 in place."""
    manifest = replace(Manifest.load(model_directory), weights="int8")
    if manifest.network == "ensemble":
        for member_directory in list_member_directories(model_directory):
            _quantize_model(member_directory)
    else:
        network_path = model_directory / NETWORK_FILENAME
        float32_path = network_path.rename(model_directory / "float32.onnx")
        if manifest.network == "transformer":
            from squad2_plugins.export.transformer_quantization import quantize_transformer

            quantize_transformer(float32_path, network_path)
        else:
            quantize_network(float32_path, network_path)
        float32_path.unlink()
    manifest.save(model_directory)
    return manifest
