import math

import pytest
import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.token_embedders import CharacterCnn, FlatCharacters, WordShape

CHARACTERS = torch.tensor([[2, 98, 111] + [0] * 13, [7, 57] + [0] * 14])


def test_character_cnn_matches_equation():
    embedder = CharacterCnn(6, 4)
    for word, actual in zip(CHARACTERS, embedder(CHARACTERS), strict=True):
        embeddings, filters = embedder.characters(word), embedder.convolution
        features = [(filters.weight * embeddings[i : i + 5].T).sum((1, 2)) + filters.bias for i in range(12)]
        assert_close(actual, torch.stack(features).relu().amax(0))


def test_character_cnn_distinguishes_words_shorter_than_kernel():
    embeddings = CharacterCnn(6, 4)(CHARACTERS)
    assert embeddings.any(dim=1).all() and not torch.allclose(*embeddings)


def test_flat_characters_matches_equation():
    embedder = FlatCharacters(6, 4)
    for word, actual in zip(CHARACTERS, embedder(CHARACTERS), strict=True):
        assert_close(actual, embedder.projection.weight @ torch.cat(list(embedder.characters(word))))


@pytest.mark.parametrize("embedder_type", [CharacterCnn, FlatCharacters])
@pytest.mark.parametrize("padded_length", [3, 40])
def test_character_embedding_is_independent_of_padding(embedder_type, padded_length):
    embedder = embedder_type(6)
    assert_close(embedder(torch.nn.functional.pad(CHARACTERS, (0, padded_length - 16))), embedder(CHARACTERS))


@pytest.mark.parametrize("leading_dims", [(5,), (2, 5), (2, 3, 5)])
@pytest.mark.parametrize(
    "embedder_type, token_shape", [(CharacterCnn, (16,)), (FlatCharacters, (16,)), (WordShape, ())]
)
def test_token_embedder_contract(embedder_type, token_shape, leading_dims):
    embedder, indices = embedder_type(6), torch.randint(15, (math.prod(leading_dims), *token_shape))
    expected = embedder(indices).view(*leading_dims, embedder.get_output_dim())
    assert_close(embedder(indices.view(*leading_dims, *token_shape)), expected)
