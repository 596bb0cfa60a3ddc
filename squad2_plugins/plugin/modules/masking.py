"""Softmax and pooling that give padding a weight of exactly zero, in any precision."""

import torch
from torch import Tensor

MASK_VALUE = -1e4
"""A score whose exponential is zero, and which half precision can represent."""


def resolve_mask(sequence: Tensor, mask: Tensor | None) -> Tensor:
    """Return `mask`, or if it is `None` a mask that marks every position of `sequence` as a token."""
    return sequence.new_ones(sequence.shape[:-1], dtype=torch.bool) if mask is None else mask


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    """Add `MASK_VALUE` at padding. Addition is faster than `masked_fill`, and has no cost in the backward pass."""
    return scores + (~mask).to(scores.dtype) * MASK_VALUE


def softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    return masked(scores, mask).softmax(dim)


def log_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return masked(scores.float(), mask).log_softmax(-1)


def max_pool(sequence: Tensor, mask: Tensor) -> Tensor:
    return masked(sequence, mask.unsqueeze(-1)).max(dim=1).values


def weighted_sum(sequence: Tensor, weights: Tensor) -> Tensor:
    return torch.bmm(weights.unsqueeze(1), sequence).squeeze(1)
