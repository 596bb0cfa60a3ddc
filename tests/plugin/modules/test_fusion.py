import pytest
import torch
from allennlp.common import Params
from torch.testing import assert_close

from squad2_plugins.plugin.modules.fusion import Fusion
from tests.plugin.modules.reference import BILSTM, DIM, ROWS, compute_trilinear, encode_sequence, make_pair


def compute_expected_coattention(layer, c, q):
    s = compute_trilinear(layer, c, q)
    s1, s2 = s.softmax(1), s.softmax(0)
    return s, s1 @ q, (s1 @ s2.T) @ c, s2.T @ c


def compute_expected_fusion(name, layer, c, q):
    s, a, b, summaries = compute_expected_coattention(layer.similarity, c, q)
    blocks = [c, a, c * a, c * b]
    if name == "max_pooled":
        blocks[3] = c * (s.amax(1).softmax(0) @ c)
    elif name in ("deep_residual", "dcn_plus"):
        c2, q2 = encode_sequence(layer.encoder, a), encode_sequence(layer.encoder, summaries)
        _, a2, b2, _ = compute_expected_coattention(layer.second_similarity, c2, q2)
        blocks = [c, a, b, c2, a2, b2] if name == "dcn_plus" else [*blocks, c * a2, c * b2]
    elif name == "integrated_self_attention":
        k = compute_trilinear(layer.similarity, c, c).softmax(1) @ c
        blocks += [k, c * k]
    elif name == "subsequent_self_attention":
        _, j, b2, _ = compute_expected_coattention(layer.self_similarity, a, a)
        blocks += [j, a * j, a * b2]
    return torch.cat(blocks, dim=1)


@pytest.mark.parametrize(
    "name, options, num_blocks",
    [
        ("coattention", {}, 4),
        ("max_pooled", {}, 4),
        ("deep_residual", {"encoder": BILSTM}, 6),
        ("dcn_plus", {"encoder": BILSTM}, 6),
        ("integrated_self_attention", {}, 6),
        ("subsequent_self_attention", {}, 7),
        ("subsequent_self_attention", {"last_block": False}, 6),
    ],
)
def test_fusion_matches_equation(name, options, num_blocks):
    params = Params({"type": name, "similarity": {"type": "trilinear"}, **options}).duplicate()
    layer, pair = Fusion.from_params(params, encoding_dim=DIM), make_pair()
    actual = layer(pair).passage
    assert actual.size(2) == layer.get_output_dim() == num_blocks * DIM
    for row, passage_length, question_length in ROWS:
        passage, question = pair.passage[row, :passage_length], pair.question[row, :question_length]
        expected = compute_expected_fusion(name, layer, passage, question)
        assert_close(actual[row, :passage_length], expected[:, : num_blocks * DIM])


@pytest.mark.parametrize("name", ["bilinear", "cosine", "dot_product", "linear"])
def test_stock_matrix_attention_receives_its_dimensions(name):
    layer, pair = Fusion.from_params(Params({"similarity": {"type": name}}), encoding_dim=DIM), make_pair()
    assert layer(pair).similarity.shape == (3, 7, 5)
