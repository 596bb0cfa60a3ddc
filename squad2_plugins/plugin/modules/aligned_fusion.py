"""`compact`'s fusion layer."""

import torch
from allennlp.common import Lazy
from allennlp.modules import Attention
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.bilstm import PaddedBiLstm
from squad2_plugins.plugin.modules.dropout import SequenceDropout
from squad2_plugins.plugin.modules.fusion import Fusion, compute_coattention
from squad2_plugins.plugin.modules.match import compute_stem_presence, require_match
from squad2_plugins.plugin.modules.pair import Fused, Pair
from squad2_plugins.plugin.modules.pooling import QuestionPooling


class SentenceCoverage(nn.Module):
    """Gives each token the fraction of the question that its sentence contains, and a sum of the missing words.

    With g_j = sigmoid(w . q_j) and p_sj from `compute_stem_presence`, the coverage is c_s = sum_j g_j p_sj / sum_j g_j,
    and the sentence's vector is W [c_s; c_s - max c] + sum_j g_j (1 - p_sj) V q_j / sum_j g_j.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.importance = nn.Linear(dim, 1)
        self.share = nn.Linear(2, dim, bias=False)
        self.missing = nn.Linear(dim, dim, bias=False)

    def forward(self, pair: Pair, question: Tensor) -> Tensor:
        weights = self.importance(question).sigmoid().transpose(1, 2) * pair.question_mask.unsqueeze(1)
        weights = weights / (weights.sum(dim=-1, keepdim=True) + 1e-3)
        # Shape: (num_questions, num_sentences, question_length)
        matched_weights = compute_stem_presence(pair) * weights
        coverage = matched_weights.sum(dim=-1, keepdim=True)
        coverage_features = torch.cat([coverage, coverage - coverage.amax(dim=1, keepdim=True)], dim=-1)
        sentence_vectors = self.share(2 * coverage_features) + (weights - matched_weights) @ self.missing(2 * question)
        return pair.sentences.transpose(1, 2) @ sentence_vectors


@Fusion.register("aligned")
class AlignedFusion(Fusion):
    """Aligns words by embedding and by lexical match, and re-encodes the question with its summary of the passage.

        Sw = relu(U w_i) . relu(U w_j) / sqrt(d) + b m_ij        S = C (K Q)^T / sqrt(d) + Sw + a m_(i-1)(j-1)
        Q' = BiLSTM(relu(W [Q; Qc; Q*Qc]) + match)               Qc = S2^T C
        G  = LayerNorm(relu(W [C; C*A; C*q] + S1 (W Q') + softmax_j(Sw) (W [w_q; Q]) + coverage))

    Registered as `aligned`. `q` is Q' pooled by `attention`, `m` the match similarity and `coverage` a
    `SentenceCoverage`. The output dimension is `encoding_dim`.
    """

    def __init__(
        self, encoding_dim: int, embedding_dim: int, dropout: float = 0.0, attention: Lazy[Attention] | None = None
    ) -> None:
        super().__init__()
        self._dim = dim = encoding_dim
        self.word_key = nn.Linear(embedding_dim, dim)
        self.key = nn.Linear(dim, dim, bias=False)
        self.bigram = nn.Parameter(torch.tensor([0.5]))
        self.compare = nn.Linear(3 * dim, embedding_dim)
        self.reread = PaddedBiLstm(embedding_dim, dim // 2, dropout=dropout)
        self.pooling = QuestionPooling(dim, attention)
        self.from_passage = nn.Linear(3 * dim, dim)
        self.from_question = nn.Linear(dim, dim, bias=False)
        self.from_words = nn.Linear(embedding_dim + dim, dim, bias=False)
        self.coverage = SentenceCoverage(dim)
        self.norm = nn.LayerNorm(dim)
        self.dropout = SequenceDropout(dropout)

    def get_output_dim(self) -> int:
        return self._dim

    def forward(self, pair: Pair) -> Fused:
        match, passage, question = require_match(pair), pair.passage, pair.question
        scale = self._dim**-0.5
        passage_keys = pair.per_question(self.word_key(pair.shared_words).relu())
        question_keys = self.word_key(pair.question_words).relu() * scale
        # Shape: (num_questions, passage_length, question_length)
        word_similarity = passage_keys @ question_keys.transpose(1, 2) + match.similarity
        previous_match = nn.functional.pad(match.similarity[:, :-1, :-1], (1, 0, 1, 0))
        bigram_similarity = previous_match * self.bigram.to(word_similarity.dtype)
        similarity = passage @ (self.key(question) * scale).transpose(1, 2) + word_similarity + bigram_similarity
        aligned = compute_coattention(similarity, passage, question, pair.passage_mask, pair.question_mask)

        comparison = self.compare(torch.cat([question, aligned.summaries, question * aligned.summaries], dim=-1))
        reencoded_question = self.reread(comparison.relu() + match.question, pair.question_mask)
        pooled_question = self.pooling(reencoded_question, pair.question_mask).unsqueeze(1)

        word_weights = masking.softmax(word_similarity, pair.question_mask.unsqueeze(1))
        weights = torch.cat([aligned.over_question, word_weights], dim=2)
        question_values = self.from_question(reencoded_question)
        word_values = self.from_words(torch.cat([pair.question_words, question], dim=-1))
        values = torch.cat([question_values, word_values], dim=1)
        fused = self.from_passage(torch.cat([passage, passage * aligned.attended, passage * pooled_question], dim=-1))
        fused = fused + weights @ values + self.coverage(pair, reencoded_question)
        return Fused(self.dropout(self.norm(fused.relu())), reencoded_question, similarity)
