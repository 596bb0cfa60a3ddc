"""Writing of the report: one self-contained HTML page, and its metrics as JSON."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from squad2_plugins.analysis.comparison import Comparison
from squad2_plugins.analysis.page import render_page
from squad2_plugins.analysis.predictions import Prediction
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.records import Record


def write_report(
    records: Sequence[Record],
    systems: Mapping[str, Sequence[Prediction]],
    output: str | PathLike[str],
    *,
    title: str = "Questions",
    json_output: str | PathLike[str] | None = None,
) -> Comparison:
    """Evaluate `systems` on `records`, write the page to `output` and return the comparison.

    The first system is the baseline. If `systems` is empty, the page describes the questions, and `json_output`
    contains their counts under the key `title`.
    """
    comparison = Comparison(records, systems)
    text_by_path = {Path(output): render_page(comparison, title)}
    if json_output is not None:
        metrics = comparison.figures() or {title: comparison.dataset.compute_counts()}
        text_by_path[Path(json_output)] = json.dumps(metrics, indent=2, sort_keys=True) + "\n"
    # Existing files are replaced only after both temporary files are written.
    with ExitStack() as stack:
        for path, text in text_by_path.items():
            stack.enter_context(atomic_write(path)).write_text(text, encoding="utf-8", errors="replace")
    return comparison
