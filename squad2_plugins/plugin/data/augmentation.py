"""Synthetic training examples, generated from the real ones for each epoch."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.mismatched import has_generic_questions
from squad2_plugins.core.evaluation.off_topic import TRAINING_PASSAGES
from squad2_plugins.core.features.preprocessing import (
    NO_ANSWER,
    Example,
    Preprocessor,
    WindowFeatures,
    select_training_windows,
)
from squad2_plugins.core.records import Record
from squad2_plugins.core.text import token_features
from squad2_plugins.core.text.tokenizer import Tokens
from squad2_plugins.core.text.windows import Document
from squad2_plugins.plugin.data.synthetic import layouts, question_rewrites
from squad2_plugins.plugin.data.synthetic.hard_negatives import HardNegativeMiner

LabelledWindow = tuple[Example, WindowFeatures]
_Transform = Callable[[Example, WindowFeatures, random.Random], WindowFeatures | None]

_MAX_ATTEMPTS_PER_QUESTION = 20
_COMPETING_WINDOW_COUNT = 2
_UNANSWERABLE_FRACTION = 0.25
"""Of rewritten questions and table rows. Without such examples, their form alone would imply an answer."""
_IS_ENTITY_SHAPE = np.isin(
    np.arange(token_features.NUM_SHAPES),
    [
        token_features.TITLE,
        token_features.UPPER,
        token_features.SMALL_NUMBER,
        token_features.YEAR,
        token_features.NUMBER,
    ],
)


@dataclass(frozen=True, kw_only=True)
class AugmentationConfig:
    """The number of questions of each kind to add, as a fraction of the number of real questions."""

    other_article: float = 0.0
    """Pairs a question with a passage of another article: of a random sample, the one with most stem overlap.

    If the source's questions are generic, so that other articles answer them, one of the two is off-topic instead."""
    other_passage: float = 0.0
    """Pairs a question with another passage of its own article that does not contain its answer."""
    swapped_name: float = 0.0
    """Replaces a name or number that the question shares with the answer's sentence by another from the passage."""
    swapped_word: float = 0.0
    """Replaces a word by one that the file's unanswerable questions substitute for it, such as its antonym."""
    hard_mismatch: float = 0.0
    """Pairs a question with the passage of its source that matches it best without answering it."""
    shared_softmax: float = 0.0
    """Scores a question's passage and up to two such passages under one softmax."""
    keyword_query: float = 0.0
    """Reduces a question to a search query."""
    dropped_words: float = 0.0
    """Drops a phrase or a first name that is not needed to identify the answer."""
    paraphrased_words: float = 0.0
    """Replaces words that the question shares with the passage by synonyms."""
    heading: float = 0.0
    """Prefixes the passage with a heading."""
    list_items: float = 0.0
    """Formats an enumeration or some sentences of the passage as a list."""
    table_row: float = 0.0
    """Replaces the passage by a table row made from its questions and answers."""

    @classmethod
    def from_json(cls, fractions: Mapping[str, float]) -> AugmentationConfig:
        kinds = [field.name for field in fields(cls)]
        for kind, fraction in fractions.items():
            if kind not in kinds:
                raise InputError(f"augmentation has no key '{kind}'; expected any of {kinds}")
            if not isinstance(fraction, int | float) or not fraction >= 0:
                raise InputError(f"augmentation.{kind} must be a number of at least 0, got {fraction!r}")
        return cls(**fractions)


def _get_answer_sentence_mask(feature: WindowFeatures) -> np.ndarray:
    sentence_indices = feature.window.get_sentence_indices()
    return sentence_indices == sentence_indices[feature.label[0] - 1]


