"""Frozen word vectors."""

from pathlib import Path

import torch
from allennlp.modules import Highway, TokenEmbedder
from torch import Tensor, nn

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY, VECTORS_FILENAME
from squad2_plugins.core.text.vector_sources import read_vectors
from squad2_plugins.core.text.vectors import VectorTable
from squad2_plugins.plugin.process import suppress_input_error_traceback


@suppress_input_error_traceback()
def _load_table(pretrained_file: str | None, serialization_dir: str | None) -> VectorTable:
    stored_path = Path(serialization_dir) / VECTORS_FILENAME if serialization_dir else None
    if stored_path and stored_path.exists():
        return VectorTable.load(stored_path)
    if pretrained_file is None:
        raise InputError(
            f"no word vectors: a config needs `pretrained_file` ('default' is the shipped table), and an archive needs "
            f"{VECTORS_FILENAME}, which `include_in_archive` copies from the serialization directory"
        )
    table = read_vectors(
        str(PRETRAINED_DIRECTORY / VECTORS_FILENAME) if pretrained_file == "default" else pretrained_file
    )
    if stored_path:
        table.save(stored_path)
    return table


@TokenEmbedder.register("word_vectors")
class WordVectors(TokenEmbedder):
    """Highway(W drop(vector)), where a word that is not in the table has the zero vector.

    Registered as `word_vectors`. `pretrained_file` is `default`, a GloVe or word2vec text file, or a spaCy pipeline.
    The table is saved once beside the weights and is not in a checkpoint. `word_dropout` zeroes whole vectors in
    training, which simulates out-of-vocabulary words.
    """

    def __init__(
        self,
        output_dim: int,
        pretrained_file: str | None = None,
        highway_layers: int = 0,
        dropout: float = 0.0,
        word_dropout: float = 0.0,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__()
        self.table = _load_table(pretrained_file, serialization_dir)
        self.dropout = nn.Dropout(dropout)
        self._word_dropout = word_dropout
        self.projection = nn.Linear(self.table.dimension, output_dim, bias=False)
        self.highway = Highway(output_dim, highway_layers)

    def get_output_dim(self) -> int:
        return self.projection.out_features

    def forward(self, vectors: Tensor) -> Tensor:
        """`vectors` is (..., dimension) floats, or (...) integer word keys from the `word_features` indexer."""
        if not vectors.is_floating_point():
            flat_vectors = torch.from_numpy(self.table.get_vectors(vectors.flatten().cpu().numpy()))
            vectors = flat_vectors.view(*vectors.shape, self.table.dimension).to(vectors.device)
        if self.training and self._word_dropout:
            vectors = vectors * (torch.rand_like(vectors[..., :1]) >= self._word_dropout)
        return self.highway(self.projection(self.dropout(vectors)))
