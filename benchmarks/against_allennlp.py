"""Time `bidaf_char` and allennlp-models' `bidaf` in `allennlp train`, `evaluate` and `predict`.

    python benchmarks/against_allennlp.py SQUAD_DIRECTORY [--cuda-device 0]

Each command runs in its own process on randomly sampled passages. Start-up lasts until the command receives its first
question. Training is timed over its steps, so it excludes reading the file; evaluation and prediction include reading
and tokenization. The two systems alternate on each command, because a virtual machine's speed drifts within minutes.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from commands import BENCHMARKS_DIRECTORY, CONFIGS_DIRECTORY, PLUGIN_OPTIONS, time_allennlp, write_question_sample
from tabulate import tabulate

# The minimum and the target speedup of each command.
SPEEDUP_TARGETS = {"train": (6, 8), "evaluate": (4, 6), "predict --batch-size 64": (5, 8), "predict": (5, 8)}
CONFIG_PATHS = {"stock": BENCHMARKS_DIRECTORY / "stock_bidaf.jsonnet", "ours": CONFIGS_DIRECTORY / "bidaf_char.jsonnet"}


def iter_measurements(
    system: str, data_directory: Path, num_questions: int, device: int, directory: Path
) -> Iterator[tuple[float, float]]:
    """Run each command of `SPEEDUP_TARGETS` on demand, and yield its questions per second and start-up seconds."""
    directory.mkdir()
    train_path, dev_path, validation_path = (directory / f"{name}.json" for name in ("train", "dev", "validation"))
    train_count = write_question_sample(data_directory / "train-v2.0.json", num_questions, train_path)
    dev_count = write_question_sample(data_directory / "dev-v2.0.json", num_questions, dev_path)
    write_question_sample(data_directory / "dev-v2.0.json", 1, validation_path)
    overrides = {
        "train_data_path": str(train_path),
        "validation_data_path": str(validation_path),
        "trainer.num_epochs": 1,
        "trainer.cuda_device": device,
    }
    if system == "ours":  # Both systems train on the file's questions only, with whole passages.
        overrides |= {"data_loader.abridgement": {}, "data_loader.augmentation": {}}
    plugin_options = PLUGIN_OPTIONS if system == "ours" else []
    archive_path = directory / system / "model.tar.gz"
    predict_arguments = [archive_path, dev_path.with_suffix(".jsonl"), "--silent", "--output-file", f"{system}.jsonl"]
    commands = {
        "train": [CONFIG_PATHS[system], "-s", archive_path.parent, "-o", json.dumps(overrides)],
        "evaluate": [archive_path, dev_path, "--cuda-device", device],
        "predict --batch-size 64": [*predict_arguments, "--cuda-device", device],
        "predict": [*predict_arguments, "--cuda-device", device],
    }
    for name in SPEEDUP_TARGETS:
        timing = time_allennlp([*name.split(), *commands[name], *plugin_options], directory)
        throughput = (train_count if name == "train" else dev_count) / timing.work_seconds
        print(f"{system} {name}: {throughput:.0f} questions per second", file=sys.stderr)
        yield throughput, timing.startup_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory of train-v2.0.json and dev-v2.0.json")
    parser.add_argument("--questions", type=int, default=6_000, help="on a CPU, the stock model gets a sixth of them")
    parser.add_argument("--cuda-device", type=int, default=-1)
    arguments = parser.parse_args()
    device, num_questions = arguments.cuda_device, arguments.questions
    question_counts = {"stock": max(num_questions // 6, 1) if device < 0 else num_questions, "ours": num_questions}
    with tempfile.TemporaryDirectory() as directory:
        measurements = [
            iter_measurements(system, arguments.data, count, device, Path(directory, system))
            for system, count in question_counts.items()
        ]
        results = dict(zip(SPEEDUP_TARGETS, zip(*measurements, strict=True), strict=True))
    rows = []
    for name, (minimum, target) in SPEEDUP_TARGETS.items():
        (stock_rate, stock_startup), (our_rate, our_startup) = results[name]
        speedup = our_rate / stock_rate
        rows.append([name, stock_rate, our_rate, speedup, f"{minimum} / {target}", stock_startup, our_startup])
    headers = ["allennlp", "stock, q/s", "ours, q/s", "speedup", "minimum / target", "stock start-up, s", "ours, s"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
