"""Sample batches for export, and the comparison of an exported network with the PyTorch one."""

from collections.abc import Sequence

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import Preprocessor, WindowFeatures
from squad2_plugins.core.inference.decoding import Scores
from squad2_plugins.core.inference.pipeline import ScoreFunction
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig

_TOLERANCE = 1e-3
"""Absolute and relative, on log scores. Rounding errors are about 1e-5, and those of an incorrect graph about 1."""

_DEPOT = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
_FERRY = "Zorvik repairs the funicular, which opened in 1998. Quelmar repairs the ferry. It sails at noon! " * 4
_TRACING_BATCH = [
    ("Where does route 12 end?", _DEPOT),
    ("When?", _DEPOT),
    ("Who is nine?", "Bo is 9. Al is 7. Cy is 3."),
]
# Every dimension differs from that of the tracing batch, and is minimal in the first batch.
_VERIFICATION_BATCHES = [
    [("Why?", "Closed")],
    [
        ("What does Quelmar repair, and at what time of the day does it sail?", _FERRY),
        ("When does the depot open?", _DEPOT),
        ("Who repairs the funicular?", _FERRY),
        ("Who?", "Bo is 9."),
        ("Is it open?", "Closed."),
    ],
]


def make_sample_features(pairs: Sequence[tuple[str, str]] = _TRACING_BATCH) -> list[WindowFeatures]:
    """Return the features of (question, context) pairs; by default, of the batch that networks are traced with."""
    examples = Preprocessor(WindowConfig())(Record(0, *pair) for pair in pairs)
    return [features for example in examples for features in example.features]


def verify_scores(score_exported: ScoreFunction, score_original: ScoreFunction) -> None:
    """Raise `InputError` if the two functions disagree, as they do when a layer has data-dependent control flow."""
    for features in map(make_sample_features, _VERIFICATION_BATCHES):
        expected = _flatten_scores(score_original(features), features)
        if not np.isfinite(expected).all():
            raise InputError("the model's scores are not finite: its training diverged. Nothing was written")
        try:
            actual = _flatten_scores(score_exported(features), features)
            np.testing.assert_allclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE)
        except Exception as error:
            raise InputError(
                "the exported network does not give PyTorch's scores, so nothing was written. Check for a layer "
                f"that branches or loops on its input's values or shape. {error}"
            ) from error


def _flatten_scores(scores: Scores, features: Sequence[WindowFeatures]) -> np.ndarray:
    """Concatenate all scores, without padding."""
    positions, last_positions = np.arange(scores.start.shape[1]), np.array([len(row.window) for row in features])
    mask = positions <= last_positions[:, None]
    arrays = [scores.start[mask], scores.end[mask], scores.lengths]
    if scores.spans is not None:
        end_positions = positions[:, None] + np.arange(scores.spans.shape[2])
        arrays.append(scores.spans[end_positions <= last_positions[:, None, None]])
    return np.concatenate(arrays)
