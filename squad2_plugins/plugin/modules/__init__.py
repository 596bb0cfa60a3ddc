"""The layers. Masks are boolean, with False at padding. Position 0 of each passage and question is the null token."""

from squad2_plugins.plugin.modules import (
    aligned_fusion,
    attention,
    bilstm,
    fusion,
    heads,
    joint_head,
    losses,
    match,
    residual_encoder,
    span_extractor,
    token_embedders,
    word_embedder,
    word_vectors,
)

__all__ = [
    "aligned_fusion",
    "attention",
    "bilstm",
    "fusion",
    "heads",
    "joint_head",
    "losses",
    "match",
    "residual_encoder",
    "span_extractor",
    "token_embedders",
    "word_embedder",
    "word_vectors",
]
