"""Test the two studies' claims on the runs in results/full: python benchmarks/study_claims.py dev-v2.0.json

Each row is a difference in percentage points, with its 95% interval from a bootstrap over passages. A config's score
for a question is the mean over its seeds. The seed error of a difference between configs is its standard error, if
every config varies between seeds as SEED_CONFIG does.
"""

import argparse
import csv
import gzip
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from record_runs import RESULTS_DIRECTORY
from tabulate import tabulate

from squad2_plugins.analysis.bootstrap import Bootstrap, ResampledMean
from squad2_plugins.analysis.dataset import DatasetStatistics
from squad2_plugins.core.formats import read_questions

Scores = dict[str, np.ndarray]
"""By metric, one percentage per question."""

SEED_CONFIG = "bidaf"
# This config rarely abstains by design, and would alone decide which kind of error is most common.
EXCLUDED_FROM_MEAN = "self_attention_weighted"

# The claim, its metric, the config that it puts higher, and the one that it puts lower.
ARCHITECTURE_CLAIMS = [
    ("A character CNN helps", "F1", "bidaf_char", "bidaf"),
    ("A character CNN helps", "F1", "bidaf_char_pointer", "bidaf_pointer"),
    ("Flat characters help", "F1", "flat_char", "bidaf"),
    ("The pointer head helps BiDAF", "F1", "bidaf_pointer", "bidaf"),
    ("The pointer head helps BiDAF", "F1", "bidaf_char_pointer", "bidaf_char"),
    ("The pointer head hurts deep residual coattention", "F1", "drc_char", "drc_char_pointer"),
    ("Sharing the pointer's weights hurts", "F1", "bidaf_char_pointer", "bidaf_char_shared_pointer"),
    ("Integrated self-attention helps", "F1", "self_attention_integrated", "flat_char"),
    ("Subsequent self-attention helps", "F1", "self_attention_subsequent", "flat_char"),
    ("Focal loss does not help", "F1", "flat_char", "flat_char_focal"),
    ("Down-weighting no answer raises AvNA", "AvNA", "self_attention_weighted", "self_attention_subsequent"),
    ("Down-weighting no answer lowers F1", "F1", "self_attention_subsequent", "self_attention_weighted"),
]


def read_scores(path: Path, is_answerable: np.ndarray) -> Scores:
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file))
    is_answered = np.array([bool(row["start"]) for row in rows])
    return {
        "F1": 100 * np.array([float(row["f1"]) for row in rows]),
        "AvNA": 100.0 * (is_answered == is_answerable),
        "error": 100.0 * np.array([row["exact"] == "0" for row in rows]),
    }


def average_scores(runs: list[Scores]) -> Scores:
    return {metric: np.mean([run[metric] for run in runs], axis=0) for metric in runs[0]}


def compute_mean(bootstrap: Bootstrap, values: np.ndarray, mask: np.ndarray | None = None) -> ResampledMean:
    return bootstrap.compute_means(values[None], np.ones(len(values), dtype=bool) if mask is None else mask)[0]


def format_difference(difference: ResampledMean) -> str:
    value, (low, high) = difference.compute_estimate()
    return f"{value:+z.1f} ({low:+z.1f} to {high:+z.1f})"


def iter_architecture_rows(
    runs: dict[str, list[Scores]], bootstrap: Bootstrap, seed_deviations: dict[str, float]
) -> Iterator[list[str]]:
    for claim, metric, higher, lower in ARCHITECTURE_CLAIMS:
        differences = average_scores(runs[higher])[metric] - average_scores(runs[lower])[metric]
        difference = compute_mean(bootstrap, differences)
        seed_error = seed_deviations[metric] * math.sqrt(1 / len(runs[higher]) + 1 / len(runs[lower]))
        yield [claim, f"{metric}: `{higher}`, less `{lower}`", format_difference(difference), f"{seed_error:.1f}"]


def iter_question_rows(
    runs: dict[str, list[Scores]], bootstrap: Bootstrap, statistics: DatasetStatistics
) -> Iterator[list[str]]:
    is_answerable = statistics.is_answerable
    mean_scores = average_scores([average_scores(runs[config]) for config in runs if config != EXCLUDED_FROM_MEAN])
    masks = {group.key: group.mask for group in statistics.build_groups()}
    for claim, description, higher_mask, lower_mask in [
        (
            "Long answers are harder",
            "answers of up to 3 words, less longer ones",
            masks["short_answer"] & is_answerable,
            masks["long_answer"],
        ),
        (
            "Long contexts are not harder",
            "contexts of up to 100 words, less longer ones",
            masks["short_context"],
            masks["long_context"],
        ),
        ('"When" is easiest', '"when", less all others', masks["when"], ~masks["when"]),
        ('"Why" is hard', 'all others, less "why"', ~masks["why"], masks["why"]),
        ('"How" is hard', 'all others, less "how"', ~masks["how"], masks["how"]),
    ]:
        higher_f1, lower_f1 = (compute_mean(bootstrap, mean_scores["F1"], mask) for mask in (higher_mask, lower_mask))
        yield [claim, f"F1: {description}", format_difference(higher_f1 - lower_f1)]
    for description, errors in ("other errors", mean_scores["error"]), ("false abstentions", 100 - mean_scores["AvNA"]):
        difference = compute_mean(bootstrap, errors * np.where(is_answerable, -1, 1))
        comparison = f"Percentage of questions: false answers, less {description}"
        yield ["Most errors are false answers", comparison, format_difference(difference)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev_file", type=Path)
    statistics = DatasetStatistics(read_questions(parser.parse_args().dev_file).records)
    runs = defaultdict(list)
    for path in sorted((RESULTS_DIRECTORY / "full").glob("*-[0-9]*.csv.gz")):  # CONFIG-ensemble is not a seed.
        runs[path.name.rpartition("-")[0]].append(read_scores(path, statistics.is_answerable))
    seed_deviations = {}
    for metric in ("F1", "AvNA"):
        values = [run[metric].mean() for run in runs[SEED_CONFIG]]
        seed_deviations[metric] = deviation = np.std(values, ddof=1)
        print(f"{SEED_CONFIG}, {metric} by seed:", *(f"{value:.1f}" for value in values), f"(sd {deviation:.2f})")
    bootstrap = Bootstrap([record.context for record in statistics.records])
    rows = [*iter_architecture_rows(runs, bootstrap, seed_deviations), *iter_question_rows(runs, bootstrap, statistics)]
    print(tabulate(rows, ["Claim", "Comparison", "Difference", "Seed error"], tablefmt="github"))


if __name__ == "__main__":
    main()
