"""Locations and file names that several packages share."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

DEFAULT_MODEL_NAME = "compact"
PRETRAINED_DIRECTORY = Path(__file__).parent.parent / "pretrained"
VECTORS_FILENAME = "vectors.npz"
MEMBERS_DIRECTORY_NAME = "members"
"""An ensemble has one subdirectory here for each member: `0`, `1` and so on."""


def resolve_model_path(path: PathLike | None, marker_filename: str) -> Path:
    """Return `path`, or the shipped model's directory for `None` and `DEFAULT_MODEL_NAME`.

    A local directory of that name takes precedence if it contains `marker_filename`.
    """
    if path is None or (path == DEFAULT_MODEL_NAME and not Path(DEFAULT_MODEL_NAME, marker_filename).exists()):
        return PRETRAINED_DIRECTORY
    return Path(path).expanduser()
