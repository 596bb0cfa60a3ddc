"""The report's plots, as SVG images. They contain no user text: the page renders their titles and legends."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from squad2_plugins.analysis.comparison import Comparison
from squad2_plugins.analysis.confidence import ConfidenceMetrics, Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Paul Tol's "vibrant" and "muted" color schemes, which are color-blind safe.
_COLORS = ("#0077bb", "#ee7733", "#009988", "#ee3377", "#33bbee", "#999933", "#aa4499", "#cc3311")
_DASH_PATTERNS = ("solid", "dashed", "dotted")
# Has sufficient contrast in both the light and the dark theme.
_FOREGROUND_COLOR = "#7a8494"
_RC_PARAMS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "squad2",
    "font.size": 9,
    "font.sans-serif": ["Inter", "Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans"],
    "text.color": _FOREGROUND_COLOR,
    "axes.labelcolor": _FOREGROUND_COLOR,
    "axes.edgecolor": _FOREGROUND_COLOR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": _FOREGROUND_COLOR,
    "grid.alpha": 0.18,
    "xtick.color": _FOREGROUND_COLOR,
    "ytick.color": _FOREGROUND_COLOR,
    "lines.linewidth": 1.8,
}
_MAX_BINS = 30


class Plot(NamedTuple):
    title: str
    caption: str
    data_url: str


class LineStyle(NamedTuple):
    """The color and line style of one system, in the plots and in the page's legends."""

    color: str
    linestyle: str


def assign_line_styles(system_names: Sequence[str]) -> dict[str, LineStyle]:
    return {
        name: LineStyle(_COLORS[index % len(_COLORS)], _DASH_PATTERNS[index // len(_COLORS) % len(_DASH_PATTERNS)])
        for index, name in enumerate(system_names)
    }


def render_length_plots(comparison: Comparison) -> Iterator[Plot]:
    dataset = comparison.dataset
    for title, y_label, lengths in (
        ("Context length", "Passages", np.array(list(dataset.passage_lengths.values()))),
        ("Question length", "Questions", dataset.question_lengths),
        ("Answer length", "Answers", dataset.answer_lengths[dataset.is_answerable]),
    ):
        if lengths.size:
            yield _render_histogram(title, y_label, lengths)


def _render_histogram(title: str, y_label: str, lengths: np.ndarray) -> Plot:
    # Lengths are clipped, since one outlier would otherwise put all other values in the first bin.
    max_length = int(np.percentile(lengths, 99.5, method="higher"))
    bin_width = max_length // _MAX_BINS + 1
    bin_edges = np.arange(0, max_length + bin_width + 1, bin_width) - 0.5

    def draw_histogram(axes: Axes) -> None:
        axes.hist(np.minimum(lengths, max_length), bins=bin_edges.tolist(), color="#6b8fc7", rwidth=0.88)
        axes.locator_params(integer=True)
        axes.grid(visible=False, axis="x")

    caption = f"Median {np.median(lengths):,.0f}, longest {lengths.max():,}."
    if lengths.max() > max_length:
        caption += f" The last bar includes all lengths over {max_length:,}."
    return Plot(title, caption, _render_svg(draw_histogram, "Words", y_label))


def render_confidence_plots(comparison: Comparison) -> Iterator[Plot]:
    line_styles = assign_line_styles(list(comparison.systems))
    systems = [(confidence, line_styles[name]) for name, confidence in comparison.confidence.items()]
    if any(confidence.f1_by_threshold for confidence, _ in systems):
        yield Plot(
            "F1 against threshold",
            "The system abstains when its no-answer probability exceeds the threshold. The dot marks the best F1.",
            _render_svg(lambda axes: _draw_f1_by_threshold(axes, systems), "No-answer threshold", "F1"),
        )
    if any(confidence.precision_by_coverage for confidence, _ in systems):
        yield Plot(
            "Precision against coverage",
            "For each minimum score, the percentage of questions answered and of those answers that are exact.",
            _render_svg(
                lambda axes: _draw_precision_by_coverage(axes, systems), "Questions answered (%)", "Exact matches (%)"
            ),
        )
    if any(confidence.reliability_bins for confidence, _ in systems):
        yield Plot(
            "Reliability",
            "Below the diagonal, the system is overconfident. A larger dot represents more questions.",
            _render_svg(lambda axes: _draw_reliability(axes, systems), "Score", "Exact match rate"),
        )


def _draw_f1_by_threshold(axes: Axes, systems: list[tuple[ConfidenceMetrics, LineStyle]]) -> None:
    for confidence, line_style in systems:
        if curve := confidence.f1_by_threshold:
            _draw_curve(axes, [*curve, (1.0, curve[-1][1])], line_style, drawstyle="steps-post")
            metrics = confidence.get_scalar_metrics()
            best_point = metrics["best_f1_thresh"], metrics["best_f1"]
            axes.plot(*best_point, "o", color=line_style.color, markersize=5, clip_on=False)
    axes.set_xlim(0, 1)


def _draw_precision_by_coverage(axes: Axes, systems: list[tuple[ConfidenceMetrics, LineStyle]]) -> None:
    for confidence, line_style in systems:
        if curve := confidence.precision_by_coverage:
            # Precision over the first 2% of answers has high variance, and would determine the axis range.
            _draw_curve(axes, [point for point in curve if point[0] >= curve[-1][0] / 50], line_style)
            axes.plot(*curve[-1], "o", color=line_style.color, markersize=4)
    axes.set_xlim(left=0)


def _draw_reliability(axes: Axes, systems: list[tuple[ConfidenceMetrics, LineStyle]]) -> None:
    axes.plot([0, 1], [0, 1], color=_FOREGROUND_COLOR, linewidth=0.8, linestyle="dashed")
    for confidence, line_style in systems:
        if confidence.reliability_bins:
            score, accuracy, size = np.array(confidence.reliability_bins).T
            axes.plot(score, accuracy, color=line_style.color, linestyle=line_style.linestyle)
            axes.scatter(
                score, accuracy, s=6 + 160 * size / size.sum(), color=line_style.color, clip_on=False, zorder=3
            )
    axes.set(xlim=(0, 1), ylim=(0, 1))


def _draw_curve(axes: Axes, curve: Curve, line_style: LineStyle, drawstyle: str = "default") -> None:
    axes.plot(*np.array(curve).T, color=line_style.color, linestyle=line_style.linestyle, drawstyle=drawstyle)


def _render_svg(draw_plot: Callable[[Axes], None], x_label: str, y_label: str) -> str:
    """Return the plot as a data URL. It avoids pyplot and restores rcParams, so the caller's figures are unaffected."""
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with style.context(_RC_PARAMS, after_reset=True):
        figure = Figure(figsize=(3.6, 2.5))
        axes = figure.add_axes((0.17, 0.2, 0.79, 0.76), xlabel=x_label, ylabel=y_label)
        draw_plot(axes)
        figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
