"""The fusion layers of the BiDAF family: they map an encoded pair to G, the question-aware passage."""

from typing import NamedTuple

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules import MatrixAttention, Seq2SeqEncoder
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.construction import build_encoder, build_matrix_attention
from squad2_plugins.plugin.modules.pair import FactoredPassage, Fused, Pair


class Coattended(NamedTuple):
    """S1 is the softmax of S over the question, and S2 over the passage."""

    similarity: Tensor
    """S"""
    over_question: Tensor
    """S1"""
    attended: Tensor
    """A = S1 Q"""
    summaries: Tensor
    """S2^T C, a summary of the passage for each word of the question."""

    @property
    def coattended(self) -> Tensor:
        """B = S1 (S2^T C). This order avoids a (passage_length, passage_length) product."""
        return self.over_question @ self.summaries


def compute_coattention(
    similarity: Tensor, passage: Tensor, question: Tensor, passage_mask: Tensor, question_mask: Tensor
) -> Coattended:
    over_question = masking.softmax(similarity, question_mask.unsqueeze(1))
    over_passage = masking.softmax(similarity.transpose(1, 2), passage_mask.unsqueeze(1))
    return Coattended(similarity, over_question, over_question @ question, over_passage @ passage)


class Fusion(nn.Module, Registrable):
    """`forward` takes a `Pair` and returns a `Fused`. A constructor may declare `encoding_dim` and `embedding_dim`."""

    default_implementation = "coattention"

    def get_output_dim(self) -> int:
        raise NotImplementedError


@Fusion.register("coattention")
class Coattention(Fusion):
    """G = [C; A; C*A; C*B]. Registered as `coattention`. A variant overrides `blocks` and sets `num_blocks`."""

    num_blocks = 4

    def __init__(self, encoding_dim: int, similarity: Lazy[MatrixAttention]) -> None:
        super().__init__()
        self._encoding_dim = encoding_dim
        self.similarity = build_matrix_attention(similarity, encoding_dim)

    def get_output_dim(self) -> int:
        return self.num_blocks * self._encoding_dim

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        return [pair.passage, first.attended, pair.passage * first.attended, pair.passage * first.coattended]

    def forward(self, pair: Pair) -> Fused:
        similarity = self.similarity(pair.passage, pair.question)
        if pair.match is not None:
            similarity = similarity + pair.match.similarity
        first = compute_coattention(similarity, pair.passage, pair.question, pair.passage_mask, pair.question_mask)
        blocks = self.blocks(pair, first)
        # Concatenating time-major, the layout that the LSTM reads, avoids a copy of the largest tensor.
        passage = torch.cat([block.transpose(0, 1) for block in blocks], dim=-1).transpose(0, 1)
        is_factorable = (
            pair.match is None and len(blocks) > 2 and blocks[0] is pair.passage and blocks[1] is first.attended
        )
        factors = FactoredPassage(passage, pair, first.over_question) if is_factorable else None
        return Fused(passage, pair.question, similarity, factors)


@Fusion.register("max_pooled")
class MaxPooled(Coattention):
    """The BiDAF paper's form, with B = softmax_i(max_j S_ij)^T C at every position. Registered as `max_pooled`."""

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        max_similarity = masking.masked(first.similarity, pair.question_mask.unsqueeze(1)).max(dim=-1).values
        pooled = masking.weighted_sum(pair.passage, masking.softmax(max_similarity, pair.passage_mask)).unsqueeze(1)
        return [pair.passage, first.attended, pair.passage * first.attended, pair.passage * pooled]


@Fusion.register("deep_residual")
class DeepResidual(Coattention):
    """A second coattention, between C2 = encoder(A) and Q2 = encoder(S2^T C). Registered as `deep_residual`.

    G = [C; A; C*A; C*B; C*A2; C*B2]
    """

    num_blocks = 6

    def __init__(self, encoding_dim: int, similarity: Lazy[MatrixAttention], encoder: Lazy[Seq2SeqEncoder]) -> None:
        super().__init__(encoding_dim, similarity)
        self.encoder = build_encoder(encoder, encoding_dim)
        self.second_similarity = build_matrix_attention(similarity, encoding_dim)

    def compute_second_coattention(self, pair: Pair, first: Coattended) -> tuple[Tensor, Coattended]:
        passage = self.encoder(first.attended, pair.passage_mask)
        question = self.encoder(first.summaries, pair.question_mask)
        similarity = self.second_similarity(passage, question)
        return passage, compute_coattention(similarity, passage, question, pair.passage_mask, pair.question_mask)

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        _, second = self.compute_second_coattention(pair, first)
        return [*super().blocks(pair, first), pair.passage * second.attended, pair.passage * second.coattended]


@Fusion.register("dcn_plus")
class DcnPlus(DeepResidual):
    """The DCN+ paper's form, G = [C; A; B; C2; A2; B2]. Registered as `dcn_plus`."""

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        passage, second = self.compute_second_coattention(pair, first)
        return [pair.passage, first.attended, first.coattended, passage, second.attended, second.coattended]


@Fusion.register("integrated_self_attention")
class IntegratedSelfAttention(Coattention):
    """K = softmax_j(sim(C, C)) C with the passage-question weights. Registered as `integrated_self_attention`.

    G = [C; A; C*A; C*B; K; C*K]. K does not depend on the question, so it is computed once per passage.
    """

    num_blocks = 6

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        shared = pair.shared_passage
        weights = masking.softmax(self.similarity(shared, shared), pair.shared_mask.unsqueeze(1))
        attended = pair.per_question(weights @ shared)
        return [*super().blocks(pair, first), attended, pair.passage * attended]


@Fusion.register("subsequent_self_attention")
class SubsequentSelfAttention(Coattention):
    """J, B' = coattention(A, A) with separate weights. Registered as `subsequent_self_attention`.

    G = [C; A; C*A; C*B; J; A*J; A*B'], or without the last block if `last_block` is false.
    """

    def __init__(self, encoding_dim: int, similarity: Lazy[MatrixAttention], last_block: bool = True) -> None:
        super().__init__(encoding_dim, similarity)
        self.num_blocks = 7 if last_block else 6
        self.self_similarity = build_matrix_attention(similarity, encoding_dim)

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        attended, mask = first.attended, pair.passage_mask
        second = compute_coattention(self.self_similarity(attended, attended), attended, attended, mask, mask)
        blocks = [*super().blocks(pair, first), second.attended, attended * second.attended]
        return [*blocks, attended * second.coattended] if self.num_blocks == 7 else blocks
