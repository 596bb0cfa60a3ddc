"""The predictor of `allennlp predict`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count

from allennlp.data import Instance
from allennlp.predictors import Predictor
from torch import nn

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER, Example, get_window_label
from squad2_plugins.core.formats import parse_request
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.records import Record
from squad2_plugins.core.replies import JsonDict, group_answers
from squad2_plugins.core.text.tokenizer import Tokens, split_tokens
from squad2_plugins.plugin.data.reader import QuestionReader, to_example, to_instance
from squad2_plugins.plugin.models.reader_model import ReaderModel
from squad2_plugins.plugin.models.word_level import WordLevelNetwork
from squad2_plugins.plugin.process import configure_process, suppress_input_error_traceback

NULL_TOKEN = "<null>"

_INPUT_FORMAT_HINT = (
    "Each line must be a JSON object with a question and a context. "
    "For SQuAD files, spreadsheets and other formats, add --use-dataset-reader"
)


def build_output_line(answer: Answer) -> JsonDict:
    return {**answer.to_json(), "best_span_str": answer.answer}


def _get_token_texts(tokens: Tokens) -> list[str]:
    return [tokens.text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def _clip_span(window: Tokens, span: ScoredSpan) -> tuple[int, int]:
    return max(span.start, int(window.starts[0])), min(span.end, int(window.ends[-1]))


def _count_overlap(window: Tokens, span: ScoredSpan) -> int:
    start, end = _clip_span(window, span)
    return end - start


@Predictor.register("squad2_answers")
class AnswerPredictor(Predictor):
    """Answers with offsets, scores and the `top_k` best spans. Registered as `squad2_answers`.

    An omitted setting defaults to the archive's. An input line without an `id` gets its 1-based line number.
    """

    def __init__(
        self,
        model: ReaderModel,
        dataset_reader: QuestionReader,
        frozen: bool = True,
        no_answer_threshold: float | None = None,
        top_k: int | None = None,
        max_answer_length: int | None = None,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        configure_process()
        with suppress_input_error_traceback():
            self._inference_config = model.inference_config.with_overrides(
                no_answer_threshold=no_answer_threshold, top_k=top_k, max_answer_length=max_answer_length
            )
        self._line_numbers = count(1)

    def _parse_records(self, inputs: JsonDict, number: int = 1) -> list[Record]:
        with suppress_input_error_traceback():
            try:
                return parse_request(inputs, number)
            except InputError as error:
                raise InputError(f"input {number}: {error}. {_INPUT_FORMAT_HINT}") from error

    def load_line(self, line: str) -> JsonDict:
        number = next(self._line_numbers)
        with suppress_input_error_traceback():
            try:
                inputs = json.loads(line.removeprefix("\ufeff"))
            except ValueError as error:
                raise InputError(f"input {number} is not JSON: {line.strip()[:60]!r}. {_INPUT_FORMAT_HINT}") from error
        self._parse_records(inputs, number)
        return inputs if inputs.get("id") is not None else {**inputs, "id": number}

    def _predict_examples(self, examples: Sequence[Example]) -> list[JsonDict]:
        spans_by_example = self._model.find_spans(examples, self._inference_config)
        return list(map(build_output_line, self._inference_config.decide(examples, spans_by_example)))

    def predict(self, question: str, passage: str) -> JsonDict:
        """Answer one question, with the signature of allennlp-models' reading comprehension predictor."""
        return self.predict_json({"question": question, "passage": passage})

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        record_groups = [self._parse_records(request, number) for number, request in enumerate(inputs, 1)]
        examples = list(self._dataset_reader.preprocess(chain.from_iterable(record_groups)))
        return group_answers(inputs, record_groups, self._predict_examples(examples))

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        return self._predict_examples([to_example(instance) for instance in instances])

    def json_to_labeled_instances(self, inputs: JsonDict) -> list[Instance]:
        """For interpreters: each question with the window of its best span, labelled with the model's own answer."""
        examples = list(self._dataset_reader.preprocess(self._parse_records(inputs)))
        instances = []
        for example, spans in zip(examples, self._model.find_spans(examples, self._inference_config), strict=True):
            if not spans:
                raise InputError("cannot interpret a question without candidates: the text is blank or unsupported")
            best_span = spans[0]
            window = max(example.document.windows, key=partial(_count_overlap, span=best_span))
            abstains = self._inference_config.calibration.should_abstain(best_span)
            label = NO_ANSWER if abstains else get_window_label(window, [_clip_span(window, best_span)])
            features = example.features[0]._replace(window=window, label=label)
            instances.append(to_instance(Example(replace(example.record, golds=None), example.document, [features])))
        return instances

    def interpreted_tokens(self, inputs: JsonDict) -> dict[str, dict[str, list[str]]]:
        """Return the tokens that an interpreter's scores refer to, under the same keys: question, then passage."""
        tokens = {}
        for number, instance in enumerate(self.json_to_labeled_instances(inputs), 1):
            example = to_example(instance)
            features = example.features[0]
            question = features.question_tokens
            question_texts = split_tokens(example.record.question) if question is None else _get_token_texts(question)
            tokens[f"instance_{number}"] = {
                "grad_input_1": [NULL_TOKEN, *question_texts[: len(features.question)]],
                "grad_input_2": [NULL_TOKEN, *_get_token_texts(features.window)],
            }
        return tokens

    def get_interpretable_layer(self) -> nn.Module:
        if not isinstance(network := self._model.network, WordLevelNetwork):
            raise InputError(f"interpreters require a word_level network, got {type(network).__name__}")
        return network.gather

    def get_interpretable_text_field_embedder(self) -> nn.Module:
        """Interpreters hook this module only to find wordpiece offsets, which a word-level network does not have."""
        return nn.Identity()
