import pytest
import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.attention import AdditiveAttention, TrilinearAttention
from tests.plugin.modules.reference import DIM, compute_additive_scores, compute_trilinear

with_leading_dims = pytest.mark.parametrize("leading_dims", [(), (2,), (2, 3)])


def test_trilinear_attention_matches_equation():
    layer, passage, question = TrilinearAttention(DIM), torch.randn(4, DIM), torch.randn(3, DIM)
    assert_close(layer(passage[None], question[None])[0], compute_trilinear(layer, passage, question))


@with_leading_dims
def test_matrix_attention_contract(leading_dims):
    layer = TrilinearAttention(DIM, dropout=0.5)
    assert layer(torch.randn(*leading_dims, 4, DIM), torch.randn(*leading_dims, 3, DIM)).shape == (*leading_dims, 4, 3)


@with_leading_dims
def test_attention_contract(leading_dims):
    normalized, unnormalized = AdditiveAttention(3, DIM, 5), AdditiveAttention(3, DIM, 5, normalize=False)
    unnormalized.load_state_dict(normalized.state_dict())
    vector, matrix = torch.randn(*leading_dims, 3), torch.randn(*leading_dims, 4, DIM)
    mask = torch.tensor([True, True, True, False]).expand(*leading_dims, 4)
    scores, first_index = unnormalized(vector, matrix), (0,) * len(leading_dims)
    assert scores.shape == (*leading_dims, 4)
    assert_close(scores[first_index], compute_additive_scores(normalized, vector[first_index], matrix[first_index]))
    assert_close(unnormalized(vector, matrix, mask), scores)
    assert_close(normalized(vector, matrix), scores.softmax(-1))
    assert_close(normalized(vector, matrix, mask), scores.masked_fill(~mask, -torch.inf).softmax(-1))
