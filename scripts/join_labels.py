"""Write the model-labelled sources of shipped.jsonnet: python scripts/join_labels.py MIXED_DATA

A line of training_data/NAME.jsonl.gz has its `context`, or names a passage of MIXED_DATA/prose by `prose` and `digest`.
Its `questions` are [question, start, end], or [question] if there is no answer. The output is question files, as
MIXED_DATA/model_labelled/NAME.jsonl.gz, with a sixteenth of the passages in NAME.validation.jsonl.gz instead.
"""

import argparse
import gzip
import hashlib
import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.plugin.data.synthetic.question_generation import read_passages

LABELS_DIRECTORY = Path(__file__).parent.parent / "training_data"


def compute_digest(context: str) -> str:
    return hashlib.sha256(context.encode()).hexdigest()[:12]


@cache
def read_contexts_by_digest(path: Path) -> dict[str, str]:
    return {compute_digest(context): context for context in read_passages(path)}


def build_passage(line: dict[str, Any], prose_directory: Path) -> dict[str, Any]:
    if (context := line.get("context")) is None:
        path = prose_directory / f"{line['prose']}.jsonl.gz"
        if (context := read_contexts_by_digest(path).get(line["digest"])) is None:
            raise InputError(f"{path} has no passage with the digest {line['digest']}")
    qas = [
        {"question": question, "answers": [{"text": context[slice(*span)], "answer_start": span[0]}] if span else []}
        for question, *span in line["questions"]
    ]
    return {"context": context, "qas": qas}


def join_labels(labels_path: Path, data_directory: Path) -> None:
    name = labels_path.name.removesuffix(".jsonl.gz")
    texts = {name: "", f"{name}.validation": ""}
    for line in gzip.decompress(labels_path.read_bytes()).splitlines():
        passage = build_passage(json.loads(line), data_directory / "prose")
        is_held_out = compute_digest(passage["context"]).startswith("0")
        texts[f"{name}.validation" if is_held_out else name] += json.dumps(passage) + "\n"
    for stem, text in texts.items():
        with atomic_write(data_directory / "model_labelled" / f"{stem}.jsonl.gz") as temporary_path:
            temporary_path.write_bytes(gzip.compress(text.encode()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_directory", type=Path, metavar="MIXED_DATA")
    data_directory = parser.parse_args().data_directory
    try:
        for labels_path in sorted(LABELS_DIRECTORY.glob("*.jsonl.gz")):
            join_labels(labels_path, data_directory)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
