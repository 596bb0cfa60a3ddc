"""F1 and throughput of the shipped model, of each exported transformer alone, and of each as its verifier.

python benchmarks/two_stages.py --data "CS224N dev" dev-v2.0.json --data "New Wiki" squadshifts-new-wiki.json \\
    --transformers tinyroberta roberta-base

The questions are those of a seeded sample of passages from every second article, in order of title. The verifier's
constants were fitted on the other articles. Times are of `Reader.answer_records` on all cores, with the models
already loaded. Run it on an idle machine.
"""

import argparse
import json
import math
import platform
import random
import statistics
import time
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from tabulate import tabulate

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import compute_calibration_error
from squad2_plugins.core.evaluation.metrics import aggregate_metrics, compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.paths import DEFAULT_MODEL_NAME
from squad2_plugins.core.process import disable_malloc_trim, get_cpu_count
from squad2_plugins.core.records import Record
from squad2_plugins.runtime.model_directory import Manifest

ROOT = Path(__file__).parent.parent

Result = dict[str, Any]


def sample_records(path: Path, sample_size: int, for_fitting: bool = False) -> list[Record]:
    records = read_questions(path).records
    titles = set(sorted({record.title for record in records})[0 if for_fitting else 1 :: 2])
    passages = defaultdict(list)
    for record in records:
        if record.title in titles:
            passages[record.context].append(record)
    shuffled = random.Random(0).sample(list(passages.values()), len(passages))
    return [record for passage in shuffled for record in passage][:sample_size]


def measure_reader(reader: Reader, records: list[Record]) -> tuple[Result, list[float]]:
    """Return the metrics and the throughput, and each question's F1."""
    reader.ask_many((record.question, record.context) for record in records[-4:])
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    answers = list(reader.answer_records(records))
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
    metrics = [
        compute_answer_metrics(answer.answer, [gold.text for gold in record.golds or ()])
        for record, answer in zip(records, answers, strict=True)
    ]
    totals = aggregate_metrics(metrics)
    result = {
        "questions": len(records),
        "f1": totals["f1"],
        "exact": totals["exact"],
        "ece": compute_calibration_error([answer.score for answer in answers], [metric.exact for metric in metrics]),
        "questions_per_second": len(records) / seconds,
        "cpu_seconds": cpu_seconds,
    }
    return result, [100 * metric.f1 for metric in metrics]


def measure_dataset(records: list[Record], transformer_directories: list[Path]) -> dict[str, Result]:
    results = {DEFAULT_MODEL_NAME: measure_reader(Reader.load(), records)[0]}
    for directory in transformer_directories:
        alone, alone_f1 = measure_reader(Reader.load(directory), records)
        two_stages, two_stage_f1 = measure_reader(Reader.load(verifier=directory), records)
        differences = [actual - baseline for actual, baseline in zip(two_stage_f1, alone_f1, strict=True)]
        results[directory.name] = alone | {"weights": Manifest.load(directory).weights}
        results[f"{DEFAULT_MODEL_NAME} + {directory.name}"] = two_stages | {
            "verifier": directory.name,
            "speedup": two_stages["questions_per_second"] / alone["questions_per_second"],
            "f1_difference": statistics.fmean(differences),
            "f1_difference_standard_error": statistics.stdev(differences) / math.sqrt(len(differences)),
        }
    return results


def format_table(datasets: dict[str, dict[str, Result]]) -> str:
    rows = [
        [
            dataset_name,
            system_name,
            f"{result['f1']:.1f}",
            f"{result['questions_per_second']:.1f}",
            f"{result['ece']:.3f}",
            "{f1_difference:+.1f} ± {f1_difference_standard_error:.1f} F1, {speedup:.1f}x".format_map(result)
            if "verifier" in result
            else "",
        ]
        for dataset_name, results in datasets.items()
        for system_name, result in results.items()
    ]
    headers = ["Questions", "Reader", "F1", "Questions a second", "Calibration error", "Against the transformer alone"]
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def draw_plot(datasets: dict[str, dict[str, Result]], core_count: int, path: Path) -> None:
    figure = Figure(figsize=(5 * len(datasets), 3.8), layout="constrained")
    all_axes = figure.subplots(1, len(datasets), sharey=True, squeeze=False)[0]
    for axes, (dataset_name, results) in zip(all_axes, datasets.items(), strict=True):
        points = {name: (result["questions_per_second"], result["f1"]) for name, result in results.items()}
        color_indices = {name: index for index, name in enumerate(n for n in results if "verifier" not in results[n])}
        for name, result in results.items():
            is_two_stage = "verifier" in result
            color = f"C{color_indices[result.get('verifier', name)]}"
            if is_two_stage:
                axes.plot(*zip(points[result["verifier"]], points[name], strict=True), ":", color=color)
            axes.plot(*points[name], "D" if is_two_stage else "o", color=color, markersize=8, label=name)
        axes.set(xscale="log", title=dataset_name, xlabel=f"Questions a second, on {core_count} CPU cores")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
        axes.margins(0.1)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    all_axes[0].set_ylabel("F1")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=130)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--data", nargs=2, action="append", required=True, metavar=("NAME", "FILE"), help="a SQuAD file with titles"
    )
    parser.add_argument("--transformers", nargs="+", required=True, type=Path, metavar="DIR", help="exported models")
    parser.add_argument("--sample", type=int, default=800, metavar="N", help="questions per file (default: 800)")
    parser.add_argument("--output", type=Path, default=ROOT / "benchmarks/results/two-stages.json", metavar="FILE")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/two-stages.png", metavar="FILE")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    disable_malloc_trim()  # As every squad2 command does.
    datasets = {
        name: measure_dataset(sample_records(Path(path), arguments.sample), arguments.transformers)
        for name, path in arguments.data
    }
    environment = {"cores": get_cpu_count(), "machine": platform.machine(), "onnxruntime": version("onnxruntime")}
    arguments.output.write_text(json.dumps(environment | {"datasets": datasets}, indent=2) + "\n", encoding="utf-8")
    print(format_table(datasets))
    draw_plot(datasets, get_cpu_count(), arguments.plot)


if __name__ == "__main__":
    main()
