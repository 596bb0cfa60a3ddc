"""Measure time and peak memory by document length: python benchmarks/long_documents.py train-v2.0.json

The document is the file's paragraphs, followed by the sentence that contains the answer. Each length is one run of
`allennlp predict` on the shipped model with the default window selection, and one that reads every window.
"""

import argparse
import json
import tempfile
from pathlib import Path

from commands import PLUGIN_OPTIONS, time_allennlp
from tabulate import tabulate

from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY

ANSWER_PARAGRAPH = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
QUESTION = "Where does route 12 end?"
WINDOW_OVERRIDES = {"default": {}, "all": {"dataset_reader.windows": {"most": None}}}


def measure_prediction(context: str, overrides: dict) -> tuple[float, int, str]:
    """Return the seconds after start-up, the peak memory in MB, and the answer."""
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "question.jsonl"), Path(directory, "answer.jsonl")
        input_path.write_text(json.dumps({"question": QUESTION, "context": context}))
        options = ["--output-file", output_path, "--silent", "-o", json.dumps(overrides), *PLUGIN_OPTIONS]
        timing = time_allennlp(["predict", PRETRAINED_DIRECTORY, input_path, *options], Path(directory))
        return timing.work_seconds, timing.peak_megabytes, json.loads(output_path.read_text())["answer"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="a question file, for its contexts")
    parser.add_argument("--words", type=int, nargs="+", default=[2_000, 20_000, 200_000], help="the document lengths")
    arguments = parser.parse_args()
    words = " \n\n".join(dict.fromkeys(record.context for record in read_questions(arguments.file).records)).split(" ")
    if len(words) < max(arguments.words):
        parser.error(f"--words must be at most {len(words)} for {arguments.file}, got {max(arguments.words)}")
    rows = [
        [name, word_count, *measure_prediction(f"{' '.join(words[:word_count])}\n\n{ANSWER_PARAGRAPH}", overrides)]
        for name, overrides in WINDOW_OVERRIDES.items()
        for word_count in arguments.words
    ]
    print(tabulate(rows, ["windows", "words", "seconds", "peak MB", "answer"], tablefmt="github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
