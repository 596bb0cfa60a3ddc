"""`compact`'s head."""

import torch
from allennlp.common import Lazy
from allennlp.modules import Attention
from allennlp.modules.span_extractors import SpanExtractor
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.bilstm import PaddedBiLstm
from squad2_plugins.plugin.modules.heads import DEFAULT_MAX_SPAN_WIDTH, Head
from squad2_plugins.plugin.modules.match import compute_stem_presence
from squad2_plugins.plugin.modules.pair import Fused, Pair
from squad2_plugins.plugin.modules.pooling import QuestionPooling
from squad2_plugins.plugin.modules.span_scores import SpanScores, compute_joint_log_likelihoods

NUM_LENGTHS = 24


class AnswerabilityEncoder(nn.Module):
    """Re-encodes the question against the sentences that most probably contain the answer.

    With r_s the start probability of sentence s, each question word attends with logits S_ij + log r_s(i). It also
    receives the probabilities that the answer's sentence and the previous sentence contain its stem.
    """

    def __init__(self, encoding_dim: int, modelled_dim: int, dropout: float) -> None:
        super().__init__()
        self.compare = nn.Linear(4 * encoding_dim + modelled_dim, encoding_dim)
        self.presence = nn.Linear(2, encoding_dim, bias=False)
        self.encoder = PaddedBiLstm(encoding_dim, encoding_dim // 2, dropout=dropout)

    def forward(self, pair: Pair, fused: Fused, modelled: Tensor, start_probabilities: Tensor) -> Tensor:
        # Shape: (num_questions, 1, num_sentences)
        answer_sentence = start_probabilities.unsqueeze(1) @ pair.sentences.transpose(1, 2)
        previous_sentence = nn.functional.pad(answer_sentence[..., 1:], (0, 1))
        log_prior = ((answer_sentence + 0.1 * previous_sentence) @ pair.sentences + 0.003).log()
        # Shape: (num_questions, question_length, passage_length)
        weights = masking.softmax(fused.similarity.transpose(1, 2) + log_prior, pair.passage_mask.unsqueeze(1))
        attended = weights @ pair.passage
        features = [fused.question, pair.question * attended, pair.question - attended, attended, weights @ modelled]
        # Shape: (num_questions, question_length, 2)
        presence = (torch.cat([answer_sentence, previous_sentence], dim=1) @ compute_stem_presence(pair)).transpose(
            1, 2
        )
        comparison = self.compare(torch.cat(features, dim=-1)).relu() + self.presence(presence)
        return masking.max_pool(self.encoder(comparison, pair.question_mask), pair.question_mask)


@Head.register("joint")
class JointHead(Head):
    """One softmax over no answer and every span.

        span (i, j) = M_i . (W1 q) + M_j . (W2 q) + a bias for its length
        no answer   = MLP([q; M pooled by the start scores; by the end scores; max M; verifier])

    Registered as `joint`. `q` is the question pooled by `attention`.
    """

    def __init__(
        self,
        encoding_dim: int,
        modelled_dim: int,
        dropout: float = 0.0,
        verify: bool = True,
        attention: Lazy[Attention] | None = None,
        span_extractor: Lazy[SpanExtractor] | None = None,
        max_span_width: int = DEFAULT_MAX_SPAN_WIDTH,
    ) -> None:
        super().__init__(modelled_dim, span_extractor, max_span_width)
        self.pooling = QuestionPooling(encoding_dim, attention)
        self.probes = nn.Linear(encoding_dim, 2 * modelled_dim)
        self.lengths = nn.Parameter(-0.1 * torch.arange(NUM_LENGTHS))
        self.verifier = AnswerabilityEncoder(encoding_dim, modelled_dim, dropout) if verify else None
        self.null = nn.Sequential(
            nn.Linear((1 + verify) * encoding_dim + 3 * modelled_dim, modelled_dim),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(modelled_dim, 1),
        )

    def forward(self, pair: Pair, fused: Fused, modelled: Tensor) -> SpanScores:
        mask = pair.passage_mask
        question = self.pooling(fused.question, pair.question_mask)
        boundary_queries = self.probes(question).view(-1, 2, modelled.size(2))
        mask_without_null = nn.functional.pad(mask[:, 1:], (1, 0))
        # Shape: (num_questions, 2, passage_length)
        logits = masking.masked((boundary_queries @ modelled.transpose(1, 2)).float(), mask_without_null.unsqueeze(1))
        probabilities = logits.softmax(dim=-1).to(modelled.dtype)
        null_features = [question, (probabilities @ modelled).flatten(1), masking.max_pool(modelled, mask)]
        if self.verifier is not None:
            null_features.append(self.verifier(pair, fused, modelled, probabilities[:, 0]))
        # Boundary scores are normalized, so this is the log-odds against all spans, independent of passage length.
        null_score = self.null(torch.cat(null_features, dim=-1)).float()
        log_probabilities = logits.log_softmax(dim=-1)
        start = torch.cat([null_score, log_probabilities[:, 0, 1:]], dim=1)
        end = nn.functional.pad(log_probabilities[:, 1, 1:], (1, 0))
        return SpanScores(start, end, self.lengths, self.score_candidate_spans(modelled, mask))

    def log_likelihoods(self, scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
        return compute_joint_log_likelihoods(scores, labels, max_answer_length)
