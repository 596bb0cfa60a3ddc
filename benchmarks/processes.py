"""`allennlp train` in one process and in two: python benchmarks/processes.py train-v2.0.json [CONFIG...]

Each run is one epoch of the config's own recipe on randomly sampled paragraphs. Its first 100 steps are not timed,
because each process compiles kernels and faults in its memory there. The two modes alternate.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from commands import CONFIGS_DIRECTORY, PLUGIN_OPTIONS, run_python, write_question_sample
from tabulate import tabulate

_DISTRIBUTED_MIXIN = json.dumps(str(CONFIGS_DIRECTORY / "mixins/distributed.libsonnet"))
OVERRIDES_BY_MODE = {"one process": "{ 'trainer.cuda_device': -1 }", "two ranks": f"(import {_DISTRIBUTED_MIXIN})(2)"}


def measure_throughput(config_path: Path, mode_overrides: str, work_directory: Path) -> float:
    """Return the training questions per second after warm-up. `mode_overrides` is Jsonnet."""
    overrides = {"train_data_path": "train.json", "validation_data_path": "dev.json", "trainer.num_epochs": 1}
    options = ["-s", "run", "--force", "-o", f"{json.dumps(overrides)} + {mode_overrides}", "--file-friendly-logging"]
    run_python(["-m", "allennlp", "train", config_path.resolve(), *options, *PLUGIN_OPTIONS], work_directory)
    first, *later = map(json.loads, (work_directory / "run/curve.jsonl").read_text().splitlines())
    if not later:
        sys.exit(f"{config_path.stem} ended during warm-up; increase --questions")
    return (later[-1]["questions"] - first["questions"]) / (later[-1]["seconds"] - first["seconds"])


def format_median_and_range(values: tuple[float, ...]) -> str:
    return f"{statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("configs", type=Path, nargs="*", default=[CONFIGS_DIRECTORY / "drc_char.jsonnet"])
    parser.add_argument("--questions", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        write_question_sample(arguments.data, arguments.questions, work_directory / "train.json")
        write_question_sample(arguments.data, 2, work_directory / "dev.json")
        for config_path in arguments.configs:
            repeats = [
                [measure_throughput(config_path, overrides, work_directory) for overrides in OVERRIDES_BY_MODE.values()]
                for _ in range(arguments.repeats)
            ]
            rows.append([config_path.stem, *map(format_median_and_range, zip(*repeats, strict=True))])
    print(tabulate(rows, ["questions per second: median (range)", *OVERRIDES_BY_MODE], tablefmt="github"))


if __name__ == "__main__":
    main()
