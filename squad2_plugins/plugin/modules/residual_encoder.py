"""`compact`'s modelling encoder."""

from allennlp.modules import Seq2SeqEncoder
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.bilstm import PaddedBiLstm


@Seq2SeqEncoder.register("residual_bilstm")
class ResidualBiLstm(Seq2SeqEncoder):
    """Two BiLSTMs with one low-dimensional self-attention head between them.

        M1 = BiLSTM(G)     X = M1 + 0.3 G + W softmax(M1 Wq (M1 Wk)^T / sqrt(a)) M1 Wv     M = BiLSTM(LayerNorm(X)) + M1

    Registered as `residual_bilstm`. The output dimension is `input_dim`, which must be even.
    """

    def __init__(self, input_dim: int, attention_dim: int = 32, dropout: float = 0.0) -> None:
        super().__init__()
        self._dim, self._attention_dim = input_dim, attention_dim
        self.first = PaddedBiLstm(input_dim, input_dim // 2, dropout=dropout)
        self.query_key_value = nn.Linear(input_dim, 3 * attention_dim, bias=False)
        self.output = nn.Linear(attention_dim, input_dim, bias=False)
        self.norm = nn.LayerNorm(input_dim)
        self.second = PaddedBiLstm(input_dim, input_dim // 2, dropout=dropout)

    def get_input_dim(self) -> int:
        return self._dim

    def get_output_dim(self) -> int:
        return self._dim

    def is_bidirectional(self) -> bool:
        return True

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = masking.resolve_mask(inputs, mask)
        first_states = self.first(inputs, mask)
        query, key, value = self.query_key_value(first_states).split(self._attention_dim, dim=-1)
        # Shape: (num_questions, passage_length, passage_length)
        weights = masking.softmax((query * self._attention_dim**-0.5) @ key.transpose(1, 2), mask.unsqueeze(1))
        residual = first_states.add(inputs, alpha=0.3) + self.output(weights @ value)
        return self.second(self.norm(residual), mask) + first_states
