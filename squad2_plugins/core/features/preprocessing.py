"""Conversion of records to examples, with one `WindowFeatures` per pair of question and retrieved window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from squad2_plugins.core.limits import check_lengths
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.tokenizer import Tokens, tokenize, tokenize_question
from squad2_plugins.core.text.windows import Document, WindowConfig

NO_ANSWER = (0, 0)
NO_LABEL = (-1, -1)


class SoftTarget(NamedTuple):
    """A label and its weight in a training window's target distribution."""

    label: tuple[int, int]
    weight: float
    is_conditional: bool = False
    """Whether the loss uses the span's probability given that the window has an answer."""


class WindowFeatures(NamedTuple):
    question: np.ndarray
    """The question's `WORD` records, without case or final punctuation."""
    window: Tokens
    label: tuple[int, int] = NO_LABEL
    """The answer's first and last position, where position 0 is the null token."""
    question_text: str = ""
    question_tokens: Tokens | None = None
    """The tokens behind `question`, if the dataset reader has an AllenNLP tokenizer or token indexers."""
    targets: tuple[SoftTarget, ...] = ()
    """If not empty, training uses these instead of `label`. Their weights sum to 1."""
    competing_windows: tuple[Tokens, ...] = ()
    """Windows without the answer that share one softmax with `window` in training."""


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    record: Record
    document: Document
    features: list[WindowFeatures]
    """Empty if the question or the document is blank."""


def get_gold_spans(record: Record, document: Document) -> list[tuple[int, int]]:
    """Return the character spans of the aligned gold answers, extended to token boundaries.

    Answers that contain a letter or a digit come first.
    """
    tokens = document.tokens
    golds = sorted(record.golds or (), key=lambda gold: not any(map(str.isalnum, gold.text)))
    token_spans = (tokens.char_span_to_token_span(*gold.span) for gold in golds if gold.span)
    return [(int(tokens.starts[first]), int(tokens.ends[last])) for first, last in filter(None, token_spans)]


def get_window_label(window: Tokens, spans: list[tuple[int, int]]) -> tuple[int, int]:
    """Return the positions of the first of `spans` that `window` contains.

    Without such a span, return `NO_LABEL` if one overlaps the window, and otherwise `NO_ANSWER`.
    """
    label = NO_ANSWER
    for start, end in spans:
        if token_span := window.char_span_to_token_span(start, end):
            if _contains_span(window, start, end):
                return token_span[0] + 1, token_span[1] + 1
            label = NO_LABEL
    return label


def _contains_span(window: Tokens, start: int, end: int) -> bool:
    return bool(window.starts[0] <= start and end <= window.ends[-1])


class Preprocessor:
    """Converts records to examples. It caches the latest document, because consecutive calls often share it.

    To use another tokenizer, override `tokenize_text` and `encode_question`.
    """

    def __init__(self, window_config: WindowConfig) -> None:
        self.window_config = window_config
        self._latest_document = Document("", window_config)

    def tokenize_text(self, text: str) -> Tokens:
        return tokenize(text)

    def encode_question(self, text: str) -> tuple[np.ndarray, Tokens | None]:
        """Return the `question` and `question_tokens` of a `WindowFeatures`."""
        return tokenize_question(text), None

    def __call__(self, records: Iterable[Record]) -> Iterator[Example]:
        latest_document = self._latest_document
        documents = {latest_document.text: latest_document}
        for record in records:
            check_lengths(record.question, record.context)
            if (document := documents.get(record.context)) is None:
                document = Document(record.context, self.window_config, self.tokenize_text(record.context))
                self._latest_document = documents[record.context] = document
            question, question_tokens = self.encode_question(record.question)
            windows = document.retrieve_windows(question) if len(question) else []
            spans = get_gold_spans(record, document) if record.golds else []
            is_labelled = bool(spans) or record.golds == ()
            features = [
                WindowFeatures(
                    question,
                    window,
                    get_window_label(window, spans) if is_labelled else NO_LABEL,
                    record.question,
                    question_tokens,
                )
                for window in windows
            ]
            yield Example(record, document, features)


def select_training_windows(example: Example, max_negatives: int = 2) -> list[WindowFeatures]:
    """Return one window with the answer and the `max_negatives` best-ranked windows without it.

    The limit keeps no-answer labels from dominating a long document.
    """
    record, document, features = example.record, example.document, example.features
    if len(document.windows) <= 1 or not features:
        return [feature for feature in features if feature.label != NO_LABEL]
    spans = get_gold_spans(record, document)
    answer_texts = [document.text[start:end] for start, end in spans]
    # A window that contains the answer text at another offset may also answer the question, so it is no negative.
    negatives = [
        feature
        for feature in features
        if feature.label == NO_ANSWER
        and all(
            document.text.find(text, feature.window.starts[0], feature.window.ends[-1]) < 0 for text in answer_texts
        )
    ][:max_negatives]
    if not spans:
        return negatives
    start, end = spans[0]
    window = next((window for window in document.windows if _contains_span(window, start, end)), None)
    if window is None:
        first, last = document.tokens.char_span_to_token_span(start, end) or NO_LABEL
        margin = document.window_config.overlap
        window = document.tokens.slice_tokens(
            max(first - margin, 0), min(last + 1, first + document.window_config.whole) + margin
        )
        end = min(end, int(window.ends[-1]))
    return [features[0]._replace(window=window, label=get_window_label(window, [(start, end)])), *negatives]
