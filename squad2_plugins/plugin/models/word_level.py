"""The word-level network of the BiDAF family and `compact`."""

from collections.abc import Mapping, Sequence

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.data.vocabulary import DEFAULT_OOV_TOKEN, DEFAULT_PADDING_TOKEN
from allennlp.modules import Embedding, Highway, Seq2SeqEncoder
from allennlp.modules.attention import LinearAttention
from allennlp.nn.util import move_to_device
from torch import Tensor, nn

from squad2_plugins.core.features.batching import group_by_window
from squad2_plugins.core.features.collation import Arrays, collate_batch, pad_to_buckets
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.vectors import VectorTable
from squad2_plugins.plugin.data.tokenization import index_sequences
from squad2_plugins.plugin.models.network import Network
from squad2_plugins.plugin.modules.bilstm import PaddedBiLstm
from squad2_plugins.plugin.modules.construction import build_encoder
from squad2_plugins.plugin.modules.dropout import SequenceDropout
from squad2_plugins.plugin.modules.fusion import Fusion
from squad2_plugins.plugin.modules.heads import Head
from squad2_plugins.plugin.modules.match import MatchFeatures
from squad2_plugins.plugin.modules.pair import Pair
from squad2_plugins.plugin.modules.span_scores import SpanScores
from squad2_plugins.plugin.modules.word_embedder import WordEmbedder


class TokenGather(nn.Module):
    """Maps word embeddings to token positions. It is a module so that interpreters have a per-token layer to hook."""

    def forward(self, word_indices: Tensor, word_embeddings: Tensor) -> Tensor:
        return nn.functional.embedding(word_indices, word_embeddings)


def _check_vocabulary(embedder: WordEmbedder, vocab: Vocabulary) -> None:
    """Reject an `Embedding` over an empty namespace, which would train with one vector for all tokens."""
    for name in embedder.indexed_parts:
        for module in embedder.parts[name].modules():
            if isinstance(module, Embedding) and (namespace := module._vocab_namespace):
                tokens = vocab.get_token_to_index_vocabulary(namespace).keys()
                if tokens <= {DEFAULT_PADDING_TOKEN, DEFAULT_OOV_TOKEN, ""}:
                    raise ConfigurationError(
                        f"the token embedder '{name}' reads the vocabulary namespace '{namespace}', which is empty. "
                        "Set vocabulary: {type: 'from_instances'} and datasets_for_vocab_creation: ['train'], and add "
                        "an indexer with that namespace. Tags also need a spaCy pipeline that predicts them"
                    )


@Network.register("word_level")
class WordLevelNetwork(Network):
    """Embedder, encoder, fusion, modeller and head. Each is constructed with the output dimension of the previous one.

    Registered as `word_level`, the default. Its keys may stand directly in the config's `model` section.
    It embeds each distinct word of a batch once, or each token if the embedder has `indexed_parts`.
    """

    def __init__(
        self,
        *,
        vocab: Vocabulary,
        embedder: WordEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        fusion: Lazy[Fusion],
        modeller: Lazy[Seq2SeqEncoder],
        head: Lazy[Head],
        match: Lazy[MatchFeatures] | None = None,
        embedding_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        _check_vocabulary(embedder, vocab)
        self._vocab = vocab
        self.embedder = embedder
        self.gather = TokenGather()
        self.dropout = SequenceDropout(embedding_dropout)
        dims = {"embedding_dim": embedder.get_output_dim()}
        self.encoder = build_encoder(encoder, dims["embedding_dim"])
        dims["encoding_dim"] = self.encoder.get_output_dim()
        self.match = None if match is None else match.construct(**dims)
        self.fusion = fusion.construct(**dims)
        dims["fused_dim"] = self.fusion.get_output_dim()
        self.modeller = build_encoder(modeller, dims["fused_dim"])
        self.head = head.construct(**dims, modelled_dim=self.modeller.get_output_dim())

    @property
    def vector_table(self) -> VectorTable | None:
        return self.embedder.table

    @property
    def supports_bfloat16(self) -> bool:
        # AllenNLP's masking utilities raise on bfloat16, and `pad_to_buckets` does not pad indexed tokens.
        stock_types = {type(module) for module in self.modules() if module.__module__.startswith("allennlp")}
        return stock_types <= {Highway} and not self.embedder.indexed_parts

    def get_unexportable_parts(self) -> list[str]:
        embedder_messages = [
            f"model.embedder.token_embedders.{name} ({type(self.embedder.parts[name]).__name__}): it needs a token "
            "indexer, and an exported model has none"
            for name in self.embedder.indexed_parts
        ]
        return embedder_messages + [
            f"model.{name} (LinearAttention): it squeezes a dimension of variable size, which ONNX does not allow"
            for name, module in self.named_modules()
            if isinstance(module, LinearAttention)
        ]

    def collate(self, features: Sequence[WindowFeatures]) -> Arrays:
        return collate_batch(features, self.vector_table, deduplicate_words=not self.embedder.indexed_parts)

    def score_windows(self, features: Sequence[WindowFeatures]) -> SpanScores:
        arrays = self.collate(features)
        if names := self.embedder.indexed_parts:
            questions = [feature.question_tokens for feature in features]
            indexed_tokens = {
                "passage_tokens": index_sequences(list(group_by_window(features)), names, self._vocab),
                "question_tokens": index_sequences(questions, names, self._vocab),
            }
            return self(self.to_tensors(arrays) | move_to_device(indexed_tokens, self.device))
        if torch.is_autocast_enabled("cpu"):
            return self(self.to_tensors(pad_to_buckets(arrays)), torch.bfloat16)
        return self(self.to_tensors(arrays))

    def forward(self, batch: Mapping[str, Tensor], dtype: torch.dtype = torch.float32) -> SpanScores:
        # The gradient of a frequent word is a sum over thousands of tokens, which needs float32.
        word_embeddings = self.embedder(batch).float()
        passage_words = self.dropout(self.gather(batch["passage_words"], word_embeddings).to(dtype))
        question_words = self.dropout(self.gather(batch["question_words"], word_embeddings).to(dtype))
        passage_mask, question_mask = batch["passage_words"] > 0, batch["question_words"] > 0
        match = None if self.match is None else self.match(batch["matches"], dtype)
        pair = Pair(
            shared_words=passage_words,
            shared_passage=self.encoder(passage_words, passage_mask),
            shared_mask=passage_mask,
            shared_sentences=batch["sentences"],
            passage_index=batch["passage_index"],
            question_words=question_words,
            question=self.encoder(question_words if match is None else question_words + match.question, question_mask),
            question_mask=question_mask,
            match=match,
        )
        fused = self.fusion(pair)
        options = {"factors": fused.factors} if type(self.modeller) is PaddedBiLstm else {}
        return self.head(pair, fused, self.modeller(fused.passage, pair.passage_mask, **options))

    def compute_log_likelihoods(self, scores: SpanScores, labels: Tensor, max_answer_length: int) -> Tensor:
        return self.head.log_likelihoods(scores, labels, max_answer_length)
