"""Embedders of a word's characters and shape."""

from allennlp.modules import Highway, TokenEmbedder
from torch import Tensor, nn

from squad2_plugins.core.text.token_features import NUM_CHARACTER_IDS, NUM_CHARACTERS, NUM_SHAPES


def _resize_words(characters: Tensor, length: int) -> Tensor:
    """Truncate or zero-pad the last dimension to `length`."""
    if characters.size(-1) >= length:
        return characters[..., :length]
    return nn.functional.pad(characters, (0, length - characters.size(-1)))


@TokenEmbedder.register("character_cnn")
class CharacterCnn(TokenEmbedder):
    """max over positions of ReLU(Conv1d(characters)). Registered as `character_cnn`.

    Every word is padded to the same 16 positions, so its vector is defined and independent of the batch.
    """

    def __init__(self, output_dim: int, character_dim: int = 64, width: int = 5, dropout: float = 0.0) -> None:
        super().__init__()
        self.characters = nn.Embedding(NUM_CHARACTER_IDS, character_dim, padding_idx=0)
        nn.init.normal_(self.characters.weight[1:], std=0.5)
        self.dropout = nn.Dropout(dropout)
        self.convolution = nn.Conv1d(character_dim, output_dim, width)

    def get_output_dim(self) -> int:
        return self.convolution.out_channels

    def forward(self, characters: Tensor) -> Tensor:
        words = _resize_words(characters, NUM_CHARACTERS).reshape(-1, NUM_CHARACTERS)
        # Shape: (num_words, output_dim, num_characters - width + 1)
        features = self.convolution(self.characters(words).transpose(1, 2))
        return self.dropout(features.max(dim=-1).values.relu()).view(*characters.shape[:-1], self.get_output_dim())


@TokenEmbedder.register("flat_characters")
class FlatCharacters(TokenEmbedder):
    """Highway(W drop([character 1; ...; character n])). Registered as `flat_characters`."""

    def __init__(
        self,
        output_dim: int,
        character_dim: int = 32,
        num_characters: int = NUM_CHARACTERS,
        highway_layers: int = 0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self._num_characters = min(num_characters, NUM_CHARACTERS)
        self.characters = nn.Embedding(NUM_CHARACTER_IDS, character_dim, padding_idx=0)
        nn.init.normal_(self.characters.weight[1:], std=0.5)
        self.dropout = nn.Dropout(dropout)
        self.projection = nn.Linear(self._num_characters * character_dim, output_dim, bias=False)
        self.highway = Highway(output_dim, highway_layers)

    def get_output_dim(self) -> int:
        return self.projection.out_features

    def forward(self, characters: Tensor) -> Tensor:
        embeddings = self.characters(_resize_words(characters, self._num_characters))
        flattened = embeddings.reshape(*characters.shape[:-1], self.projection.in_features)
        return self.highway(self.projection(self.dropout(flattened)))


@TokenEmbedder.register("word_shape")
class WordShape(TokenEmbedder):
    """Embeds the shapes of `core.text.token_features`, such as title case or year. Registered as `word_shape`."""

    def __init__(self, output_dim: int) -> None:
        super().__init__()
        self.shapes = nn.Embedding(NUM_SHAPES, output_dim)
        nn.init.normal_(self.shapes.weight, std=0.1)

    def get_output_dim(self) -> int:
        return self.shapes.embedding_dim

    def forward(self, shapes: Tensor) -> Tensor:
        return self.shapes(shapes)
