"""Build the default word-vector table: GloVe's most frequent words, quantized to four bits per dimension.

    pip install wordfreq
    python scripts/build_vectors.py en_core_web_lg train-v2.0.json squad2_plugins/pretrained/vectors.npz

Words are ranked by their frequency in general English plus their frequency in the training set.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import wordfreq
from scipy.spatial import cKDTree

from squad2_plugins.core.text.token_features import hash_word, normalize_word
from squad2_plugins.core.text.tokenizer import split_tokens
from squad2_plugins.core.text.vector_sources import read_vectors
from squad2_plugins.core.text.vectors import VectorTable


def compute_word_frequencies(training_file: Path) -> Counter[str]:
    """Return each normalized word's relative frequency in `training_file` plus that in general English."""
    token_counts: Counter[str] = Counter()
    for article in json.loads(training_file.read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            token_counts.update(
                split_tokens(" ".join([paragraph["context"], *(qa["question"] for qa in paragraph["qas"])]))
            )
    total = token_counts.total()
    frequencies: Counter[str] = Counter()
    for source in ({token: count / total for token, count in token_counts.items()}, wordfreq.get_frequency_dict("en")):
        for word, frequency in source.items():
            frequencies[normalize_word(word)] += frequency
    frequencies.update({str(number): 1e-6 for number in range(2100)})  # wordfreq has no entries for individual numbers.
    return frequencies


def quantize_vectors(words: list[str], vectors: np.ndarray) -> VectorTable:
    """Scale each row to unit variance, and encode each pair of dimensions as the nearest of 256 k-means centroids."""
    scales = np.sqrt((vectors**2).mean(axis=1)).clip(min=1e-4)
    pairs = (vectors / scales[:, None]).reshape(-1, 2)
    sample = pairs[np.random.default_rng(0).choice(len(pairs), 300_000)]
    codebook = sample[:256].copy()
    for _ in range(40):
        assignments = cKDTree(codebook).query(sample)[1]
        sums = np.stack([np.bincount(assignments, column, 256) for column in sample.T], axis=1)
        counts = np.bincount(assignments, minlength=256)[:, None]
        # An empty cluster keeps its centroid.
        codebook = np.where(counts > 0, sums / counts.clip(min=1), codebook).astype(np.float32)
    codes = cKDTree(codebook).query(pairs)[1].astype(np.uint8)
    print(f"squared error: {((codebook[codes] - pairs) ** 2).mean():.2%} of the variance")
    return VectorTable(words, codes.reshape(len(words), -1), scales.astype(np.float16), codebook)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a spaCy pipeline or a GloVe text file")
    parser.add_argument("training_file", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--words", type=int, default=140_000)
    arguments = parser.parse_args()

    source = read_vectors(arguments.source)
    frequencies = compute_word_frequencies(arguments.training_file)
    candidate_words = [word for word in source.words if word in frequencies and split_tokens(word) == [word]]
    words = sorted(candidate_words, key=lambda word: (-frequencies[word], word))[: arguments.words]
    quantize_vectors(words, source.get_vectors(np.array([hash_word(word) for word in words]))).save(arguments.output)
    print(f"{len(words):,} of {len(source.words):,} words, {arguments.output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
