"""Helpers for the benchmarks that run AllenNLP's commands in subprocesses."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

BENCHMARKS_DIRECTORY = Path(__file__).parent.resolve()
CONFIGS_DIRECTORY = BENCHMARKS_DIRECTORY.parent / "training_configs"
PLUGIN_OPTIONS = ["--include-package", "squad2_plugins"]


class CommandTiming(NamedTuple):
    startup_seconds: float
    work_seconds: float
    peak_megabytes: int


def write_question_sample(source_path: Path, min_questions: int, output_path: Path) -> int:
    """Sample whole paragraphs until they have `min_questions` questions, and return the question count.

    They are written to `output_path` in SQuAD format, and beside it as `.jsonl` for `allennlp predict`.
    """
    articles = json.loads(source_path.read_bytes())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    random.Random(0).shuffle(paragraphs)
    sample, lines = [], []
    while paragraphs and len(lines) < min_questions:
        sample.append(paragraph := paragraphs.pop())
        lines += [json.dumps({"question": qa["question"], "passage": paragraph["context"]}) for qa in paragraph["qas"]]
    output_path.write_text(json.dumps({"version": "v2.0", "data": [{"title": "", "paragraphs": sample}]}))
    output_path.with_suffix(".jsonl").write_text("\n".join(lines))
    return len(lines)


def run_python(arguments: list[object], working_directory: Path) -> None:
    """Run Python with `arguments`. If it fails, exit with the end of its output."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=working_directory, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(result.stdout[-2000:] + result.stderr[-4000:])


def time_allennlp(arguments: list[object], working_directory: Path) -> CommandTiming:
    timing_path, launch_time = working_directory / "timing.json", time.time()
    script_path = BENCHMARKS_DIRECTORY / "timed_allennlp.py"
    run_python([script_path, timing_path, *arguments, "--file-friendly-logging"], working_directory)
    start_time, end_time, peak_megabytes = json.loads(timing_path.read_text())
    return CommandTiming(start_time - launch_time, end_time - start_time, peak_megabytes)
