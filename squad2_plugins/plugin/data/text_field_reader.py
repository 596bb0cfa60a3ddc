"""The dataset reader for stock reading comprehension models."""

from collections.abc import Iterable
from typing import Any

from allennlp.data import DatasetReader, Field, Instance, Token, TokenIndexer, Tokenizer
from allennlp.data.fields import IndexField, MetadataField, TextField
from allennlp.data.token_indexers import SingleIdTokenIndexer

from squad2_plugins.core.features.preprocessing import Example, get_gold_spans, get_window_label
from squad2_plugins.plugin.data.reader import QuestionReader
from squad2_plugins.plugin.data.token_indexer import NULL_TOKEN_TEXT


@DatasetReader.register("squad2_text_fields")
class TextFieldReader(QuestionReader):
    """Reads any supported question file into the fields that allennlp-models' `bidaf` takes.

    Registered as `squad2_text_fields`. The fields are `question`, `passage`, `metadata` and, with labels, `span_start`
    and `span_end`. Each text starts with a null token of zero width, so the span (0, 0) decodes to the empty answer.
    A passage is not split into windows. A question whose answer is not in its passage is skipped.
    """

    def __init__(
        self, tokenizer: Tokenizer | None = None, token_indexers: dict[str, TokenIndexer] | None = None, **kwargs: Any
    ) -> None:
        self._token_indexers = token_indexers or {"tokens": SingleIdTokenIndexer()}
        super().__init__(tokenizer=tokenizer, token_indexers=self._token_indexers, **kwargs)

    def _read(self, file_path: str) -> Iterable[Instance]:
        return (
            self.build_instance(example)
            for example in self.read_examples(file_path)
            if not example.record.golds or get_gold_spans(example.record, example.document)
        )

    def build_instance(self, example: Example) -> Instance:
        record, tokens = example.record, example.document.tokens
        question, passage = (
            TextField([Token(NULL_TOKEN_TEXT, 0, 0, "", "", "", "", ""), *sequence.to_allennlp_tokens()])  # type: ignore[attr-defined]
            for sequence in (self.preprocess.tokenize_text(record.question), tokens)
        )
        metadata = {
            "id": record.id,
            "original_passage": record.context,
            "token_offsets": [(0, 0), *zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)],
            "question_tokens": question.human_readable_repr(),
            "passage_tokens": passage.human_readable_repr(),
        }
        fields: dict[str, Field] = {"question": question, "passage": passage}
        if record.golds is not None:
            start, end = get_window_label(tokens, get_gold_spans(record, example.document))
            fields |= {"span_start": IndexField(start, passage), "span_end": IndexField(end, passage)}
            metadata["answer_texts"] = [gold.text for gold in record.golds] or [""]
        return Instance(fields | {"metadata": MetadataField(metadata)})

    def text_to_instance(self, question: str, context: str) -> Instance:
        instance = super().text_to_instance(question, context)
        self.apply_token_indexers(instance)
        return instance

    def apply_token_indexers(self, instance: Instance) -> None:
        for name in ("question", "passage"):
            instance[name].token_indexers = self._token_indexers
