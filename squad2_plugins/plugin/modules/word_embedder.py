"""Combination of token embedders into one embedding per row of a batch's word table."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Highway, TokenEmbedder
from allennlp.modules.text_field_embedders import BasicTextFieldEmbedder
from torch import Tensor, nn

from squad2_plugins.core.features.collation import NUM_RESERVED_WORDS
from squad2_plugins.core.text.vectors import VectorTable
from squad2_plugins.plugin.modules.word_vectors import WordVectors

WORD_FEATURES = frozenset({"vectors", "characters", "shapes"})


class WordEmbedder(nn.Module, Registrable):
    """Combines token embedders. The arguments of each one's `forward` determine its input.

    If they are all in `WORD_FEATURES`, it receives those arrays of `collate_batch`, with one row per word. Any other
    embedder is in `indexed_parts`: it receives whole sequences from the token indexer of the same name.
    """

    default_implementation = "concatenated"

    def __init__(self, token_embedders: dict[str, TokenEmbedder]) -> None:
        super().__init__()
        self.parts = nn.ModuleDict(dict(sorted(token_embedders.items())))
        self._arguments = {name: list(inspect.signature(part.forward).parameters) for name, part in self.parts.items()}
        self.indexed_parts = [name for name in self.parts if not WORD_FEATURES.issuperset(self._arguments[name])]
        tables = [part.table for part in self.parts.values() if isinstance(part, WordVectors)]
        if len(tables) > 1:
            raise ConfigurationError(f"token_embedders may have at most one word_vectors embedder, got {len(tables)}")
        self.table: VectorTable | None = tables[0] if tables else None
        self.dims: list[int] = [token_embedders[name].get_output_dim() for name in self.parts]

    def get_output_dim(self) -> int:
        raise NotImplementedError

    def embed_parts(self, batch: Mapping[str, Any]) -> list[Tensor]:
        """Return each part's embeddings, with shape (num_words, part_dim)."""
        return [
            self._embed_sequences(name, batch)
            if name in self.indexed_parts
            else part(*(batch[argument] for argument in self._arguments[name]))
            for name, part in self.parts.items()
        ]

    def _embed_sequences(self, name: str, batch: Mapping[str, Any]) -> Tensor:
        """Embed the passages and the questions, and flatten them in the order of `collate_batch`'s words."""
        embedder = BasicTextFieldEmbedder({name: self.parts[name]})
        token_embeddings = []
        for side in ("passage", "question"):
            embeddings = embedder({name: batch[f"{side}_tokens"][name]})
            mask = batch[f"{side}_words"][:, 1:] > 0
            if embeddings.shape[:2] != mask.shape:
                raise ConfigurationError(
                    f"the token embedder '{name}' must return one vector per token, got {embeddings.size(1)} for "
                    f"{mask.size(1)} tokens. Its indexer must not add tokens, pad them or split them into wordpieces"
                )
            token_embeddings.append(embeddings[mask])
        return nn.functional.pad(torch.cat(token_embeddings), (0, 0, NUM_RESERVED_WORDS, 0))


@WordEmbedder.register("concatenated")
class ConcatenatedEmbedder(WordEmbedder):
    """Highway([part 1; part 2; ...]). Registered as `concatenated`."""

    def __init__(self, token_embedders: dict[str, TokenEmbedder], highway_layers: int = 0) -> None:
        super().__init__(token_embedders)
        self.highway = Highway(self.get_output_dim(), highway_layers)

    def get_output_dim(self) -> int:
        return sum(self.dims)

    def forward(self, batch: Mapping[str, Any]) -> Tensor:
        return self.highway(torch.cat(self.embed_parts(batch), dim=-1))


@WordEmbedder.register("summed")
class SummedEmbedder(WordEmbedder):
    """LayerNorm(Highway(part 1 + part 2 + ...)). Registered as `summed`."""

    def __init__(self, token_embedders: dict[str, TokenEmbedder], highway_layers: int = 0) -> None:
        super().__init__(token_embedders)
        if len(set(self.dims)) != 1:
            dims = dict(zip(self.parts, self.dims, strict=True))
            raise ConfigurationError(f"summed token embedders must have equal output dimensions, got {dims}")
        self.highway = Highway(self.get_output_dim(), highway_layers)
        self.norm = nn.LayerNorm(self.get_output_dim())

    def get_output_dim(self) -> int:
        return self.dims[0]

    def forward(self, batch: Mapping[str, Any]) -> Tensor:
        return self.norm(self.highway(torch.stack(self.embed_parts(batch)).sum(dim=0)))
