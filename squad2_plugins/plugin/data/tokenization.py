"""Preprocessing with an AllenNLP tokenizer and token indexers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import Batch, Instance, TextFieldTensors, Token, TokenIndexer, Tokenizer, Vocabulary
from allennlp.data.fields import TextField

from squad2_plugins.core.features.preprocessing import Preprocessor
from squad2_plugins.core.text.token_features import WORD, encode_token_uncased
from squad2_plugins.core.text.tokenizer import Tokens, build_tokens, tokenize, tokenize_question
from squad2_plugins.core.text.windows import WindowConfig


@dataclass(frozen=True, slots=True, eq=False)
class IndexableTokens(Tokens):
    """`Tokens` that carry their token indexers, as a `TextField` does."""

    token_indexers: dict[str, TokenIndexer]
    annotations: Mapping[int, Token]
    """The tokenizer's own tokens, with their tags, by start offset. Empty for the default tokenizer."""

    @classmethod
    def from_tokens(
        cls, tokens: Tokens, token_indexers: dict[str, TokenIndexer], annotations: Mapping[int, Token]
    ) -> IndexableTokens:
        values = {field.name: getattr(tokens, field.name) for field in fields(Tokens)}
        return cls(**values, token_indexers=token_indexers, annotations=annotations)

    def slice_tokens(self, first: int, stop: int) -> IndexableTokens:
        return self.from_tokens(Tokens.slice_tokens(self, first, stop), self.token_indexers, self.annotations)

    def to_allennlp_tokens(self) -> list[Token]:
        return [
            self.annotations[start] if self.annotations else Token(self.text[start:end], start, end)
            for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        ]


def index_sequences(sequences: Sequence[Tokens | None], names: Sequence[str], vocab: Vocabulary) -> TextFieldTensors:
    """Run the token indexers called `names` over `sequences`, and return their padded tensors."""
    instances = []
    for tokens in sequences:
        if not isinstance(tokens, IndexableTokens) or not tokens.token_indexers.keys() >= set(names):
            raise ConfigurationError(
                f"each of the token embedders {list(names)} needs an indexer of the same name in "
                f"dataset_reader.token_indexers, got {list(getattr(tokens, 'token_indexers', ()))}"
            )
        token_indexers = {name: tokens.token_indexers[name] for name in names}
        instances.append(Instance({"text": TextField(tokens.to_allennlp_tokens(), token_indexers)}))
    batch = Batch(instances)
    batch.index_instances(vocab)
    return batch.as_tensor_dict()["text"]


def _find_token_spans(tokens: Sequence[Token], text: str) -> dict[tuple[int, int], Token]:
    """Map character spans to tokens. Drop whitespace, and added tokens such as `start_tokens`."""
    tokens_by_span, previous_end = {}, 0
    for token in tokens:
        start, end = token.idx, getattr(token, "idx_end", None)
        if start is None or start < previous_end:
            continue
        if end is None:
            if not text.startswith(token.text, start):
                continue
            end = start + len(token.text)
        if text[start:end].strip():
            tokens_by_span[start, end], previous_end = token, end
    return tokens_by_span


class AllenNlpPreprocessor(Preprocessor):
    """Tokenizes with `tokenizer`, or with the default tokenizer if that is `None`, and attaches `token_indexers`."""

    def __init__(
        self, window_config: WindowConfig, tokenizer: Tokenizer | None, token_indexers: dict[str, TokenIndexer]
    ) -> None:
        super().__init__(window_config)
        self._tokenizer, self._token_indexers = tokenizer, token_indexers
        if not len(self.tokenize_text("A test sentence.")):
            raise ConfigurationError(
                f"dataset_reader.tokenizer must set each token's character offset, and {type(tokenizer).__name__} "
                "does not. Use a tokenizer such as spacy or letters_digits"
            )

    def tokenize_text(self, text: str) -> IndexableTokens:
        if self._tokenizer is None:
            return IndexableTokens.from_tokens(tokenize(text), self._token_indexers, {})
        tokens_by_span = _find_token_spans(self._tokenizer.tokenize(text), text)
        starts, ends = np.array(list(tokens_by_span), dtype=np.int32).reshape(-1, 2).T.copy()
        # Only indexers read the annotations, which take several times the memory of the arrays.
        annotations = {start: token for (start, _), token in tokens_by_span.items()} if self._token_indexers else {}
        return IndexableTokens.from_tokens(build_tokens(text, starts, ends), self._token_indexers, annotations)

    def encode_question(self, text: str) -> tuple[np.ndarray, IndexableTokens]:
        """Remove case and final punctuation, as `tokenize_question` does. Indexers receive the original case."""
        tokens = self.tokenize_text(text)
        words = [text[start:end] for start, end in zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)]
        while words and not len(tokenize_question(words[-1])):
            words.pop()
        return np.frombuffer(b"".join(map(encode_token_uncased, words)), dtype=WORD), tokens.slice_tokens(0, len(words))
