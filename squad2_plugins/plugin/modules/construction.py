"""Construction of configured parts, with the input dimension under each name that AllenNLP uses for it."""

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Attention, MatrixAttention, Seq2SeqEncoder


def build_encoder(encoder: Lazy[Seq2SeqEncoder], input_dim: int) -> Seq2SeqEncoder:
    return encoder.construct(input_dim=input_dim, input_size=input_dim)


def build_matrix_attention(attention: Lazy[MatrixAttention], input_dim: int) -> MatrixAttention:
    names = ("input_dim", "matrix_1_dim", "matrix_2_dim", "tensor_1_dim", "tensor_2_dim")
    return attention.construct(**dict.fromkeys(names, input_dim))


def build_attention(attention: Lazy[Attention], input_dim: int, hidden_dim: int) -> Attention:
    """Construct an attention that returns unnormalized scores for a vector and a matrix of dimension `input_dim`."""
    names = ("vector_dim", "matrix_dim", "tensor_1_dim", "tensor_2_dim")
    module = attention.construct(**dict.fromkeys(names, input_dim), hidden_dim=hidden_dim, normalize=False)
    if module._normalize:
        raise ConfigurationError("attention.normalize must be false or omitted: the model applies the softmax itself")
    # AllenNLP's `linear` attention mixes the rows of a batch if its combination joins x*y to other terms.
    shape = tuple(
        module(torch.ones(2, input_dim), torch.ones(2, 3, input_dim), torch.ones(2, 3, dtype=torch.bool)).shape
    )
    if shape != (2, 3):
        raise ConfigurationError(
            f"attention ({type(module).__name__}) must return shape (2, 3) for 2 sequences of length 3, got {shape}. "
            "For `linear`, use the combination 'x,y' or 'x*y'"
        )
    return module
