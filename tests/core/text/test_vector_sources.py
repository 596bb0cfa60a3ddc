import gzip

import numpy as np
import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.text.token_features import hash_word
from squad2_plugins.core.text.vector_sources import read_vectors

GLOVE = b"depot 1 2\nbridge 3 -4.5\n"


def read_as_dict(source):
    table = read_vectors(str(source))
    return {word: table.get_vectors(np.array([hash_word(word)]))[0].tolist() for word in table.words}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", GLOVE),
        ("glove.txt.gz", gzip.compress(GLOVE)),
        ("word2vec.vec", b"2 2\ndepot 1 2 \nbridge 3 -4.5 \n"),
        ("windows.txt", b"\xef\xbb\xbfdepot 1 2\r\n\r\nbridge\t3\t-4.5\r\n"),
        ("a-vector-for-a-space.txt", GLOVE + "\u00a0 5 6\n".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_files(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_as_dict(tmp_path / name) == {"depot": [1, 2], "bridge": [3, -4.5]}


def test_normalized_spelling_takes_precedence(tmp_path):
    (tmp_path / "v.txt").write_text("Depot 1\ndepot 2\nDEPOT 3\nCafé 4\nCAFE 5\n. . . 6\n", encoding="utf-8")
    assert read_as_dict(tmp_path / "v.txt") == {"depot": [2], "cafe": [4], ". . .": [6]}


def test_saved_table(tmp_path):
    (tmp_path / "v.txt").write_bytes(GLOVE)
    read_vectors(str(tmp_path / "v.txt")).save(tmp_path / "v.npz")
    assert read_as_dict(tmp_path / "v.npz") == read_as_dict(tmp_path / "v.txt")


def test_spacy_pipeline(tmp_path):
    import spacy

    vocab = spacy.Vocab()
    vocab.set_vector("Depot", np.array([1, 2], dtype=np.float32))
    vocab.to_disk(tmp_path / "vocab")
    assert read_as_dict(tmp_path) == {"depot": [1, 2]}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("short.txt", GLOVE + b"ferry 1\n", "line 3: expected a word and then 2 numbers.*got 'ferry 1"),
        ("prose.txt", b"These are not vectors\n", "line 1"),
        ("not-a-number.txt", GLOVE + b"ferry nan 1\n", "line 3"),
        ("empty.txt", b"", "no word vectors"),
        ("truncated.txt.gz", gzip.compress(GLOVE)[:-12], ""),
        ("truncated.npz", b"PK\x03\x04", ""),
        ("missing.txt", None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-4:] else "",
)
def test_invalid_file_error_names_file_and_cause(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_vectors(str(tmp_path / name))
