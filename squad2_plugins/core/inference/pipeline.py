"""The inference pipeline: examples to answers, over any backend that scores windows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.batching import MAX_TOKENS, plan_batches
from squad2_plugins.core.features.preprocessing import Example, WindowFeatures
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.inference.decoding import ScoredSpan, Scores, decode_spans, merge_window_spans
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.ranking import WindowRanking
from squad2_plugins.core.text.scripts import is_non_latin, is_non_latin_question

ScoreFunction = Callable[[list[WindowFeatures]], Scores]
BatchMapFunction = Callable[
    [Callable[[list[int]], list[list[ScoredSpan]]], list[list[int]]], Iterable[list[list[ScoredSpan]]]
]


def _is_readable(features: WindowFeatures) -> bool:
    window = features.window
    return not is_non_latin_question(features.question_text) and (
        window.text.isascii() or not is_non_latin(window.text[window.starts[0] : window.ends[-1]])
    )


@dataclass(frozen=True, kw_only=True)
class InferenceConfig:
    """The settings that turn scores into answers."""

    max_answer_length: int
    """The length in tokens up to which spans are scored."""
    extend_spans: bool = True
    """Whether a span that `max_answer_length` truncated is completed, and so may exceed it."""
    calibration: NoAnswerCalibration = field(default_factory=NoAnswerCalibration)
    top_k: int = 3
    max_tokens: int = MAX_TOKENS

    def __post_init__(self) -> None:
        for name in ("max_answer_length", "top_k", "max_tokens"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise InputError(f"{name} must be a positive integer, got {value!r}")

    def with_overrides(
        self,
        *,
        no_answer_threshold: float | None = None,
        top_k: int | None = None,
        max_answer_length: int | None = None,
    ) -> InferenceConfig:
        """Return a copy with the settings that are not `None` replaced. A given `max_answer_length` is strict."""
        config = self
        if no_answer_threshold is not None:
            config = replace(config, calibration=replace(self.calibration, threshold=no_answer_threshold))
        if top_k is not None:
            config = replace(config, top_k=top_k)
        if max_answer_length is not None:
            config = replace(config, max_answer_length=max_answer_length, extend_spans=False)
        return config

    def find_window_spans(
        self, features: Sequence[WindowFeatures], score_function: ScoreFunction, mapper: BatchMapFunction = map
    ) -> list[list[ScoredSpan]]:
        """Return each window's best spans, or none if it is not in Latin script.

        `mapper` runs the batches; a thread pool's `map` runs them in parallel.
        """
        readable_indices = [index for index, window_features in enumerate(features) if _is_readable(window_features)]
        readable = [features[index] for index in readable_indices]

        def decode_batch(indices: list[int]) -> list[list[ScoredSpan]]:
            batch = [readable[index] for index in indices]
            return decode_spans(batch, score_function(batch), self.max_answer_length, self.top_k, self.extend_spans)

        batches = list(plan_batches(readable, self.max_tokens))
        window_spans: list[list[ScoredSpan]] = [[] for _ in features]
        for indices, batch_spans in zip(batches, mapper(decode_batch, batches), strict=True):
            for index, spans in zip(indices, batch_spans, strict=True):
                window_spans[readable_indices[index]] = spans
        return window_spans

    def find_spans(
        self, examples: Sequence[Example], score_function: ScoreFunction, mapper: BatchMapFunction = map
    ) -> list[list[ScoredSpan]]:
        """Return each example's best spans. In a long document, a question with no likely answer gets a second pass."""

        def read_groups(groups: list[list[WindowFeatures]]) -> list[list[list[ScoredSpan]]]:
            features = [window_features for group in groups for window_features in group]
            window_spans = iter(self.find_window_spans(features, score_function, mapper))
            return [list(islice(window_spans, len(group))) for group in groups]

        results = []
        rankings: dict[int, WindowRanking] = {}
        first_pass = read_groups([example.features for example in examples])
        for index, (example, window_spans) in enumerate(zip(examples, first_pass, strict=True)):
            if example.features and len(example.document.windows) > 1:
                rankings[index] = WindowRanking(example)
                window_spans = rankings[index].adjust_spans(example.features, window_spans)
            results.append(merge_window_spans(window_spans, self.top_k))

        groups = [ranking.select_second_pass(results[index]) for index, ranking in rankings.items()]
        for (index, ranking), group, window_spans in zip(rankings.items(), groups, read_groups(groups), strict=True):
            window_spans = ranking.adjust_spans(group, window_spans, second_pass=True)
            results[index] = merge_window_spans([results[index], *window_spans], self.top_k)
        return results

    def answer(self, examples: Sequence[Example], score_function: ScoreFunction) -> list[Answer]:
        return self.decide(examples, self.find_spans(examples, score_function))

    def decide(self, examples: Sequence[Example], example_spans: Sequence[list[ScoredSpan]]) -> list[Answer]:
        pairs = zip(examples, example_spans, strict=True)
        return [self.calibration.build_answer(example.record, spans) for example, spans in pairs]
