"""Resolution of the SQuAD 2.0 data paths, with a download if the files are not cached."""

import hashlib
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

import platformdirs
from tqdm import tqdm

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write

BASE_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
OFFICIAL_FILES = {
    "squad2:train": ("train-v2.0.json", "62108c273c268d70893182d5cf8df740"),
    "squad2:dev": ("dev-v2.0.json", "246adae8b7002f8679c027697b0b7cf8"),
}


def download_file(url: str, md5: str, output_path: Path) -> None:
    digest = hashlib.md5(usedforsecurity=False)
    with atomic_write(output_path) as temporary_path, urllib.request.urlopen(url, timeout=30) as response:
        with (
            tqdm.wrapattr(response, "read", total=response.length, desc=output_path.name) as source,
            temporary_path.open("wb") as file,
        ):
            while chunk := source.read(1 << 16):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != md5:
            raise OSError(f"expected the MD5 {md5}, got {digest.hexdigest()}")


def resolve_data_path(path: str | os.PathLike[str]) -> Path:
    """Resolve `squad2:train` and `squad2:dev` to the official files, in `SQUAD2_DATA` or else in the cache."""
    if str(path) not in OFFICIAL_FILES:
        return Path(path)
    name, md5 = OFFICIAL_FILES[str(path)]
    if directory := os.environ.get("SQUAD2_DATA"):
        output_path = Path(directory).expanduser() / name
        if not output_path.is_file():
            raise InputError(
                f"SQUAD2_DATA is {directory}, which has no {name}. Add the file, or unset SQUAD2_DATA to download it"
            )
        return output_path
    output_path = platformdirs.user_cache_path("squad2_plugins") / name
    if not output_path.is_file():
        try:
            download_file(BASE_URL + name, md5, output_path)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"could not download {BASE_URL + name} ({error}). Either:\n"
                "  - set SQUAD2_DATA to a directory that contains train-v2.0.json and dev-v2.0.json,\n"
                "  - set SQUAD2_DATA=fixtures/sample to try the small sample, or\n"
                """  - set your own files: -o '{"train_data_path": "...", "validation_data_path": "..."}'"""
            ) from error
    return output_path
