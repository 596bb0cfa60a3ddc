"""The dataset reader."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from allennlp.data import DatasetReader, Instance, TokenIndexer, Tokenizer

from squad2_plugins.core.features.preprocessing import Example, Preprocessor
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formats.download import resolve_data_path
from squad2_plugins.core.formats.splitting import HoldoutSplit
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig
from squad2_plugins.plugin.data.field import QuestionField
from squad2_plugins.plugin.data.tokenization import AllenNlpPreprocessor
from squad2_plugins.plugin.process import suppress_input_error_traceback


def to_instance(example: Example) -> Instance:
    return Instance({"questions": QuestionField(example)})


def to_example(instance: Instance) -> Example:
    return instance["questions"].example


@DatasetReader.register("squad2_questions")
class QuestionReader(DatasetReader):
    """Yields one instance per question of a file in any supported format, without filtering.

    Registered as `squad2_questions`. `windows` has the keys of `core.text.windows.WindowConfig`. `tokenizer` replaces
    the default tokenizer and must set character offsets. `token_indexers` feed the token embedders of the same names.
    """

    def __init__(
        self,
        windows: dict[str, Any] | None = None,
        tokenizer: Tokenizer | None = None,
        token_indexers: dict[str, TokenIndexer] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with suppress_input_error_traceback():
            window_config = WindowConfig(**(windows or {}))
        self._tokenizer = tokenizer
        self.preprocess = (
            Preprocessor(window_config)
            if tokenizer is None and not token_indexers
            else AllenNlpPreprocessor(window_config, tokenizer, token_indexers or {})
        )

    def read_records(self, file_path: str | HoldoutSplit, labelled_for: str | None = None) -> list[Record]:
        """Read the whole file, on every rank. If `labelled_for` names a purpose, an unlabelled file raises an error."""
        with suppress_input_error_traceback():
            questions = read_questions(resolve_data_path(str(file_path)))
            print(questions.summary(), file=sys.stderr)
            if labelled_for:
                questions.require_labels(labelled_for)
            records = (
                file_path.select_records(questions.records)
                if isinstance(file_path, HoldoutSplit)
                else questions.records
            )
            return records[: self.max_instances]

    def read_examples(self, file_path: str | HoldoutSplit) -> Iterator[Example]:
        with suppress_input_error_traceback():
            yield from self.preprocess(self.read_records(file_path))

    def get_unexportable_parts(self) -> list[str]:
        """Return one message for each setting that an exported model cannot reproduce."""
        if self._tokenizer is None:
            return []
        name = type(self._tokenizer).__name__
        return [f"dataset_reader.tokenizer ({name}): an exported model uses the default tokenizer"]

    def build_instance(self, example: Example) -> Instance:
        return to_instance(example)

    def _read(self, file_path: str) -> Iterable[Instance]:
        return map(self.build_instance, self.read_examples(file_path))

    def text_to_instance(self, question: str, context: str) -> Instance:
        return self.build_instance(next(self.preprocess([Record(0, question, context)])))
