import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.inference.decoding import Scores
from squad2_plugins.core.inference.ensemble import average_scores

PASSAGE_LENGTH = 6


def compute_span_score(scores, first, last):
    offset = last - first
    score = scores.start[0, first] + scores.end[0, last] + scores.lengths[min(offset, len(scores.lengths) - 1)]
    if scores.spans is None:
        return score
    return score + scores.spans[0, first, offset] if offset < scores.spans.shape[2] else -np.inf


@given(st.lists(st.tuples(st.integers(1, 5), st.none() | st.integers(1, 5)), min_size=1, max_size=4))
def test_span_score_is_mean_of_member_span_scores(head_shapes):
    generator = np.random.default_rng(0)
    members = [
        Scores(
            *generator.normal(size=(2, 1, PASSAGE_LENGTH)),
            generator.normal(size=num_lengths),
            None if width is None else generator.normal(size=(1, PASSAGE_LENGTH, width)),
        )
        for num_lengths, width in head_shapes
    ]
    averaged = average_scores(members)
    for span in zip(*np.triu_indices(PASSAGE_LENGTH), strict=True):
        expected = np.mean([compute_span_score(member, *span) for member in members])
        np.testing.assert_allclose(compute_span_score(averaged, *span), expected)
