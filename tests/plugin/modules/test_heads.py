import pytest
import torch
from allennlp.common import Lazy, Params
from allennlp.modules import Attention
from torch.testing import assert_close

from squad2_plugins.plugin.modules.heads import Head, PointerHead
from squad2_plugins.plugin.modules.pair import Fused
from tests.plugin.modules.reference import (
    ATTENTION_CONFIGS,
    BILSTM,
    DIM,
    ROWS,
    compute_additive_scores,
    encode_sequence,
    make_pair,
)

HEAD_CONFIGS = [{"type": "independent", "encoder": BILSTM}, {"type": "pointer", "hidden_dim": 5}, {"type": "joint"}]


def test_independent_head_matches_equation():
    head = Head.from_params(Params({"encoder": dict(BILSTM)}), fused_dim=5, modelled_dim=DIM)
    pair, fused, modelled = make_pair(), torch.randn(3, 7, 5), torch.randn(3, 7, DIM)
    actual = head(pair, Fused(fused, pair.question, None), modelled)
    w1, w2 = (torch.cat([head.from_fused.weight[k], layer.weight[0]]) for k, layer in enumerate((head.start, head.end)))
    for row, length, _ in ROWS:
        g, m = fused[row, :length], modelled[row, :length]
        assert_close(actual.start[row, :length], (torch.cat([g, m], 1) @ w1).log_softmax(0))
        assert_close(
            actual.end[row, :length], (torch.cat([g, encode_sequence(head.encoder, m)], 1) @ w2).log_softmax(0)
        )
        assert actual.start[row, length:].exp().sum() == 0


@pytest.mark.parametrize("shared", [False, True])
def test_pointer_head_matches_equation(shared):
    head, pair, modelled = PointerHead(DIM, 5, shared), make_pair(), torch.randn(3, 7, DIM)
    assert (head.steps[0] is head.steps[-1]) == shared
    actual = head(pair, None, modelled)
    for row, length, _ in ROWS:
        m, h0 = modelled[row, :length], head.initial_state[0]
        beta1 = compute_additive_scores(head.steps[0], h0, m).softmax(0)
        h1, _ = head.cell(m.T @ beta1, (h0, torch.zeros(5)))
        assert_close(actual.start[row, :length].exp(), beta1)
        assert_close(actual.end[row, :length].exp(), compute_additive_scores(head.steps[-1], h1, m).softmax(0))


@pytest.mark.parametrize("config", ATTENTION_CONFIGS, ids=lambda config: config["type"])
def test_pointer_head_uses_configured_attention(config):
    head, modelled = PointerHead(DIM, 5, attention=Lazy(Attention, Params(config))), torch.randn(3, 7, DIM)
    assert {type(step) for step in head.steps} == {Attention.by_name(config["type"])}
    actual, query = head(make_pair(), None, modelled), head.query_projection(head.initial_state)
    for row, length, _ in ROWS:
        assert_close(actual.start[row, :length], head.steps[0](query, modelled[row, None, :length])[0].log_softmax(0))
        assert_close(actual.end[row, :length].exp().sum(), torch.tensor(1.0))


@pytest.mark.parametrize("config", HEAD_CONFIGS, ids=lambda config: config["type"])
@pytest.mark.parametrize(
    "extractor", ["boundary_scores", "endpoint", "self_attentive", "bidirectional_endpoint", "max_pooling"]
)
def test_span_probabilities_sum_to_one_with_any_extractor(config, extractor):
    params = Params(config | {"span_extractor": {"type": extractor}, "max_span_width": 3}).duplicate()
    head = Head.from_params(params, encoding_dim=DIM, fused_dim=5, modelled_dim=DIM)
    fused = Fused(torch.randn(3, 7, 5), torch.randn(3, 5, DIM), torch.randn(3, 7, 5))
    scores = head(make_pair(with_match=True), fused, torch.randn(3, 7, DIM))
    if extractor == "boundary_scores":
        assert scores.spans is None
        return
    assert scores.spans.shape == (3, 7, 3) and not scores.spans[:, 0].any()
    labels = [(0, 0), *((start, end) for start in range(1, 7) for end in range(start, min(start + 3, 7)))]
    total = sum(head.log_likelihoods(scores, torch.tensor([label] * 3), 15).exp() for label in labels)
    assert_close(total, torch.ones(3, 1))
