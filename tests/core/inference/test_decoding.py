import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.inference.decoding import ScoredSpan, Scores, decode_spans, merge_window_spans
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.text.tokenizer import split_tokens, tokenize, tokenize_question

TOKENS = tokenize("a " * 30)
SIZES = st.lists(st.integers(1, 20), min_size=1, max_size=4)
SEEDS = st.integers(0, 10**6)


def make_random_batch(sizes, seed, num_lengths=0):
    """Windows that start at character 6, so that position p is at 2p + 4. Padding has random scores too."""
    generator = np.random.default_rng(seed)
    features = [WindowFeatures(tokenize_question("Who"), TOKENS.slice_tokens(3, 3 + size)) for size in sizes]
    start, end = 3 * generator.standard_normal((2, len(sizes), max(sizes) + 1), dtype=np.float32)
    lengths = generator.standard_normal(num_lengths) if num_lengths else np.zeros(1)
    return features, Scores(start, end, lengths.astype(np.float32))


def get_positions(span):
    return (span.start - 4) // 2, (span.end - 5) // 2


@given(SIZES, SEEDS, st.integers(0, 6), st.integers(1, 25), st.integers(1, 8))
def test_band_decoding_equals_brute_force(sizes, seed, num_lengths, max_answer_length, top_k):
    features, scores = make_random_batch(sizes, seed, num_lengths)
    results = decode_spans(features, scores, max_answer_length, top_k)
    for size, start, end, spans in zip(sizes, scores.start, scores.end, results, strict=True):
        span_scores = {
            (i, j): float(start[i] + end[j] + scores.lengths[min(j - i, len(scores.lengths) - 1)])
            for i in range(1, size + 1)
            for j in range(i, min(i + max_answer_length, size + 1))
        }
        best = sorted(span_scores, key=span_scores.get, reverse=True)[:top_k]
        null, total = start[0] + end[0], np.logaddexp.reduce(list(span_scores.values()))
        assert list(map(get_positions, spans)) == best
        expected = [
            (span_scores[pair] - np.logaddexp(total, null), span_scores[pair] - null, total - null) for pair in best
        ]
        np.testing.assert_allclose([span[:3] for span in spans], expected, atol=1e-4)


@given(SIZES, SEEDS)
def test_default_threshold_gives_published_decision(sizes, seed):
    features, scores = make_random_batch(sizes, seed)
    for start, end, [best] in zip(scores.start, scores.end, decode_spans(features, scores, 15, 1), strict=True):
        i, j = get_positions(best)
        assert NoAnswerCalibration().should_abstain(best) == (start[0] + end[0] > start[i] + end[j])


def test_unlimited_band_equals_allennlp_models_decoder():
    import torch
    from allennlp_models.rc.models.utils import get_best_span

    features, scores = make_random_batch([20] * 50, seed=0)
    expected = 1 + get_best_span(torch.from_numpy(scores.start[:, 1:]), torch.from_numpy(scores.end[:, 1:]))
    assert [list(get_positions(best)) for [best] in decode_spans(features, scores, 100, 1)] == expected.tolist()


@pytest.mark.parametrize("scale", [0, 1e4])
def test_uniform_and_extreme_scores_stay_finite(scale):
    features, scores = make_random_batch([1, 9], seed=0)
    results = decode_spans(features, Scores(*(scale * array for array in scores[:3])), 15, 3)
    assert list(map(len, results)) == [1, 3]
    assert np.isfinite([span for spans in results for span in spans]).all()


def test_merge_keeps_best_duplicate():
    first, second, repeat, third, fourth = (
        ScoredSpan(-rank, 0, 0, start, 9) for rank, start in enumerate([5, 6, 5, 7, 8], 1)
    )
    assert merge_window_spans([[second, repeat, fourth], [], [first, third]], top_k=3) == [first, second, third]


@given(SIZES, SEEDS, st.integers(1, 6))
def test_pairwise_span_scores_are_added_and_bound_the_length(sizes, seed, width):
    features, scores = make_random_batch(sizes, seed)
    spans = 3 * np.random.default_rng(seed + 1).standard_normal((*scores.start.shape, width), dtype=np.float32)
    results = decode_spans(features, scores._replace(spans=spans), 25, 1, extend_spans=True)
    for index, (size, [best]) in enumerate(zip(sizes, results, strict=True)):
        span_scores = {
            (i, j): scores.start[index, i] + scores.end[index, j] + spans[index, i, j - i]
            for i in range(1, size + 1)
            for j in range(i, min(i + width, size + 1))
        }
        assert get_positions(best) == max(span_scores, key=span_scores.get)


@given(SIZES, SEEDS, st.integers(1, 12))
def test_extension_only_widens_the_best_span_and_keeps_its_scores(sizes, seed, max_answer_length):
    features, scores = make_random_batch(sizes, seed, num_lengths=4)
    plain, extended = (decode_spans(features, scores, max_answer_length, 1, extend) for extend in (False, True))
    for [before], [after] in zip(plain, extended, strict=True):
        assert after[:3] == before[:3]
        assert after.start <= before.start < before.end <= after.end


def decode_text(text, start_scores, end_scores, max_answer_length=25, top_k=1):
    """Decode with the given scores at the named tokens and 0 elsewhere, and return the spans' texts."""
    start, end = (
        np.array([[0] + [token_scores.get(token, 0) for token in split_tokens(text)]], dtype=np.float32)
        for token_scores in (start_scores, end_scores)
    )
    features = [WindowFeatures(tokenize_question("Who"), tokenize(text))]
    [spans] = decode_spans(features, Scores(start, end, np.zeros(1, np.float32)), max_answer_length, top_k, True)
    return [text[span.start : span.end] for span in spans]


@pytest.mark.parametrize(
    ("end_scores", "expected"),
    [
        ({"wet": 9}, "once it gets wet"),
        ({"wet": 5, "agree": 9}, "once it gets wet or is opened by you, unless we agree"),
        ({"opened": 9}, "once it gets wet or is opened by you, unless we agree"),
        ({"wet": 5, "Call": 9}, "once it gets wet"),
    ],
    ids=["short", "longer_scores_higher", "reaches_limit", "next_sentence"],
)
def test_truncated_span_extends_to_end_of_sentence(end_scores, expected):
    text = "It is void once it gets wet or is opened by you, unless we agree. Call us."
    assert decode_text(text, {"once": 12}, end_scores, max_answer_length=7) == [expected]


@pytest.mark.parametrize("conjunction", ["if", "when", "whenever", "provided"])
def test_condition_includes_its_exception(conjunction):
    condition = f"{conjunction} it gets wet or is opened, unless we agree"
    assert decode_text(f"It is void {condition}. Call us.", {conjunction: 12}, {"wet": 9}) == [condition]


def test_spans_inside_one_literal_become_one_candidate():
    spans = decode_text("Mail help@lists.example.org today", {"help": 9}, {"lists": 9, "org": 8, "today": 1}, top_k=2)
    assert spans == ["help@lists.example.org", "help@lists.example.org today"]


def test_penalty_keeps_probability_consistent_with_odds():
    span = ScoredSpan(np.log(0.6), np.log(3), np.log(4), 0, 1)
    assert span.with_penalty(0) == pytest.approx(span)
    assert span.with_penalty(np.log(4)) == pytest.approx((np.log(3 / 8), np.log(3 / 4), 0, 0, 1))
