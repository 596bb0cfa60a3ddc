"""The base class of networks, which map window features to span scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from allennlp.common import Registrable
from torch import Tensor, nn

from squad2_plugins.core.features.collation import Arrays
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.paths import VECTORS_FILENAME
from squad2_plugins.core.text.vectors import VectorTable
from squad2_plugins.plugin.modules.span_scores import SpanScores, compute_boundary_log_likelihoods


class Network(nn.Module, Registrable):
    """Featurizes a batch of windows and scores its spans. The model's `network` key selects the implementation.

    A subclass implements `collate` and `forward`, or overrides `score_windows`. Its constructor may declare `vocab`
    and `serialization_dir`. Training, prediction and export all run this one definition.
    """

    default_implementation = "word_level"

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def vector_table(self) -> VectorTable | None:
        """The word vectors that `collate` reads. They are stored beside the weights, not in the state dict."""
        return None

    @property
    def supports_bfloat16(self) -> bool:
        """Whether training may call `score_windows` under CPU autocast to bfloat16."""
        return False

    def collate(self, features: Sequence[WindowFeatures]) -> Arrays:
        """Build the named inputs of `forward`, which are also the inputs of an exported graph."""
        raise NotImplementedError

    def forward(self, batch: Mapping[str, Tensor]) -> SpanScores:
        """Score a collated batch. Export traces this method."""
        raise NotImplementedError

    def to_tensors(self, arrays: Arrays) -> dict[str, Tensor]:
        device = self.device
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}

    def score_windows(self, features: Sequence[WindowFeatures]) -> SpanScores:
        """Return float32 scores with one row per window: position 0 is no answer, and position i + 1 is token i.

        Inference calls this method from several threads at once.
        """
        return self(self.to_tensors(self.collate(features)))

    def compute_log_likelihoods(self, scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
        """Return the log probability of each factor of the gold span, with shape (num_questions, num_factors).

        `labels` has shape (num_questions, 2). This default expects `scores.start` and `scores.end` to be log-softmaxes.
        """
        return compute_boundary_log_likelihoods(scores, labels)

    def save_files(self, directory: Path) -> None:
        """Write the files, other than weights, that the constructor reads from `serialization_dir`."""
        if (table := self.vector_table) is not None:
            table.save(directory / VECTORS_FILENAME)

    def get_unexportable_parts(self) -> list[str]:
        """Return one message, with the config key and the reason, for each part that ONNX export cannot represent."""
        return []
