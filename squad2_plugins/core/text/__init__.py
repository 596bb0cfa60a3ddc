"""Tokenization, token features, word vectors, windows and retrieval."""
