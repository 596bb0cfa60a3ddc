"""The main scores as plain-text tables."""

from tabulate import tabulate

from squad2_plugins.analysis.bootstrap import Estimate
from squad2_plugins.analysis.comparison import METRIC_LABELS, Comparison


def headline_table(comparison: Comparison) -> str:
    """Format the scores with 95% intervals, and each system's difference from the first.

    If `comparison` has no systems, format the counts of the data set.
    """
    if not comparison.systems:
        counts = comparison.dataset.compute_counts()
        no_answer_percentage = counts.pop("no_answer_share", None)
        count_rows = [[key, f"{count:,}"] for key, count in counts.items()]
        if no_answer_percentage is not None:
            count_rows.append(["no-answer share", f"{no_answer_percentage:.1f}%"])
        return _format_table(["Data", ""], count_rows)
    labels = comparison.summary_labels
    score_rows = [
        [name, *(_format_estimate(estimates[key]) for key in labels)] for name, estimates in comparison.scores.items()
    ]
    tables = [_format_table(["System (95% interval)", *labels.values()], score_rows)]
    baseline = next(iter(comparison.systems))
    difference_rows = [
        [
            difference.system,
            *(_format_estimate(difference.estimates[key], "+") for key in METRIC_LABELS),
            difference.describe_significance(),
            difference.wins,
            difference.losses,
        ]
        for difference in comparison.compute_differences(baseline)
    ]
    if difference_rows:
        headers = [f"Minus {baseline}", *METRIC_LABELS.values(), "On F1", "Wins", "Losses"]
        tables.append(_format_table(headers, difference_rows))
    return "\n\n".join(tables)


def _format_estimate(estimate: Estimate, sign: str = "") -> str:
    value = f"{estimate.value:{sign}.2f}"
    if estimate.interval is None:
        return value
    low, high = estimate.interval
    return f"{value}\n[{low:{sign}.1f}, {high:{sign}.1f}]"


def _format_table(headers: list[str], rows: list[list]) -> str:
    return tabulate(rows, headers, disable_numparse=True, colalign=["left"] + ["right"] * (len(headers) - 1))
