import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.match import MatchFeatures
from tests.plugin.modules.reference import DIM


def test_match_features_embed_each_level():
    layer, levels = MatchFeatures(DIM, DIM), torch.tensor([[[0, 0], [1, 3], [2, 0]]])
    match, (prefix, stem, word) = layer(levels, torch.float32), layer.similarity.tolist()
    assert_close(match.similarity[0], torch.tensor([[0, 0], [prefix, word], [stem, 0]]))
    assert_close(match.passage[0], torch.stack([torch.zeros(DIM), *layer.passage.weight.T[[2, 1]]]))
    assert_close(match.question[0], layer.question.weight.T[[1, 2]])
