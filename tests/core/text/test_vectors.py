import numpy as np
import pytest

from squad2_plugins.core.paths import PRETRAINED_DIRECTORY, VECTORS_FILENAME
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.core.text.vectors import VectorTable


def get_vectors(table, text):
    return table.get_vectors(tokenize(text).words["key"])


@pytest.fixture(params=["plain", "quantized"])
def table(request):
    words = ["depot", "橋"]
    if request.param == "plain":
        return VectorTable.from_vectors(words, np.array([[2, 4, 6, 8], [3, 4, 3, 4]]))
    codebook = np.array([[1, 2], [3, 4]], dtype=np.float32)
    return VectorTable(words, np.array([[0, 1], [1, 1]], dtype=np.uint8), np.array([2, 1], dtype=np.float16), codebook)


def test_lookup_normalizes_words_and_zeroes_unknown_ones(table):
    vectors = get_vectors(table, "橋 Dépôt zorvik de\u200bpot")
    assert vectors.tolist() == [[3, 4, 3, 4], [2, 4, 6, 8], [0, 0, 0, 0], [2, 4, 6, 8]]
    assert (vectors.dtype, table.dimension) == (np.float32, 4)


def test_reserved_and_maximum_keys_are_zero(table):
    assert not table.get_vectors(np.array([0, 1, 2**63 - 1])).any()


def test_save_load_round_trip(table, tmp_path):
    table.save(tmp_path / VECTORS_FILENAME)
    loaded = VectorTable.load(tmp_path / VECTORS_FILENAME)
    assert loaded.words == table.words
    assert get_vectors(loaded, "depot 橋").tolist() == get_vectors(table, "depot 橋").tolist()


def test_default_table_size_and_similarity():
    path = PRETRAINED_DIRECTORY / VECTORS_FILENAME
    vectors = get_vectors(VectorTable.load(path), "ferry boat chemistry")
    ferry, boat, chemistry = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert path.stat().st_size <= 25_000_000
    assert ferry.shape == (300,)
    assert ferry @ boat > ferry @ chemistry + 0.3
