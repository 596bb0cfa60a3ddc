"""Inputs for the layer tests, and the layers' equations for one unpadded example."""

import torch

from squad2_plugins.plugin.modules.match import MatchFeatures
from squad2_plugins.plugin.modules.pair import Pair

DIM = 8
PASSAGE_LENGTHS, QUESTION_LENGTHS, PASSAGE_INDEX = [7, 4], [3, 5, 2], [0, 1, 0]
ROWS = [(row, PASSAGE_LENGTHS[index], QUESTION_LENGTHS[row]) for row, index in enumerate(PASSAGE_INDEX)]
"""Each question's row index, passage length and question length."""
BILSTM = {"type": "padded_bilstm", "hidden_dim": DIM // 2}
ATTENTION_CONFIGS = [
    {"type": "tanh_scorer"},
    {"type": "additive"},
    {"type": "bilinear"},
    {"type": "cosine"},
    {"type": "dot_product"},
    {"type": "scaled_dot_product"},
    {"type": "linear"},
]


def make_mask(lengths):
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def make_pair(with_match=False):
    """Build two passages of two sentences each, and three questions. Padded positions have random values."""
    passage_mask, question_mask = make_mask(PASSAGE_LENGTHS), make_mask(QUESTION_LENGTHS)
    sentence_numbers = torch.tensor([0, 1, 1, 2, 2, 2, 2]) * passage_mask
    levels = torch.randint(4, (3, 7, 5)) * passage_mask[PASSAGE_INDEX, :, None] * question_mask[:, None]
    return Pair(
        shared_words=torch.randn(2, 7, DIM),
        shared_passage=torch.randn(2, 7, DIM),
        shared_mask=passage_mask,
        shared_sentences=sentence_numbers[:, None] == torch.tensor([[1], [2]]),
        passage_index=torch.tensor(PASSAGE_INDEX),
        question_words=torch.randn(3, 5, DIM),
        question=torch.randn(3, 5, DIM),
        question_mask=question_mask,
        match=MatchFeatures(DIM, DIM)(levels, torch.float32) if with_match else None,
    )


def encode_sequence(encoder, sequence):
    return encoder(sequence[None], torch.ones(1, len(sequence), dtype=torch.bool))[0]


def compute_trilinear(layer, passage, question):
    weight = torch.cat([layer.first_weight, layer.second_weight, layer.product_weight])
    return torch.stack([torch.stack([weight @ torch.cat([c, q, c * q]) for q in question]) for c in passage])


def compute_additive_scores(layer, vector, matrix):
    return layer.score(torch.tanh(layer.matrix_projection(matrix) + layer.vector_projection(vector)))[:, 0]


def pool_question(layer, question):
    return compute_additive_scores(layer.attention, layer.query[0], question).softmax(0) @ question


def compute_presence(pair, row, passage_length, question_length):
    levels = pair.match.levels[row, :passage_length, :question_length]
    sentences = pair.sentences[row, :, :passage_length]
    return torch.stack([(levels[sentence > 0] >= 2).any(0).float() for sentence in sentences])