def _find_substitutions(
    features: Sequence[WindowFeatures], preprocessor: Preprocessor
) -> dict[int, list[tuple[int, str]]]:
    """Map a word's key to the key and text of each word that unanswerable questions substitute for it.

    A substitution is a question word that is absent from the passage and has the same two neighbours as a passage
    word. A pair of words is kept if it occurs in both directions, which excludes typing errors; is rare in answerable
    questions; and accounts for more than 0.3% of the occurrences of each word.
    """
    unanswerable_counts: Counter[tuple[int, int]] = Counter()
    answerable_counts: Counter[tuple[int, int]] = Counter()
    word_counts: Counter[int] = Counter()
    occurrences: dict[int, tuple[str, int]] = {}
    window = None
    for feature in features:
        if feature.window is not window:
            window = feature.window
            keys = window.words["key"].tolist()
            key_by_neighbours = {(left, right): key for left, key, right in zip(keys, keys[1:], keys[2:], strict=False)}
            passage_stems = set(window.words["stem"].tolist())
        question_keys = feature.question["key"].tolist()
        word_counts.update(question_keys)
        counts = unanswerable_counts if feature.label == NO_ANSWER else answerable_counts
        for index, stem in enumerate(feature.question["stem"][1:-1].tolist(), 1):
            if stem in passage_stems:
                continue
            key = key_by_neighbours.get((question_keys[index - 1], question_keys[index + 1]))
            if key and key not in question_keys:
                counts[key, question_keys[index]] += 1
                occurrences[question_keys[index]] = feature.question_text, index
    substitutions = defaultdict(list)
    for (old_key, new_key), count in unanswerable_counts.items():
        reverse_count = unanswerable_counts[new_key, old_key]
        answerable_count = answerable_counts[old_key, new_key] + answerable_counts[new_key, old_key]
        min_count = max(5 * answerable_count, 0.003 * max(word_counts[old_key], word_counts[new_key]))
        if reverse_count and count + reverse_count > min_count:
            text, index = occurrences[new_key]
            tokens = preprocessor.tokenize_text(text)
            substitutions[old_key].append((new_key, text[tokens.starts[index] : tokens.ends[index]]))
    return dict(substitutions)


