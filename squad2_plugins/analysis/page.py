"""Rendering of the report's HTML template."""

from itertools import groupby

import jinja2

from squad2_plugins import __version__
from squad2_plugins.analysis.bootstrap import MIN_PASSAGES, NUM_RESAMPLES
from squad2_plugins.analysis.browser import build_browser_data
from squad2_plugins.analysis.comparison import METRIC_LABELS, Comparison
from squad2_plugins.analysis.plots import assign_line_styles, render_confidence_plots, render_length_plots
from squad2_plugins.analysis.report_warnings import collect_warnings
from squad2_plugins.analysis.systems import Outcome
from squad2_plugins.core.formatting import format_count


def render_page(comparison: Comparison, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("squad2_plugins.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"format_integer": "{:,}".format, "format_count": format_count}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    system_names = list(comparison.systems)
    system_metrics = comparison.figures()
    return environment.get_template("report.html").render(
        title=title,
        version=__version__,
        comparison=comparison,
        system_names=system_names,
        line_styles=assign_line_styles(system_names),
        counts=comparison.dataset.compute_counts(),
        system_metrics=system_metrics,
        differences=[difference for name in system_names for difference in comparison.compute_differences(name)],
        metric_labels=METRIC_LABELS,
        groups_by_heading={
            heading: list(groups) for heading, groups in groupby(comparison.groups, lambda group: group.heading)
        },
        outcomes=[outcome for outcome in Outcome if any(metrics[outcome.key] for metrics in system_metrics.values())],
        warnings=collect_warnings(comparison),
        length_plots=list(render_length_plots(comparison)),
        confidence_plots=list(render_confidence_plots(comparison)),
        browser_data=build_browser_data(comparison),
        num_resamples=NUM_RESAMPLES,
        min_passages=MIN_PASSAGES,
    )
