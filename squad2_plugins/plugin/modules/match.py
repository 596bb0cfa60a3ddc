"""Lexical match features."""

import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from squad2_plugins.core.features.collation import NUM_MATCH_LEVELS, SAME_STEM
from squad2_plugins.plugin.modules.pair import Match, Pair


def require_match(pair: Pair) -> Match:
    if pair.match is None:
        raise ConfigurationError("this fusion layer or head requires match features: add `match: {}` to the model")
    return pair.match


def compute_stem_presence(pair: Pair) -> Tensor:
    """Return (num_questions, num_sentences, question_length): 1 where the sentence contains a question word's stem."""
    has_same_stem = (require_match(pair).levels >= SAME_STEM).to(pair.sentences.dtype)
    return (pair.sentences @ has_same_stem).clamp(max=1)


class MatchFeatures(nn.Module, FromParams):
    """Marks the words that occur in both the passage and the question, including those without a vector.

    A word pair's level is same word, same stem, same prefix or none. Each level adds a learned bias to the pair's
    similarity, and each token embeds its highest level. The model's key `match: {}` enables these features.
    """

    def __init__(self, embedding_dim: int, encoding_dim: int) -> None:
        super().__init__()
        self.similarity = nn.Parameter(torch.linspace(0.5, 1.5, NUM_MATCH_LEVELS - 1))
        self.passage = nn.Linear(NUM_MATCH_LEVELS - 1, encoding_dim, bias=False)
        self.question = nn.Linear(NUM_MATCH_LEVELS - 1, embedding_dim, bias=False)

    def forward(self, matches: Tensor, dtype: torch.dtype) -> Match:
        def encode_one_hot(levels: Tensor) -> Tensor:
            return torch.stack([levels == level for level in range(1, NUM_MATCH_LEVELS)], dim=-1).to(dtype)

        matches = matches.to(dtype)
        biases = [weight.to(dtype) * (matches == level) for level, weight in enumerate(self.similarity, 1)]
        return Match(
            levels=matches,
            similarity=sum(biases[1:], biases[0]),
            passage=self.passage(encode_one_hot(matches.amax(dim=2))),
            question=self.question(encode_one_hot(matches.amax(dim=1))),
        )
