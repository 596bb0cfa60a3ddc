"""Scores with intervals, breakdowns and the HTML report. This package imports neither torch nor AllenNLP."""

from squad2_plugins.analysis.comparison import Comparison
from squad2_plugins.analysis.headline import headline_table
from squad2_plugins.analysis.predictions import Prediction, read_predictions
from squad2_plugins.analysis.report import write_report

__all__ = ["Comparison", "Prediction", "headline_table", "read_predictions", "write_report"]
