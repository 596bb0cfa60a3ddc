"""The field that holds an example, and its batched form."""

from collections.abc import Sequence
from dataclasses import dataclass

from allennlp.data import Field
from allennlp.data.fields import TextField

from squad2_plugins.core.evaluation.calibration import DEFAULT_SOURCE, EvaluationSource
from squad2_plugins.core.features.preprocessing import Example, WindowFeatures
from squad2_plugins.plugin.data.tokenization import IndexableTokens


@dataclass(frozen=True)
class QuestionBatch:
    """The argument of the model's `forward`: window features and, for evaluation, the examples they belong to.

    The network creates the tensors, one token budget at a time, so a long document is never padded in full.
    """

    features: Sequence[WindowFeatures]
    examples: Sequence[Example] = ()
    source: EvaluationSource = DEFAULT_SOURCE

    @classmethod
    def from_examples(cls, examples: Sequence[Example], source: EvaluationSource = DEFAULT_SOURCE) -> QuestionBatch:
        return cls([feature for example in examples for feature in example.features], examples, source)

    def __repr__(self) -> str:
        """Omit the texts: AllenNLP's console logger writes a batch's `repr` to the log."""
        return f"QuestionBatch({len(self.features)} windows, {len(self.examples)} examples)"


class QuestionField(Field):
    """A question with its document. `batch_tensors` keeps the examples, so that questions can share passages."""

    __slots__ = ["example"]

    def __init__(self, example: Example) -> None:
        self.example = example

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        """Count the tokens of the question and of its retrieved windows, if the reader has token indexers."""
        features = self.example.features
        for tokens in (
            *(feature.question_tokens for feature in features[:1]),
            *(feature.window for feature in features),
        ):
            if isinstance(tokens, IndexableTokens) and tokens.token_indexers:
                TextField(tokens.to_allennlp_tokens(), tokens.token_indexers).count_vocab_items(counter)

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Example:
        return self.example

    def batch_tensors(self, tensor_list: list[Example]) -> QuestionBatch:
        return QuestionBatch.from_examples(tensor_list)

    def human_readable_repr(self) -> str:
        return self.example.record.question

    def __len__(self) -> int:
        return sum(len(feature.window) for feature in self.example.features)

    def __str__(self) -> str:
        return f"question {self.example.record.id}: {self.example.record.question}"
