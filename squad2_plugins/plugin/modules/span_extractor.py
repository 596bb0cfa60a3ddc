"""Span extraction, and scoring of candidate spans."""

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.modules.span_extractors import SpanExtractor
from torch import Tensor, nn

SPAN_FEATURE_DIM = 32
"""The dimension of a `SpanScorer`'s extractor input. Memory grows with this times the number of candidate spans."""


@SpanExtractor.register("boundary_scores")
class BoundaryScores(SpanExtractor):
    """For span (i, j), the first half of the features at i and the second half at j. Registered as `boundary_scores`.

    With the default `input_dim` of 2, these are the start score at i and the end score at j.
    """

    def __init__(self, input_dim: int = 2) -> None:
        super().__init__()
        if input_dim % 2:
            raise ConfigurationError(f"input_dim of boundary_scores must be even, got {input_dim}")
        self._input_dim = input_dim

    def get_input_dim(self) -> int:
        return self._input_dim

    def get_output_dim(self) -> int:
        return self._input_dim

    def forward(
        self,
        sequence_tensor: Tensor,
        span_indices: Tensor,
        sequence_mask: Tensor | None = None,
        span_indices_mask: Tensor | None = None,
    ) -> Tensor:
        """Map (..., sequence_length, input_dim) and (..., num_spans, 2) to (..., num_spans, input_dim)."""
        if span_indices_mask is not None:
            # A padding span has the indices -1.
            span_indices = span_indices * span_indices_mask.unsqueeze(-1)
        features = sequence_tensor.gather(-2, span_indices.repeat_interleave(self._input_dim // 2, dim=-1))
        return features if span_indices_mask is None else features * span_indices_mask.unsqueeze(-1)


class SpanScorer(nn.Module):
    """MLP(extractor(W M, i, i + k)) for every position i and every k below `max_span_width`."""

    def __init__(self, input_dim: int, extractor: SpanExtractor, max_span_width: int) -> None:
        super().__init__()
        if max_span_width < 1:
            raise ConfigurationError(f"max_span_width must be a positive integer, got {max_span_width}")
        self._max_span_width = max_span_width
        self.projection = nn.Linear(input_dim, extractor.get_input_dim())
        self.extractor = extractor
        self.feedforward = nn.Sequential(
            nn.Linear(extractor.get_output_dim(), SPAN_FEATURE_DIM), nn.ReLU(), nn.Linear(SPAN_FEATURE_DIM, 1)
        )

    def forward(self, passage: Tensor, mask: Tensor) -> Tensor:
        """Return scores of shape (num_questions, passage_length, max_span_width), which are 0 for the null position."""
        num_questions, width = passage.size(0), self._max_span_width
        starts = torch.arange(passage.size(1), device=passage.device).unsqueeze(1)
        ends = starts + torch.arange(width, device=passage.device)
        # Shape: (num_questions, passage_length * width, 2)
        span_indices = torch.stack([starts.expand_as(ends), ends], dim=-1).view(1, -1, 2).expand(num_questions, -1, -1)
        # Padding, unlike clamping the indices, keeps the widest span constant, which a traced graph requires.
        sequence = nn.functional.pad(self.projection(passage) * mask.unsqueeze(-1), (0, 0, 0, width))
        # Some extractors raise on a span that starts in masked padding, so the padding is zeroed and unmasked.
        features = self.extractor(sequence, span_indices)
        return self.feedforward(features).view(num_questions, -1, width).float() * (starts > 0)
