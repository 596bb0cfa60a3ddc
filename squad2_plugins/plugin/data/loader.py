"""The data loader."""

import logging
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from allennlp.common.util import is_distributed
from allennlp.data import DataLoader, Instance, Vocabulary

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import EvaluationSource
from squad2_plugins.core.features.batching import MAX_TOKENS, group_by_window
from squad2_plugins.core.features.preprocessing import Example, WindowFeatures
from squad2_plugins.plugin.data.augmentation import Augmenter
from squad2_plugins.plugin.data.field import QuestionBatch
from squad2_plugins.plugin.data.reader import QuestionReader, to_instance
from squad2_plugins.plugin.data.sentence_selection import SentenceSelectionConfig, select_sentences
from squad2_plugins.plugin.data.sources import (
    SourceConfig,
    parse_sources,
    read_training_windows,
    read_validation_examples,
    sample_items,
)
from squad2_plugins.plugin.process import suppress_input_error_traceback

logger = logging.getLogger(__name__)

_LENGTH_NOISE = 0.02
"""The maximum relative noise on a passage's length when sorting, so that batches differ between epochs."""

_LENGTH_BUCKET_SIZE = 4
"""Reduced passages within this many tokens are sorted by question length: padded questions are 40% of their cost."""


class _TrainingSource(NamedTuple):
    features: list[WindowFeatures]
    count_per_epoch: int
    augmenter: Augmenter

    def sample_features(self, rng: random.Random) -> list[WindowFeatures]:
        """Return an epoch's real features. Each repetition has its own window objects, and so its own batches."""
        features = sample_items(self.features, self.count_per_epoch, rng)
        while remaining_count := self.count_per_epoch - len(features):
            repeated = sample_items(self.features, remaining_count, rng)
            copies = {window: replace(window) for window in group_by_window(repeated)}
            features += [feature._replace(window=copies[feature.window]) for feature in repeated]
        return features


def _sort_by_passage_length(features: list[WindowFeatures], rng: random.Random) -> list[WindowFeatures]:
    """Sort by noisy passage length, keeping a passage's questions adjacent."""
    groups = sorted(
        group_by_window(features).items(), key=lambda item: len(item[0]) * (1 + rng.uniform(-1, 1) * _LENGTH_NOISE)
    )
    return [features[index] for _, group in groups for index in group]


