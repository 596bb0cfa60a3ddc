"""The last step of `allennlp train`: writing `model.tar.gz`.

AllenNLP writes the archive in place, never reads it back, passes the serialization directory to `glob` unescaped, and
omits `include_in_archive` after Ctrl-C. The step has no extension point, so importing this module wraps the function
that the `train` command calls.
"""

import json
import logging
from contextlib import chdir
from pathlib import Path

from allennlp.commands import train
from allennlp.models import archival

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write, remove_temporary_files
from squad2_plugins.core.paths import PathLike
from squad2_plugins.plugin.process import suppress_input_error_traceback
from squad2_plugins.plugin.training.recovery import BEST_WEIGHTS_FILENAME

logger = logging.getLogger(__name__)


@suppress_input_error_traceback()
def write_archive(
    serialization_dir: PathLike, weights: str = BEST_WEIGHTS_FILENAME, include_in_archive: list[str] | None = None
) -> str:
    """Write `model.tar.gz` atomically and, for this plugin's model types, only if it loads."""
    directory = Path(serialization_dir).resolve()
    archive_path = directory / "model.tar.gz"
    config = json.loads((directory / archival.CONFIG_NAME).read_bytes())
    include_in_archive = include_in_archive or config.get("include_in_archive")
    remove_temporary_files(archive_path)
    with atomic_write(archive_path) as temporary_path:
        with chdir(directory):  # "." contains no glob characters.
            archival.archive_model(".", weights, temporary_path, include_in_archive)
        match config:
            case {"model": {"type": str(model_type)}} if model_type.startswith("squad2_"):
                _verify_archive(temporary_path, directory)
    logger.info("Wrote %s", archive_path)
    return str(archive_path)


def _verify_archive(archive_path: Path, directory: Path) -> None:
    previous_level = logging.root.manager.disable
    logging.disable(max(logging.INFO, previous_level))  # Loading logs every config key again.
    try:
        archival.load_archive(archive_path)
    except Exception as error:
        raise InputError(
            f"the archive of {directory} does not load, so it was not written. {type(error).__name__}: {error}"
        ) from error
    finally:
        logging.disable(previous_level)


train.archive_model = write_archive
