"""Collation of window features into padded arrays, with passages and words deduplicated."""

from collections.abc import Sequence

import numpy as np

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.token_features import NULL_WORD, PADDING_WORD, WORD
from squad2_plugins.core.text.tokenizer import Tokens
from squad2_plugins.core.text.vectors import VectorTable

NUM_MATCH_LEVELS = 4
SAME_PREFIX, SAME_STEM, SAME_WORD = 1, 2, 3

NUM_RESERVED_WORDS = 2
"""Word 0 is padding, and word 1 is the null token that starts each passage and question."""
_NULL_INDEX = 1

Arrays = dict[str, np.ndarray]


def _pad_sequences(values: np.ndarray, lengths: np.ndarray, first_value: int) -> np.ndarray:
    """Split `values` into zero-padded rows of `lengths`, each prefixed with `first_value`."""
    padded = np.zeros((len(lengths), lengths.max() + 1), dtype=np.int64)
    padded[:, 0] = first_value
    padded[:, 1:][np.arange(lengths.max()) < lengths[:, None]] = values
    return padded


def _compute_match_levels(words: np.ndarray, passages: np.ndarray, questions: np.ndarray) -> np.ndarray:
    levels = np.zeros((*passages.shape, questions.shape[1]), dtype=np.uint8)
    for field, level in (("prefix", SAME_PREFIX), ("stem", SAME_STEM), ("key", SAME_WORD)):
        hashes = words[field].astype(np.int32)
        # The null token and padding match nothing.
        question_hashes = np.where(questions >= NUM_RESERVED_WORDS, hashes[questions], -1)
        is_match = hashes[passages][:, :, None] == question_hashes[:, None, :]
        np.maximum(levels, is_match.view(np.uint8) * np.uint8(level), out=levels)
    return levels


def collate_batch(
    features: Sequence[WindowFeatures], table: VectorTable | None, *, deduplicate_words: bool = True
) -> Arrays:
    """Build the word-level network's inputs.

    vectors         (num_words, dimension), if there is a `table`
    shapes          (num_words,)
    characters      (num_words, num_characters)
    passage_words   (num_passages, passage_length), word indices
    sentences       (num_passages, num_sentences, passage_length), True where the sentence contains the token
    question_words  (num_questions, question_length), word indices
    passage_index   (num_questions,)
    matches         (num_questions, passage_length, question_length), the match level of the two words, or 0

    Passages are in order of first occurrence. Without `deduplicate_words`, the reserved words are followed by one word
    per token: first those of the passages, then those of the questions.
    """
    windows: dict[Tokens, int] = {}
    passage_index = np.array([windows.setdefault(feature.window, len(windows)) for feature in features], dtype=np.int64)
    sequences = [window.words for window in windows] + [feature.question for feature in features]
    lengths = np.array([len(sequence) for sequence in sequences])
    passage_lengths, question_lengths = lengths[: len(windows)], lengths[len(windows) :]

    records = b"".join([PADDING_WORD, NULL_WORD, *(sequence.tobytes() for sequence in sequences)])
    words = np.frombuffer(records, dtype=WORD)
    if deduplicate_words:
        _, first_indices, indices = np.unique(words["key"] + words["shape"], return_index=True, return_inverse=True)
        words = words.take(first_indices)
    else:
        indices = np.arange(len(words))
    questions_offset = NUM_RESERVED_WORDS + passage_lengths.sum()
    passage_words = _pad_sequences(indices[NUM_RESERVED_WORDS:questions_offset], passage_lengths, _NULL_INDEX)
    question_words = _pad_sequences(indices[questions_offset:], question_lengths, _NULL_INDEX)

    sentence_starts = _pad_sequences(
        np.concatenate([window.is_sentence_start for window in windows]), passage_lengths, 0
    )
    sentence_starts[:, 1] = 1
    sentence_numbers = sentence_starts.cumsum(axis=1) * (passage_words >= NUM_RESERVED_WORDS)
    return {
        **({} if table is None else {"vectors": table.get_vectors(words["key"])}),
        "shapes": words["shape"].astype(np.int64),
        "characters": words["characters"].astype(np.int64),
        "passage_words": passage_words,
        "sentences": sentence_numbers[:, None, :] == np.arange(1, sentence_numbers.max() + 1)[:, None],
        "question_words": question_words,
        "passage_index": passage_index,
        "matches": _compute_match_levels(words, passage_words[passage_index], question_words),
    }


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def pad_to_buckets(arrays: Arrays) -> Arrays:
    """Pad a collated batch to one of a few shapes, because oneDNN compiles a kernel for each distinct shape."""
    num_passages, num_sentences, passage_length = arrays["sentences"].shape
    num_questions, question_length = arrays["question_words"].shape
    num_passages, num_sentences = _round_up(num_passages, 8), _round_up(num_sentences, 8)
    passage_length = _round_up(passage_length, 8 if 80 < passage_length <= 160 else 16 if passage_length <= 256 else 64)
    question_length = _round_up(question_length, 8)
    num_words = _round_up(len(arrays["shapes"]), 256)
    shapes = {
        "passage_words": (num_passages, passage_length),
        "sentences": (num_passages, num_sentences, passage_length),
        "question_words": (num_questions, question_length),
        "passage_index": (num_questions,),
        "matches": (num_questions, passage_length, question_length),
    }
    padded = {}
    for name, array in arrays.items():
        padded[name] = np.zeros(shapes.get(name, (num_words, *array.shape[1:])), dtype=array.dtype)
        padded[name][tuple(map(slice, array.shape))] = array
    padded["passage_words"][:, 0] = _NULL_INDEX
    return padded