@DataLoader.register("by_passage")
class PassageLoader(DataLoader):
    """Batches questions by passage length, keeping a passage's questions adjacent. Registered as `by_passage`.

    `data_path` is one file, or an object that maps source names to files or to `SourceConfig`'s keys.
    Without `shuffle`, it yields every question once. With `shuffle` it is for training, and these apply:

    - An epoch is the labelled windows plus those from `augmentation`, whose keys are `AugmentationConfig`'s.
    - `questions_per_epoch` truncates an epoch.
    - A batch is halved until each rank's shard has at most `max_tokens` passage tokens.
    - `abridgement` has `SentenceSelectionConfig`'s keys. Reduced passages come first, so a run ends on full ones.

    `batch_size` is the total over all ranks. Each batch is sharded, so all ranks take the same number of steps.
    """

    def __init__(
        self,
        reader: QuestionReader,
        data_path: Any,
        batch_size: int = 64,
        shuffle: bool = False,
        max_tokens: int = MAX_TOKENS,
        augmentation: dict[str, float] | None = None,
        questions_per_epoch: int | None = None,
        abridgement: dict[str, Any] | None = None,
    ) -> None:
        self.reader = reader
        self._batch_size, self._max_tokens, self._shuffle = batch_size, max_tokens, shuffle
        with suppress_input_error_traceback():
            self._sentence_selection = SentenceSelectionConfig(**(abridgement or {}))
        self._rank, self._world_size = (dist.get_rank(), dist.get_world_size()) if is_distributed() else (0, 1)
        self._max_epoch_size = None if questions_per_epoch is None else max(questions_per_epoch, self._world_size)
        self._seed = torch.initial_seed()  # The config's `pytorch_seed`, which is equal on all ranks.
        self._epoch = 0
        self._num_epochs: int | None = None
        self.examples: list[Example] = []
        self.features: list[WindowFeatures] = []
        """With `shuffle`, the labelled windows of all sources."""
        self.examples_by_source: dict[EvaluationSource, list[Example]] = {}
        """Without `shuffle`, the questions of each source."""
        self._training_sources: list[_TrainingSource] = []
        self._batches: list[QuestionBatch] = []
        # Augmentation can take a minute, and `set_num_epochs` batches the first epoch a second time.
        self._get_epoch_sample = lru_cache(maxsize=1)(self._sample_epoch)
        with suppress_input_error_traceback():
            sources = parse_sources(data_path, is_training=shuffle)
            if shuffle:
                self._load_training_sources(sources, augmentation or {})
            else:
                self._load_validation_sources(sources)

    def _check_question_count(self, sources: Sequence[SourceConfig], question_count: int) -> None:
        if min(question_count, self._batch_size) < self._world_size:
            raise InputError(
                f"{', '.join(str(source.path) for source in sources)}: the number of usable questions and batch_size "
                f"must both be at least the number of processes ({self._world_size}), got {question_count} usable "
                f"questions and batch_size {self._batch_size}"
            )

    def _load_training_sources(self, sources: Sequence[SourceConfig], augmentation: dict[str, float]) -> None:
        augmentation_configs = [source.get_augmentation_config(augmentation) for source in sources]
        for source, augmentation_config in zip(sources, augmentation_configs, strict=True):
            examples, labelled_windows = read_training_windows(source, self.reader)
            features = [feature for _, feature in labelled_windows]
            self.examples += examples
            self.features += features
            count = min(math.ceil(source.weight * len(features)), source.max_questions or sys.maxsize)
            augmenter = Augmenter(augmentation_config, labelled_windows, self.reader.preprocess)
            self._training_sources.append(_TrainingSource(features, count, augmenter))
            if source.name:
                logger.info("Source '%s' has %d labelled windows; an epoch uses %d", source.name, len(features), count)
        self._check_question_count(sources, sum(source.count_per_epoch for source in self._training_sources))
        self._batches = self._build_training_batches()

    def _load_validation_sources(self, sources: Sequence[SourceConfig]) -> None:
        for source in sources:
            examples = read_validation_examples(source, self.reader)
            self._check_question_count([source], len(examples))
            evaluation_source = EvaluationSource(source.name, source.weight)
            self.examples += examples
            self.examples_by_source[evaluation_source] = examples
            examples = sorted(examples, key=lambda example: (len(example.document.tokens), example.record.context))
            shards = self._shard_batches(examples, lambda example: 0)
            self._batches += [QuestionBatch.from_examples(shard, evaluation_source) for shard in shards]

    def __len__(self) -> int:
        return len(self._batches)

    def set_num_epochs(self, num_epochs: int) -> None:
        """Schedule the reduced passages at the start of a run of `num_epochs`, instead of the start of each epoch.

        Before this call, the loader's length is that of an average epoch, which the learning rate scheduler needs.
        """
        if self._shuffle and self._sentence_selection.share and num_epochs > 1:
            self._num_epochs = num_epochs
            self._batches = self._build_training_batches()

    def __iter__(self) -> Iterator[dict[str, QuestionBatch]]:
        if self._shuffle and self._epoch:
            self._batches = self._build_training_batches()
        self._epoch += 1
        return ({"questions": batch} for batch in self._batches)

    def _shard_batches[T](self, items: Sequence[T], count_tokens: Callable[[T], int]) -> Iterator[Sequence[T]]:
        """Yield this rank's shard of each batch. A remainder smaller than the world size joins the last batch."""
        world_size, first = self._world_size, 0
        token_budget = world_size * self._max_tokens
        while first < len(items):
            size = self._batch_size
            while size >= 2 * world_size and size * max(map(count_tokens, items[first : first + size])) > token_budget:
                size //= 2
            if len(items) - first - size < world_size:
                size = len(items) - first
            yield items[first + size * self._rank // world_size : first + size * (self._rank + 1) // world_size]
            first += size

    def _sample_epoch(self, epoch: int) -> tuple[list[WindowFeatures], random.Random]:
        """Draw an epoch from the seed and `epoch` alone, so that all ranks and `--recover` reproduce it."""
        rng = random.Random(f"{self._seed} {epoch}")
        real_features: list[WindowFeatures] = []
        synthetic_features: list[WindowFeatures] = []
        for source in self._training_sources:
            real_features += source.sample_features(rng)
            synthetic_features += source.augmenter(rng, source.count_per_epoch)
        logger.info("This epoch has %d real and %d synthetic examples", len(real_features), len(synthetic_features))
        features = real_features + synthetic_features
        groups = list(group_by_window(features).values())
        rng.shuffle(groups)
        return [features[index] for group in groups for index in group][: self._max_epoch_size], rng

    def _build_training_batches(self) -> list[QuestionBatch]:
        features, rng = self._get_epoch_sample(self._epoch)
        rng = copy(rng)
        reduced_fraction = self._sentence_selection.share
        if self._num_epochs:
            reduced_fraction = min(max(reduced_fraction * self._num_epochs - self._epoch, 0), 1)
        # A multiple of the batch size, so that both parts have at least one question per rank.
        reduced_count = int(reduced_fraction * max(len(features) - self._world_size, 0) / self._batch_size)
        reduced_count *= self._batch_size
        length = self._sentence_selection.length
        reduced_features = [select_sentences(feature, length, rng) for feature in features[:reduced_count]]
        reduced_features.sort(key=lambda feature: (len(feature.window) // _LENGTH_BUCKET_SIZE, len(feature.question)))
        full_features = _sort_by_passage_length(features[reduced_count:], rng)
        return self._build_shuffled_batches(reduced_features, rng) + self._build_shuffled_batches(full_features, rng)

    def _build_shuffled_batches(self, sorted_features: list[WindowFeatures], rng: random.Random) -> list[QuestionBatch]:
        batches = list(map(QuestionBatch, self._shard_batches(sorted_features, lambda feature: len(feature.window))))
        rng.shuffle(batches)
        return batches

    def iter_instances(self) -> Iterator[Instance]:
        return map(to_instance, self.examples)

    def index_with(self, vocab: Vocabulary) -> None:
        """Do nothing: the network indexes each batch with the model's vocabulary."""

    def set_target_device(self, device: torch.device) -> None:
        """Do nothing: the network creates its tensors on its own device."""
