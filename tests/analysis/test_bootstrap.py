import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.analysis.bootstrap import MIN_PASSAGES, Bootstrap


def compute_means(passages, *rows):
    return Bootstrap(passages).compute_means(np.array(rows, dtype=float), np.ones(len(passages), dtype=bool))


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=MIN_PASSAGES, max_size=15), st.integers(0, 100))
def test_resampled_means_equal_naive_implementation(passage_sizes, seed):
    passages = np.repeat(np.arange(len(passage_sizes)), passage_sizes)
    generator = np.random.default_rng(seed)
    values = generator.random(len(passages))
    question_mask = (generator.random(len(passages)) < 0.5) | (np.diff(passages, prepend=-1) > 0)
    bootstrap = Bootstrap(passages.tolist())
    [mean] = bootstrap.compute_means(values[None], question_mask)
    expected = [
        np.repeat(values[question_mask], counts[passages[question_mask]]).mean()
        for counts in bootstrap.passage_counts[:300]
    ]
    assert mean.resampled_values[:300] == pytest.approx(expected)
    assert (bootstrap.passage_counts.sum(axis=1) == len(passage_sizes)).all()


def test_independent_questions_give_normal_approximation_interval():
    [mean] = compute_means(range(400), [0, 1] * 200)
    assert mean.compute_estimate().interval == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.005)


def test_duplicate_questions_do_not_narrow_interval():
    [original] = compute_means(range(40), [0, 1] * 20)
    [duplicated] = compute_means(np.repeat(range(40), 9).tolist(), np.repeat([0, 1] * 20, 9))
    assert duplicated.compute_estimate() == original.compute_estimate()


def test_difference_is_paired():
    values = np.arange(30) % 7
    first, second = compute_means(range(30), values + 0.1, values)
    assert first.compute_estimate().interval[0] < second.compute_estimate().interval[1]
    assert (first - second).compute_estimate().interval == pytest.approx((0.1, 0.1))


def test_interval_is_none_below_min_passages():
    [mean] = compute_means([0, 1] * 50, [0, 1] * 50)
    assert mean.compute_estimate() == (0.5, None)
