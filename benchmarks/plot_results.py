"""Plot each variant's F1 in results/full.json beside its published F1: python benchmarks/plot_results.py OUTPUT.png"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from record_runs import RESULTS_DIRECTORY

from squad2_plugins.ablation.results import PUBLISHED_F1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output_path = parser.parse_args().output
    results = json.loads((RESULTS_DIRECTORY / "full.json").read_bytes())
    measured_f1 = {config: results[config]["f1"] for config in PUBLISHED_F1}
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(PUBLISHED_F1.values()), list(PUBLISHED_F1), "o", color="gray", label="Published: 30 epochs")
    axes.plot(list(measured_f1.values()), list(measured_f1), "D", color="C0", label="Ours: 3 epochs of another recipe")
    for config, published_f1 in PUBLISHED_F1.items():
        f1 = measured_f1[config]
        axes.plot([published_f1, f1], [config] * 2, ":", color="C0", zorder=1)
        offset, alignment = ((8, 0), "left") if f1 >= published_f1 else ((-8, 0), "right")
        style = {"ha": alignment, "va": "center", "color": "C0", "fontsize": 9}
        axes.annotate(f"{f1:.1f}", (f1, config), offset, textcoords="offset points", **style)
    axes.set(xlabel="F1 on CS224N dev", xmargin=0.1)
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(output_path, dpi=110)


if __name__ == "__main__":
    main()