class Augmenter:
    """Generates features from `labelled_windows`. `preprocessor` tokenizes the edited questions."""

    def __init__(
        self, config: AugmentationConfig, labelled_windows: Sequence[LabelledWindow], preprocessor: Preprocessor
    ) -> None:
        self._labelled_windows, self._preprocessor = labelled_windows, preprocessor
        self._answerable_windows = [
            (example, feature)
            for example, feature in labelled_windows
            if example.record.golds and feature.label != NO_ANSWER
        ]
        self._windows_by_title: dict[str, list[LabelledWindow]] = defaultdict(list)
        for example, feature in labelled_windows:
            self._windows_by_title[example.record.title].append((example, feature))
        features = [feature for _, feature in labelled_windows]
        self._substitutions = _find_substitutions(features, preprocessor) if config.swapped_word else {}
        answerable = self._answerable_windows
        labelled = [pair for pair in labelled_windows if pair[0].record.golds is not None]
        is_generic = config.other_article and has_generic_questions([example.record for example, _ in answerable])
        pair_with_unrelated = self._pair_with_off_topic_text if is_generic else self._pair_with_other_article
        self._transforms: list[tuple[_Transform, float, list[LabelledWindow]]] = [
            (pair_with_unrelated, config.other_article, answerable),
            (self._pair_with_other_passage, config.other_passage, answerable),
            (self._swap_entity, config.swapped_name, answerable),
            (self._swap_word, config.swapped_word, answerable),
            (self._pair_with_hard_negative, config.hard_mismatch, answerable),
            (self._add_competing_windows, config.shared_softmax, answerable),
            (partial(self._rewrite_question, question_rewrites.rewrite_as_keywords), config.keyword_query, answerable),
            (partial(self._rewrite_question, question_rewrites.drop_modifier), config.dropped_words, answerable),
            (partial(self._rewrite_question, question_rewrites.paraphrase_words), config.paraphrased_words, answerable),
            (partial(self._format_passage, layouts.add_heading), config.heading, labelled),
            (partial(self._format_passage, layouts.format_as_list), config.list_items, labelled),
            (self._build_table_row, config.table_row, answerable),
        ]

    def __call__(self, rng: random.Random, real_count: int | None = None) -> list[WindowFeatures]:
        """Generate the features of an epoch with `real_count` real windows, by default all of them.

        A kind yields fewer than configured if too few questions qualify for it.
        """
        real_count = len(self._labelled_windows) if real_count is None else real_count
        features: list[WindowFeatures] = []
        for transform, fraction, pairs in self._transforms if self._answerable_windows else []:
            count = round(fraction * real_count)
            target_count = len(features) + count
            for _ in range(_MAX_ATTEMPTS_PER_QUESTION * count):
                if (feature := transform(*rng.choice(pairs), rng)) is not None:
                    features.append(feature)
                    if len(features) == target_count:
                        break
        return features

    def _pair_with_closest_window(
        self, example: Example, feature: WindowFeatures, candidates: Sequence[LabelledWindow]
    ) -> WindowFeatures | None:
        answer_texts = [gold.text.strip() for gold in example.record.golds or ()]
        windows = [
            other_feature.window
            for other_example, other_feature in candidates
            if other_example.document is not example.document
            and not any(text in other_example.record.context for text in answer_texts)
        ]
        if not windows:
            return None
        question_stems = set(feature.question["stem"].tolist())
        closest = max(windows, key=lambda window: len(question_stems.intersection(window.words["stem"].tolist())))
        return feature._replace(window=closest, label=NO_ANSWER, targets=())

    def _pair_with_other_article(
        self, example: Example, feature: WindowFeatures, rng: random.Random
    ) -> WindowFeatures | None:
        # A title that all records share does not identify an article.
        title = example.record.title if len(self._windows_by_title) > 1 else ""
        sample = rng.choices(self._labelled_windows, k=rng.choice((1, 4, 16)))
        candidates = [pair for pair in sample if not title or pair[0].record.title != title]
        return self._pair_with_closest_window(example, feature, candidates)

    def _pair_with_off_topic_text(
        self, example: Example, feature: WindowFeatures, rng: random.Random
    ) -> WindowFeatures | None:
        # Joining up to three passages varies the length, which would otherwise identify them.
        questions = rng.sample(list(TRAINING_PASSAGES), rng.randint(1, 3))
        if rng.random() < 0.5:
            context = " ".join(TRAINING_PASSAGES[question] for question in questions)
            return feature._replace(window=self._preprocessor.tokenize_text(context), label=NO_ANSWER, targets=())
        return self._build_unanswerable_feature(questions[0], feature.window)

    def _pair_with_other_passage(
        self, example: Example, feature: WindowFeatures, rng: random.Random
    ) -> WindowFeatures | None:
        candidates = rng.choices(self._windows_by_title[example.record.title], k=2)
        return self._pair_with_closest_window(example, feature, candidates)

    @cached_property
    def _miner(self) -> HardNegativeMiner:
        return HardNegativeMiner([example for example, _ in self._labelled_windows])

    def _pair_with_hard_negative(
        self, example: Example, feature: WindowFeatures, rng: random.Random
    ) -> WindowFeatures | None:
        windows = self._miner.find_windows(example, feature, 1)
        return feature._replace(window=windows[0], label=NO_ANSWER, targets=()) if windows else None

    def _add_competing_windows(
        self, example: Example, feature: WindowFeatures, rng: random.Random
    ) -> WindowFeatures | None:
        windows = self._miner.find_windows(example, feature, _COMPETING_WINDOW_COUNT)
        return feature._replace(competing_windows=tuple(windows)) if windows else None

    def _rewrite_question(
        self,
        rewrite: Callable[[WindowFeatures, random.Random], str | None],
        example: Example,
        feature: WindowFeatures,
        rng: random.Random,
    ) -> WindowFeatures | None:
        if (text := rewrite(feature, rng)) is None:
            return None
        question, question_tokens = self._preprocessor.encode_question(text)
        feature = feature._replace(question=question, question_text=text, question_tokens=question_tokens)
        is_mismatched = rng.random() < _UNANSWERABLE_FRACTION
        return self._pair_with_hard_negative(example, feature, rng) if is_mismatched else feature

    def _preprocess_record(self, record: Record | None) -> WindowFeatures | None:
        """Return the labelled features of a record whose context is one window, and otherwise `None`."""
        if record is None:
            return None
        example = next(self._preprocessor([record]))
        features = select_training_windows(example) if len(example.document.windows) == 1 else []
        return features[0] if features else None

    def _format_passage(
        self,
        format_record: Callable[[Record, Tokens, random.Random], Record | None],
        example: Example,
        feature: WindowFeatures,
        rng: random.Random,
    ) -> WindowFeatures | None:
        if len(example.document.windows) > 1:
            return None
        return self._preprocess_record(format_record(example.record, example.document.tokens, rng))

    @cached_property
    def _records_by_document(self) -> dict[Document, list[Record]]:
        records = defaultdict(list)
        for example, _ in self._answerable_windows:
            records[example.document].append(example.record)
        return records

    def _build_table_row(self, example: Example, feature: WindowFeatures, rng: random.Random) -> WindowFeatures | None:
        siblings = self._records_by_document[example.document]
        is_answerable = rng.random() >= _UNANSWERABLE_FRACTION
        return self._preprocess_record(layouts.build_table_row(example.record, siblings, is_answerable, rng))

    def _replace_question_tokens(self, feature: WindowFeatures, first: int, stop: int, new_text: str) -> WindowFeatures:
        """Return an unanswerable copy of `feature` with the question tokens in [first, stop) replaced by `new_text`."""
        tokens = self._preprocessor.tokenize_text(feature.question_text)
        text = tokens.text[: tokens.starts[first]] + new_text + tokens.text[tokens.ends[stop - 1] :]
        return self._build_unanswerable_feature(text, feature.window)

    def _build_unanswerable_feature(self, question_text: str, window: Tokens) -> WindowFeatures:
        question, question_tokens = self._preprocessor.encode_question(question_text)
        return WindowFeatures(question, window, NO_ANSWER, question_text, question_tokens)

    def _swap_entity(self, example: Example, feature: WindowFeatures, rng: random.Random) -> WindowFeatures | None:
        window = feature.window
        keys, shapes = window.words["key"], window.words["shape"]
        is_entity = _IS_ENTITY_SHAPE[shapes] & ~window.is_sentence_start
        in_answer_sentence = _get_answer_sentence_mask(feature)
        question_keys = feature.question["key"].tolist()
        is_source = is_entity & in_answer_sentence
        shape_by_key = dict(zip(keys[is_source].tolist(), shapes[is_source].tolist(), strict=True))
        entity_indices = [index for index, key in enumerate(question_keys) if key in shape_by_key]
        if not entity_indices:
            return None
        first = stop = rng.choice(entity_indices)
        while first - 1 in entity_indices:
            first -= 1
        while stop in entity_indices:
            stop += 1
        excluded_keys = {*keys[in_answer_sentence].tolist(), *question_keys}
        is_entity_start = is_entity & ~np.roll(is_entity, 1) & (shapes == shape_by_key[question_keys[first]])
        candidates = [index for index in np.flatnonzero(is_entity_start).tolist() if keys[index] not in excluded_keys]
        if not candidates:
            return None
        start = end = rng.choice(candidates)
        while end < len(window) and is_entity[end]:
            end += 1
        entity_text = window.text[window.starts[start] : window.ends[end - 1]]
        return self._replace_question_tokens(feature, first, stop, entity_text)

    def _swap_word(self, example: Example, feature: WindowFeatures, rng: random.Random) -> WindowFeatures | None:
        sentence_keys = set(feature.window.words["key"][_get_answer_sentence_mask(feature)].tolist())
        question_keys = feature.question["key"].tolist()
        indices = [
            index for index, key in enumerate(question_keys) if key in sentence_keys and key in self._substitutions
        ]
        if not indices:
            return None
        index = rng.choice(indices)
        new_key, new_text = rng.choice(self._substitutions[question_keys[index]])
        return None if new_key in sentence_keys else self._replace_question_tokens(feature, index, index + 1, new_text)
