"""The results table, loss curves and report of an ablation's finished runs."""

import json
import statistics
from pathlib import Path
from typing import Any

from tabulate import tabulate

from squad2_plugins.ablation.runs import EnsembleRun, Run, get_evaluation_path, group_by_config
from squad2_plugins.analysis import read_predictions, write_report
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formats.download import resolve_data_path

PUBLISHED_F1 = {
    "bidaf": 61.59,
    "bidaf_char": 62.77,
    "bidaf_pointer": 61.81,
    "bidaf_char_pointer": 64.41,
    "bidaf_char_shared_pointer": 63.35,
    "drc_char": 64.97,
    "drc_char_pointer": 63.52,
    "flat_char_only": 63.67,
    "flat_char": 64.16,
    "flat_char_focal": 63.59,
    "self_attention_integrated": 65.09,
    "self_attention_subsequent": 65.56,
    "self_attention_weighted": 64.11,
}
"""On CS224N dev, after 30 epochs."""

_COLUMNS = {
    "loss": "dev loss",
    "exact": "EM",
    "f1": "F1",
    "f1_deviation": "± over seeds",
    "ensemble_f1": "ensemble F1",
    "best_f1": "best-threshold F1",
    "span_f1": "F1, answerable, no abstention",
    "AvNA": "AvNA",
    "questions_a_second": "training q/s",
    "published_f1": "published F1, CS224N dev",
}


def _summarize_runs(runs: list[Run]) -> dict[str, Any]:
    """Return one config's metrics, averaged over its seeds, with its recipe and hardware."""
    run_metrics = []
    for run in runs:
        metrics = run.read_json("metrics.json")
        if curve := run.read_curve():
            seconds, num_questions = curve[-1]["seconds"], curve[-1]["questions"]
            metrics |= {"training_seconds": seconds, "questions_a_second": num_questions / seconds}
        run_metrics.append(metrics)
    summary: dict[str, Any] = {key: statistics.fmean(metrics[key] for metrics in run_metrics) for key in run_metrics[0]}
    if len(runs) > 1:
        summary["f1_deviation"] = statistics.stdev(metrics["f1"] for metrics in run_metrics)
        if (ensemble := EnsembleRun(runs)).is_finished:
            summary |= {
                f"ensemble_{key}": ensemble.read_json("metrics.json")[key] for key in ("exact", "f1", "best_f1")
            }
    if published_f1 := PUBLISHED_F1.get(runs[0].config_name):
        summary["published_f1"] = published_f1
    config = runs[0].read_json("train/config.json")
    recipe = {key: config["trainer"].get(key) for key in ("num_epochs", "optimizer", "learning_rate_scheduler")}
    model_config = config["model"]
    recipe |= {
        "dropout": model_config.get("encoder", {}).get("dropout"),
        "initializer": model_config.get("initializer"),
    }
    return summary | {
        "seeds": [run.seed for run in runs],
        "recipe": recipe | {"data_loader": config["data_loader"]},
        "hardware": " | ".join(dict.fromkeys(line for run in runs for line in run.read_hardware())),
    }


def _plot_loss_curves(runs: list[Run], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for index, run in enumerate(runs):
        curve = run.read_curve()
        question_counts, losses = ([point[key] for point in curve] for key in ("questions", "loss"))
        line_style = ("-", "--", ":")[index // 10 % 3]  # The color cycle repeats after ten lines.
        axes.plot(question_counts, losses, "o" + line_style, markersize=2, label=run.config_name)
    axes.set(xlabel="training questions", ylabel="training loss, first seed")
    figure.legend(loc="outside right upper")
    with atomic_write(path) as temporary_path:
        figure.savefig(temporary_path, dpi=120)


def write_results(runs: list[Run], output_directory: Path) -> str:
    """Write `results.json`, `results.md`, `curves.png` and `report.html`, and return the table."""
    runs_by_config = group_by_config(runs)
    results = {name: _summarize_runs(config_runs) for name, config_runs in runs_by_config.items()}
    rows = [[name, *map(summary.get, _COLUMNS)] for name, summary in results.items()]
    table = tabulate(rows, ["config", *_COLUMNS.values()], tablefmt="github", floatfmt=".2f")
    for filename, text in (("results.json", json.dumps(results, indent=2)), ("results.md", table)):
        with atomic_write(output_directory / filename) as temporary_path:
            temporary_path.write_text(text + "\n", encoding="utf-8")
    first_runs = [config_runs[0] for config_runs in runs_by_config.values()]
    _plot_loss_curves(first_runs, output_directory / "curves.png")
    gold_path = resolve_data_path(get_evaluation_path(first_runs[0].read_json("train/config.json")))
    systems = {run.config_name: read_predictions(run.directory / "predictions.jsonl") for run in first_runs}
    write_report(read_questions(gold_path).records, systems, output_directory / "report.html", title=gold_path.name)
    return table
