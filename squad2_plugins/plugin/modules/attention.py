"""Similarity functions."""

import torch
from allennlp.modules import Attention, MatrixAttention
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.dropout import SequenceDropout


@MatrixAttention.register("trilinear")
class TrilinearAttention(MatrixAttention):
    """S_ij = w_c . c_i + w_q . q_j + w_cq . (c_i * q_j), after dropout on both inputs. Registered as `trilinear`."""

    def __init__(self, input_dim: int, dropout: float = 0.0) -> None:
        super().__init__()
        bound = (6 / (input_dim + 1)) ** 0.5
        self.first_weight, self.second_weight, self.product_weight = (
            nn.Parameter(torch.empty(input_dim).uniform_(-bound, bound)) for _ in range(3)
        )
        self.dropout = SequenceDropout(dropout)

    def forward(self, matrix_1: Tensor, matrix_2: Tensor) -> Tensor:
        matrix_1, matrix_2 = self.dropout(matrix_1), self.dropout(matrix_2)
        # c_i . (w_cq * q_j + w_c) computes two of the terms in one product.
        products = matrix_1 @ (matrix_2 * self.product_weight + self.first_weight).transpose(-2, -1)
        return products + (matrix_2 @ self.second_weight.unsqueeze(1)).transpose(-2, -1)


@Attention.register("tanh_scorer")
class AdditiveAttention(Attention):
    """W3 tanh(W1 M + W2 h), followed by a masked softmax if `normalize`. Registered as `tanh_scorer`."""

    def __init__(self, vector_dim: int, matrix_dim: int, hidden_dim: int, normalize: bool = True) -> None:
        super().__init__(normalize)
        self.matrix_projection = nn.Linear(matrix_dim, hidden_dim, bias=False)
        self.vector_projection = nn.Linear(vector_dim, hidden_dim)
        self.score = nn.Linear(hidden_dim, 1, bias=False)

    def _forward_internal(self, vector: Tensor, matrix: Tensor) -> Tensor:
        hidden = torch.tanh(self.matrix_projection(matrix) + self.vector_projection(vector).unsqueeze(-2))
        return self.score(hidden).squeeze(-1)

    def forward(self, vector: Tensor, matrix: Tensor, matrix_mask: Tensor | None = None) -> Tensor:
        scores = self._forward_internal(vector, matrix)
        if not self._normalize:
            return scores
        # The base class's masked softmax does not support bfloat16.
        return scores.softmax(-1) if matrix_mask is None else masking.softmax(scores, matrix_mask)
