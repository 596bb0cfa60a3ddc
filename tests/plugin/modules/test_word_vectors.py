import pytest
import torch
from torch.testing import assert_close

from squad2_plugins.core.text.token_features import hash_word
from squad2_plugins.plugin.modules.word_vectors import WordVectors


@pytest.mark.parametrize("leading_dims", [(), (2,), (2, 3)])
def test_token_embedder_contract_for_keys_and_vectors(leading_dims, tmp_path):
    (path := tmp_path / "glove.txt").write_text("depot 1 2 3\nferry 4 5 6\n")
    embedder = WordVectors(4, str(path), word_dropout=0.5).eval()
    keys = torch.tensor([hash_word("ferry"), hash_word("unknown"), 0]).expand(*leading_dims, 3)
    vectors = torch.tensor([[4.0, 5, 6], [0, 0, 0], [0, 0, 0]]).expand(*leading_dims, 3, 3)
    assert_close(embedder(keys), embedder.projection(vectors))
    assert_close(embedder(vectors), embedder.projection(vectors))
    assert embedder.train()(keys).shape == (*leading_dims, 3, embedder.get_output_dim())
