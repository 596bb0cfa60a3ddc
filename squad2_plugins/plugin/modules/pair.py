"""The tensors that pass between the stages of the word-level network."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Match:
    """Lexical matches between the passage and the question. Every tensor has one row per question."""

    levels: Tensor
    """(num_questions, passage_length, question_length), as in `core.features.collation`."""
    similarity: Tensor
    """(num_questions, passage_length, question_length), to add to a similarity matrix."""
    passage: Tensor
    """(num_questions, passage_length, encoding_dim), to add to the encoded passage."""
    question: Tensor
    """(num_questions, question_length, embedding_dim), to add to the question's words."""


@dataclass(frozen=True)
class Pair:
    """Encoded passages and questions. A `shared_*` field has one row per passage, the others one per question."""

    shared_words: Tensor
    shared_passage: Tensor
    shared_mask: Tensor
    shared_sentences: Tensor
    passage_index: Tensor
    question_words: Tensor
    question: Tensor
    question_mask: Tensor
    match: Match | None = None

    def per_question(self, shared: Tensor) -> Tensor:
        return shared.index_select(0, self.passage_index)

    @cached_property
    def passage(self) -> Tensor:
        passage = self.per_question(self.shared_passage)
        return passage if self.match is None else passage + self.match.passage

    @cached_property
    def passage_mask(self) -> Tensor:
        return self.per_question(self.shared_mask)

    @cached_property
    def sentences(self) -> Tensor:
        """(num_questions, num_sentences, passage_length), 1 where the sentence contains the token."""
        return self.per_question(self.shared_sentences).to(self.question.dtype)


@dataclass(frozen=True)
class FactoredPassage:
    """G = [C; A; ...], where C is shared by a passage's questions and A = S1 Q has the question's rank."""

    dense: Tensor
    """G itself."""
    pair: Pair
    over_question: Tensor
    """S1"""

    def project(self, weight: Tensor, bias: Tensor, output: Tensor) -> None:
        """Write G `weight` + `bias` to `output`, (passage_length, num_questions, dim). It supports no gradient."""
        pair, encoding_dim = self.pair, self.pair.question.size(-1)
        # A contiguous operand makes this one matrix product, instead of a small one for each position.
        shared = pair.shared_passage.transpose(0, 1).contiguous() @ weight[:encoding_dim] + bias
        torch.index_select(shared, 1, pair.passage_index, out=output)
        output.transpose(0, 1).baddbmm_(self.over_question, pair.question @ weight[encoding_dim : 2 * encoding_dim])
        other_blocks = self.dense.transpose(0, 1).flatten(0, 1)[:, 2 * encoding_dim :]
        output.flatten(0, 1).addmm_(other_blocks, weight[2 * encoding_dim :])


@dataclass(frozen=True)
class Fused:
    """The output of a fusion layer."""

    passage: Tensor
    """G, (num_questions, passage_length, fused_dim)."""
    question: Tensor
    """(num_questions, question_length, encoding_dim)."""
    similarity: Tensor
    """S, (num_questions, passage_length, question_length)."""
    factors: FactoredPassage | None = None
    """Optional: a form of `passage` that is cheaper to project."""
