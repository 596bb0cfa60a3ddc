"""Attention pooling of the question."""

import torch
from allennlp.common import Lazy
from allennlp.modules import Attention
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.attention import AdditiveAttention
from squad2_plugins.plugin.modules.construction import build_attention


class QuestionPooling(nn.Module):
    """sum_j softmax(attention(u, Q))_j q_j, for a learned query u."""

    def __init__(self, dim: int, attention: Lazy[Attention] | None = None) -> None:
        super().__init__()
        if attention is None:
            # A constant query only adds a bias to an additive attention, so one dimension is enough.
            self.query = nn.Parameter(torch.full((1, 1), 0.1))
            self.attention = AdditiveAttention(1, dim, dim // 4, normalize=False)
        else:
            self.query = nn.Parameter(torch.empty(1, dim).uniform_(-0.1, 0.1))
            self.attention = build_attention(attention, dim, dim // 4)

    def forward(self, question: Tensor, mask: Tensor) -> Tensor:
        scores = self.attention(self.query.expand(question.size(0), -1), question, mask)
        return masking.weighted_sum(question, masking.softmax(scores, mask))
