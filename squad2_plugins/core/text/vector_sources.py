"""Reading of pretrained word vectors: GloVe and word2vec text files, and spaCy pipelines."""

import gzip
import importlib.util
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.text.token_features import normalize_word
from squad2_plugins.core.text.vectors import VectorTable

Entries = Iterable[tuple[str, np.ndarray]]


def _read_text_entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    open_file = gzip.open if path.suffix == ".gz" else open
    dimension = 0
    with open_file(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
        for line_number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            if not dimension:
                fields = line.split()
                if len(fields) == 2 and all(map(str.isdigit, fields)):  # word2vec's header: rows and dimension
                    dimension = int(fields[1])
                    continue
                dimension = len(fields) - 1
            # GloVe 840B has words with spaces in them, so count from the right.
            word, *values = line.rsplit(None, dimension)
            try:
                vector = np.array(values, dtype=np.float32)
            except ValueError:
                vector = np.empty(0, dtype=np.float32)
            if len(vector) == dimension > 0 and np.isfinite(vector).all():
                yield word, vector
            elif not line[0].isspace():  # Some tables hold a vector for a kind of space, which is never a token.
                raise InputError(
                    f"{path}, line {line_number}: expected a word and then {dimension or 'some'} numbers, "
                    f"as in GloVe and word2vec text files, got {line[:40]!r}"
                )


def _read_spacy_entries(name: str) -> Iterator[tuple[str, np.ndarray]]:
    import spacy

    directory = Path(name) / "vocab"
    vocab = spacy.Vocab().from_disk(directory) if directory.is_dir() else spacy.load(name).vocab
    for key, row in vocab.vectors.key2row.items():
        if key in vocab.strings:
            yield vocab.strings[key], vocab.vectors.data[row]


def _index_by_normalized_word(entries: Entries) -> dict[str, np.ndarray]:
    """Among spellings with one normalized form, prefer the one that is already normalized, then the first."""
    vectors: dict[str, np.ndarray] = {}
    for word, vector in entries:
        normalized = normalize_word(word)
        if normalized and "\n" not in normalized and (normalized == word or normalized not in vectors):
            vectors[normalized] = vector.astype(np.float16)
    return vectors


def read_vectors(source: str) -> VectorTable:
    """Read a saved table, a text file (optionally gzipped), or a spaCy pipeline given by name or directory."""
    path = Path(source)
    if path.is_file():
        try:
            if path.suffix == ".npz":
                return VectorTable.load(path)
            vectors = _index_by_normalized_word(_read_text_entries(path))
        except (EOFError, KeyError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise InputError(f"{source} is corrupt or contains no table of word vectors: {error}") from error
    elif (path / "vocab").is_dir() or (source.isidentifier() and importlib.util.find_spec(source)):
        vectors = _index_by_normalized_word(_read_spacy_entries(source))
    else:
        raise InputError(f"{source}: no such file of word vectors, and no spaCy pipeline of that name is installed")
    if not vectors:
        raise InputError(f"{source} contains no word vectors")
    return VectorTable.from_vectors(list(vectors), np.stack(list(vectors.values())))
