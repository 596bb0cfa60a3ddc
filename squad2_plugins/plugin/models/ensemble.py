"""An ensemble of trained models of any variants."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor, nn

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.batching import MAX_TOKENS
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.inference.ensemble import average_scores, get_member_directory, list_member_directories
from squad2_plugins.plugin.models.architecture import build_model, read_architecture, save_architecture
from squad2_plugins.plugin.models.network import Network
from squad2_plugins.plugin.models.reader_model import ReaderModel
from squad2_plugins.plugin.modules.span_scores import SpanScores, compute_joint_log_likelihoods

_VOCABULARY_DIRECTORY_NAME = "vocabulary"


class EnsembleNetwork(Network):
    """Averages the log scores of `members`. Each member featurizes the windows with its own vectors and vocabulary."""

    def __init__(self, members: Sequence[ReaderModel]) -> None:
        super().__init__()
        self.members = cast(Sequence[ReaderModel], nn.ModuleList(members))

    def score_windows(self, features: Sequence[WindowFeatures]) -> SpanScores:
        return average_scores([member.network.score_windows(features) for member in self.members])

    def compute_log_likelihoods(self, scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
        return compute_joint_log_likelihoods(scores, labels, max_answer_length)

    def save_files(self, directory: Path) -> None:
        for index, member in enumerate(self.members):
            member_directory = get_member_directory(directory, index)
            save_architecture(member, member_directory)
            member.vocab.save_to_files(member_directory / _VOCABULARY_DIRECTORY_NAME)

    def get_unexportable_parts(self) -> list[str]:
        return [
            f"archives[{index}]: {part}"
            for index, member in enumerate(self.members)
            for part in member.network.get_unexportable_parts()
        ]


@Model.register("squad2_ensemble")
class EnsembleModel(ReaderModel):
    """The members stored under `serialization_dir`, with one calibration. Registered as `squad2_ensemble`.

    `training_configs/ensemble.jsonnet` stores the members and loads their weights.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        serialization_dir: str,
        max_answer_length: int | None = None,
        no_answer_threshold: float | None = None,
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        members = [
            build_model(read_architecture(path), Vocabulary.from_files(path / _VOCABULARY_DIRECTORY_NAME), path)
            for path in list_member_directories(Path(serialization_dir))
        ]
        if not members:
            raise InputError(f"{serialization_dir} has no ensemble members; build the model with ensemble.jsonnet")
        super().__init__(
            vocab,
            EnsembleNetwork(members),
            max_answer_length=max_answer_length,
            no_answer_threshold=no_answer_threshold,
            max_tokens=max_tokens,
        )

    def extend_embedder_vocab(self, embedding_sources_mapping: Any = None) -> None:
        """Do nothing: the members' embeddings belong to their own vocabularies, not to `self.vocab`."""
