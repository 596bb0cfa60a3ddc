"""The token indexer that feeds this package's embedders from a `TextField`."""

from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from torch import Tensor

from squad2_plugins.core.text.token_features import NULL_WORD, WORD, encode_token

NULL_TOKEN_TEXT = "@@NULL@@"

_WORD_FIELDS = {"vectors": "key", "characters": "characters", "shapes": "shape"}


@TokenIndexer.register("word_features")
class WordFeatureIndexer(TokenIndexer):
    """Indexes tokens without a vocabulary. Registered as `word_features`.

    `feature` is `vectors` for the `word_vectors` embedder, `characters` for `character_cnn` and `flat_characters`,
    or `shapes` for `word_shape`.
    """

    def __init__(self, feature: str = "vectors", token_min_padding_length: int = 0) -> None:
        super().__init__(token_min_padding_length)
        if feature not in _WORD_FIELDS:
            raise ConfigurationError(f"feature must be one of {list(_WORD_FIELDS)}, got {feature!r}")
        self._feature = feature

    def count_vocab_items(self, token: Token, counter: dict[str, dict[str, int]]) -> None:
        """Count nothing: words are hashed and characters are bytes."""

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> dict[str, list[Any]]:
        records = (NULL_WORD if token.text == NULL_TOKEN_TEXT else encode_token(token.text) for token in tokens)
        return {self._feature: np.frombuffer(b"".join(records), dtype=WORD)[_WORD_FIELDS[self._feature]].tolist()}

    def get_empty_token_list(self) -> dict[str, list[Any]]:
        return {self._feature: []}

    def as_padded_tensor_dict(self, tokens: dict[str, list[Any]], padding_lengths: dict[str, int]) -> dict[str, Tensor]:
        length, token_shape = padding_lengths[self._feature], WORD[_WORD_FIELDS[self._feature]].shape
        padded = torch.zeros(length, *token_shape, dtype=torch.int64)
        if indices := tokens[self._feature][:length]:
            padded[: len(indices)] = torch.tensor(indices)
        return {self._feature: padded}
