"""`squad2 init`: create a project directory."""

import argparse
import filecmp
import shutil
import sys
from pathlib import Path

from squad2_plugins.cli.terminal import print_lines, print_to_stdout
from squad2_plugins.core.file_io import atomic_write, remove_temporary_files
from squad2_plugins.core.overwrite import check_overwrite
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY

_PACKAGE_DIRECTORY = PRETRAINED_DIRECTORY.parent
# A wheel has the project files under `starter/`; a checkout has them next to the package.
_STARTER_DIRECTORY = (
    _PACKAGE_DIRECTORY / "starter" if (_PACKAGE_DIRECTORY / "starter").is_dir() else _PACKAGE_DIRECTORY.parent
)
_NEXT_STEPS = """\
  allennlp predict pretrained fixtures/sample/questions.jsonl
  allennlp train training_configs/drc_char.jsonnet -s runs/drc --include-package squad2_plugins
Training downloads SQuAD 2.0; set SQUAD2_DATA=fixtures/sample to try the small sample first."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output_directory", metavar="DIR", type=Path)
    parser.add_argument("--force", action="store_true", help="replace files that differ from the packaged ones")


def run(arguments: argparse.Namespace) -> None:
    output_directory: Path = arguments.output_directory
    check_overwrite(output_directory, lambda _: None, is_directory=True)
    sources = {output_directory / name: source for name, source in _list_project_files().items()}
    outdated = [path for path, source in sources.items() if not (path.is_file() and filecmp.cmp(source, path, False))]
    for path in outdated:
        check_overwrite(path, lambda _: "differs from the packaged file", force=arguments.force)
    for path in outdated:
        remove_temporary_files(path)
        with atomic_write(path) as temporary_path:
            shutil.copyfile(sources[path], temporary_path)
    print_to_stdout(f"Created {output_directory}. From that directory, run:")
    print_lines(_NEXT_STEPS, sys.stdout)


def _list_project_files() -> dict[Path, Path]:
    """Return the packaged files by their path in a project."""
    directories = {name: _STARTER_DIRECTORY / name for name in ("training_configs", "fixtures/sample")}
    files = {Path(".allennlp_plugins"): _STARTER_DIRECTORY / ".allennlp_plugins"}
    for name, directory in (directories | {"pretrained": PRETRAINED_DIRECTORY}).items():
        files |= {name / path.relative_to(directory): path for path in directory.rglob("*") if path.is_file()}
    # Each reader.json is written before its model's files, so its checksums detect an interrupted replacement.
    return dict(sorted(files.items(), key=lambda item: item[0].name != "reader.json"))
