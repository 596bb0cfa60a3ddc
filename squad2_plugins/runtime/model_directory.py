"""The model directory: an exported model as data files, with no code and no pickle."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write, compute_checksum
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import InferenceConfig
from squad2_plugins.core.paths import (
    DEFAULT_MODEL_NAME,
    MEMBERS_DIRECTORY_NAME,
    VECTORS_FILENAME,
    PathLike,
    resolve_model_path,
)
from squad2_plugins.core.text.windows import WindowConfig

MANIFEST_FILENAME = "reader.json"
NETWORK_FILENAME = "network.onnx"
TOKENIZER_FILENAME = "tokenizer.json"

FORMAT_VERSIONS = {"word_level": 1, "transformer": 2, "ensemble": 2}
"""By network type. A model is written in the oldest format version that can represent it."""

_FORMAT_NAME = "squad2_plugins exported model"
_DATA_FILENAMES = (NETWORK_FILENAME, VECTORS_FILENAME, TOKENIZER_FILENAME)
_MEMBER_PREFIX = re.compile(rf"({MEMBERS_DIRECTORY_NAME}/\d+/)*")
_OPTIONAL_KEYS = ("extend_spans", "network", "can_abstain", "two_stage_decision")
_REPAIR_HINT = "copy the model again, or export it again with --force"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The settings in `reader.json`. The field names are its keys."""

    windowing: WindowConfig
    max_answer_length: int
    extend_spans: bool = True
    decision: NoAnswerCalibration
    weights: str = "float32"
    """Or `int8`."""
    network: str = "word_level"
    """Or `transformer`, which has a tokenizer file; or `ensemble`, which has only members."""
    can_abstain: bool = True
    """False for a transformer whose null score was never trained."""
    two_stage_decision: NoAnswerCalibration | None = None
    """Replaces `decision` when the model is used with a verifier."""

    def __post_init__(self) -> None:
        if self.network not in FORMAT_VERSIONS:
            raise InputError(f"network must be one of {', '.join(FORMAT_VERSIONS)}, got {self.network!r}")
        self.get_inference_config()  # Validates the settings.

    def get_inference_config(self) -> InferenceConfig:
        return InferenceConfig(
            max_answer_length=self.max_answer_length, extend_spans=self.extend_spans, calibration=self.decision
        )

    def save(self, model_directory: Path) -> None:
        """Write `reader.json`, with the checksums of the data files that are in `model_directory` now."""
        settings = asdict(self)
        for field in fields(self):
            if field.name in _OPTIONAL_KEYS and settings[field.name] == field.default:
                del settings[field.name]
        checksums = {name: compute_checksum(model_directory / name) for name in list_data_files(model_directory)}
        header = {"format": _FORMAT_NAME, "format_version": FORMAT_VERSIONS[self.network]}
        write_manifest_json(model_directory, header | settings | {"checksums": checksums})

    @classmethod
    def load(cls, model_directory: Path) -> Manifest:
        """Read `reader.json`, and verify the data files against its checksums if it has any."""
        with wrap_load_errors(model_directory / MANIFEST_FILENAME):
            content = read_manifest_json(model_directory)
            if (version := content["format_version"]) > (max_version := max(FORMAT_VERSIONS.values())):
                raise InputError(
                    f"the model has format version {version}, and this release reads up to {max_version}; "
                    "install a newer release of squad2_plugins"
                )
            optional_settings = {key: content[key] for key in _OPTIONAL_KEYS if content.get(key) is not None}
            if "two_stage_decision" in optional_settings:
                optional_settings["two_stage_decision"] = _parse_calibration(content["two_stage_decision"])
            manifest = cls(
                windowing=WindowConfig(**content["windowing"]),
                max_answer_length=content["max_answer_length"],
                decision=_parse_calibration(content["decision"]),
                weights=content["weights"],
                **optional_settings,
            )
            checksums = dict(content.get("checksums", {}))
        for name, checksum in checksums.items():
            if _MEMBER_PREFIX.sub("", name, count=1) in (MANIFEST_FILENAME, *_DATA_FILENAMES):  # Never another path.
                _verify_checksum(model_directory / name, checksum)
        return manifest


def _parse_calibration(content: dict[str, Any]) -> NoAnswerCalibration:
    calibration = NoAnswerCalibration.from_json(content)
    for name, weights in calibration.to_json().items():
        if name != "threshold" and not (len(weights) == 3 and all(map(math.isfinite, weights))):
            raise InputError(f"{name} must be three finite numbers, got {list(weights)}")
    return calibration


def _verify_checksum(path: Path, expected_checksum: str) -> None:
    with wrap_load_errors(path):
        if (actual_checksum := compute_checksum(path)) != expected_checksum:
            raise InputError(
                f"checksum mismatch (expected {expected_checksum}, got {actual_checksum}): the file is damaged or "
                f"belongs to another model; {_REPAIR_HINT}"
            )


def read_manifest_json(model_directory: Path) -> dict[str, Any]:
    return json.loads((model_directory / MANIFEST_FILENAME).read_bytes())


def write_manifest_json(model_directory: Path, content: dict[str, Any]) -> None:
    with atomic_write(model_directory / MANIFEST_FILENAME) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def list_data_files(model_directory: Path) -> list[str]:
    """Return the relative paths of a model's files other than its manifest, including those of ensemble members."""
    names = [filename for filename in _DATA_FILENAMES if (model_directory / filename).is_file()]
    for manifest_path in sorted(model_directory.glob(f"{MEMBERS_DIRECTORY_NAME}/[0-9]*/{MANIFEST_FILENAME}")):
        names += [path.relative_to(model_directory).as_posix() for path in list_model_files(manifest_path.parent)]
    return names


def list_model_files(model_directory: Path) -> list[Path]:
    return [model_directory / name for name in (MANIFEST_FILENAME, *list_data_files(model_directory))]


@contextmanager
def wrap_load_errors(path: Path) -> Iterator[None]:
    """Convert an exception raised while loading `path` to an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except MemoryError, PermissionError:
        raise
    except Exception as error:
        raise InputError(f"{path} is missing or damaged ({type(error).__name__}: {error}); {_REPAIR_HINT}") from error


def is_archive_directory(directory: Path) -> bool:
    """Return whether `directory` is an unpacked AllenNLP archive or a serialization directory."""
    has_weights = any((directory / filename).is_file() for filename in ("weights.th", "best.th"))
    return has_weights and (directory / "config.json").is_file()


def resolve_model_directory(path: PathLike | None) -> Path:
    """Return the model directory for `path`, as in `resolve_model_path`, or raise `InputError` if it is not one."""
    directory = resolve_model_path(path, MANIFEST_FILENAME)
    if (directory / MANIFEST_FILENAME).is_file():
        return directory
    if not directory.exists():
        raise InputError(
            f"{directory} does not exist; expected a directory written by `squad2 export`, or `{DEFAULT_MODEL_NAME}`"
        )
    if is_archive_directory(directory) or directory.name.endswith((".tar.gz", ".tgz")):
        raise InputError(f"{directory} is an AllenNLP archive; first export it with `squad2 export {directory} DIR`")
    raise InputError(
        f"{directory} is not an exported model; expected a directory with {MANIFEST_FILENAME}, from `squad2 export`"
    )
