"""Heads, which map the modelled passage to span scores and a no-answer score."""

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules import Attention, Seq2SeqEncoder
from allennlp.modules.span_extractors import SpanExtractor
from torch import Tensor, nn

from squad2_plugins.plugin.modules import masking
from squad2_plugins.plugin.modules.attention import AdditiveAttention
from squad2_plugins.plugin.modules.construction import build_attention, build_encoder
from squad2_plugins.plugin.modules.pair import Fused, Pair
from squad2_plugins.plugin.modules.span_extractor import SPAN_FEATURE_DIM, BoundaryScores, SpanScorer
from squad2_plugins.plugin.modules.span_scores import (
    SpanScores,
    compute_boundary_log_likelihoods,
    compute_joint_log_likelihoods,
)

DEFAULT_MAX_SPAN_WIDTH = 15


class Head(nn.Module, Registrable):
    """`forward(pair, fused, modelled)` returns `SpanScores`.

    A constructor may declare `embedding_dim`, `encoding_dim`, `fused_dim` and `modelled_dim`. With the default
    `span_extractor`, `boundary_scores`, a span's score is the sum of its start and end scores. Any other extractor
    adds a score for each span of up to `max_span_width` tokens, and the loss is then one softmax over all of them.
    """

    default_implementation = "independent"

    def __init__(
        self,
        modelled_dim: int = 0,
        span_extractor: Lazy[SpanExtractor] | None = None,
        max_span_width: int = DEFAULT_MAX_SPAN_WIDTH,
    ) -> None:
        super().__init__()
        extractor = BoundaryScores() if span_extractor is None else span_extractor.construct(input_dim=SPAN_FEATURE_DIM)
        is_factorized = isinstance(extractor, BoundaryScores)
        self.span_scorer = None if is_factorized else SpanScorer(modelled_dim, extractor, max_span_width)

    def score_candidate_spans(self, modelled: Tensor, mask: Tensor) -> Tensor | None:
        """Return the `spans` field of `SpanScores`."""
        return None if self.span_scorer is None else self.span_scorer(modelled, mask)

    def log_likelihoods(self, scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
        """Return the log probability of each factor of the gold span: by default its start and its end.

        `labels` has shape (num_questions, 2), and the result (num_questions, num_factors).
        """
        if scores.spans is None:
            return compute_boundary_log_likelihoods(scores, labels)
        return compute_joint_log_likelihoods(scores, labels, max_answer_length)


@Head.register("independent")
class IndependentHead(Head):
    """log p_start = logsoftmax(w1 . [G; M]) and log p_end = logsoftmax(w2 . [G; encoder(M)]).

    Registered as `independent`.
    """

    def __init__(
        self,
        fused_dim: int,
        modelled_dim: int,
        encoder: Lazy[Seq2SeqEncoder],
        span_extractor: Lazy[SpanExtractor] | None = None,
        max_span_width: int = DEFAULT_MAX_SPAN_WIDTH,
    ) -> None:
        super().__init__(modelled_dim, span_extractor, max_span_width)
        self.encoder = build_encoder(encoder, modelled_dim)
        self.from_fused = nn.Linear(fused_dim, 2, bias=False)
        self.start = nn.Linear(modelled_dim, 1, bias=False)
        self.end = nn.Linear(self.encoder.get_output_dim(), 1, bias=False)

    def forward(self, pair: Pair, fused: Fused, modelled: Tensor) -> SpanScores:
        mask = pair.passage_mask
        # G's memory layout is time-major, and the transposes avoid a copy of it.
        fused_logits = self.from_fused(fused.passage.transpose(0, 1)).transpose(0, 1)
        start_logits = fused_logits[..., 0] + self.start(modelled).squeeze(-1)
        end_logits = fused_logits[..., 1] + self.end(self.encoder(modelled, mask)).squeeze(-1)
        return SpanScores(
            masking.log_softmax(start_logits, mask),
            masking.log_softmax(end_logits, mask),
            start_logits.new_zeros(1),
            self.score_candidate_spans(modelled, mask),
        )


@Head.register("pointer")
class PointerHead(Head):
    """beta_k = softmax(attention(h_(k-1), M)) and h_1 = LSTMCell(M^T beta_1, h_0), for the start and then the end.

    Registered as `pointer`. The two steps use the same weights if `shared`. The default `attention` is
    W3 tanh(W1 M + W2 h). A configured one receives h projected to M's dimension, which a dot product requires.
    """

    def __init__(
        self,
        modelled_dim: int,
        hidden_dim: int,
        shared: bool = False,
        attention: Lazy[Attention] | None = None,
        span_extractor: Lazy[SpanExtractor] | None = None,
        max_span_width: int = DEFAULT_MAX_SPAN_WIDTH,
    ) -> None:
        super().__init__(modelled_dim, span_extractor, max_span_width)
        self.initial_state = nn.Parameter(torch.empty(1, hidden_dim).uniform_(-0.1, 0.1))
        self.cell = nn.LSTMCell(modelled_dim, hidden_dim)
        self.query_projection = nn.Identity() if attention is None else nn.Linear(hidden_dim, modelled_dim)
        self.steps = nn.ModuleList(
            AdditiveAttention(hidden_dim, modelled_dim, hidden_dim, normalize=False)
            if attention is None
            else build_attention(attention, modelled_dim, hidden_dim)
            for _ in range(1 if shared else 2)
        )

    def forward(self, pair: Pair, fused: Fused, modelled: Tensor) -> SpanScores:
        mask = pair.passage_mask
        state = self.initial_state.expand(modelled.size(0), -1)
        start = masking.log_softmax(self.steps[0](self.query_projection(state), modelled, mask), mask)
        state, _ = self.cell(masking.weighted_sum(modelled, start.exp()).float(), (state, torch.zeros_like(state)))
        end = masking.log_softmax(self.steps[-1](self.query_projection(state), modelled, mask), mask)
        return SpanScores(start, end, start.new_zeros(1), self.score_candidate_spans(modelled, mask))
