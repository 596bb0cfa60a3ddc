import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.losses import FocalLoss, NegativeLogLikelihood, WeightedLoss


def test_losses_match_equations():
    p, is_answerable = torch.tensor([[0.5, 0.25], [0.1, 0.8]]), torch.tensor([True, False])
    nll = -p.log().sum(1)
    assert_close(NegativeLogLikelihood()(p.log(), is_answerable), nll.mean())
    assert_close(FocalLoss()(p.log(), is_answerable), (-((1 - p) ** 2) * p.log()).sum() / 2)
    assert_close(WeightedLoss()(p.log(), is_answerable), (nll[0] + nll[1] / 3) / (4 / 3))
