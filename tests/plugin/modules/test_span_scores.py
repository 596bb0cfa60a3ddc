import pytest
import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.span_scores import SpanScores, compute_joint_log_likelihoods


@pytest.mark.parametrize(
    "label, has_span_scores, expected_label, width",
    [
        ((0, 0), False, (0, 0), 3),
        ((2, 4), False, (2, 4), 3),
        ((1, 29), False, (1, 29), 29),
        ((0, 0), True, (0, 0), 5),
        ((2, 4), True, (2, 4), 5),
        ((1, 29), True, (1, 5), 5),
    ],
)
def test_joint_log_likelihood_is_softmax_over_no_answer_and_all_spans(label, has_span_scores, expected_label, width):
    start, end, lengths, spans = torch.randn(30), torch.randn(30), torch.randn(24), torch.randn(30, width)
    logits = {
        (i, j): start[i] + end[j] + lengths[min(j - i, 23)] + spans[i, j - i] * has_span_scores
        for i in range(1, 30)
        for j in range(i, min(i + width, 30))
    } | {(0, 0): start[0] + end[0]}
    scores = SpanScores(start[None], end[None], lengths, spans[None] if has_span_scores else None)
    actual = compute_joint_log_likelihoods(scores, torch.tensor([label]), 3)
    assert_close(actual[0, 0], logits[expected_label] - torch.stack(list(logits.values())).logsumexp(0))
