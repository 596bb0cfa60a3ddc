"""Dropout."""

import torch
from torch import Tensor, nn


class SequenceDropout(nn.Module):
    """Dropout with one mask per sequence. Sampling a mask per position costs more than the preceding layer."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, sequence: Tensor) -> Tensor:
        if not self.training or not self.probability:
            return sequence
        mask_shape = (*sequence.shape[:-2], 1, sequence.size(-1))
        keep_mask = torch.rand(mask_shape, device=sequence.device) >= self.probability
        return sequence * (keep_mask / (1 - self.probability)).to(sequence.dtype)
