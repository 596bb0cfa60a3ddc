"""The files of `train_data_path` and `validation_data_path`, with their weights and teacher labels."""

import math
import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from allennlp.common import Params

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import Example, select_training_windows
from squad2_plugins.core.formats.splitting import HoldoutSplit
from squad2_plugins.plugin.data.augmentation import AugmentationConfig, LabelledWindow
from squad2_plugins.plugin.data.reader import QuestionReader
from squad2_plugins.plugin.data.synthetic.question_generation import GENERATORS, generate_records, read_passages
from squad2_plugins.plugin.data.teacher import read_teacher_labels, select_distillation_windows

_VALIDATION_KEYS = ("path", "weight", "max_questions")


@dataclass(frozen=True, kw_only=True)
class SourceConfig:
    """One file of a data path. The field names, except `name`, are config keys."""

    name: str = ""
    """Empty if the data path is one file instead of an object."""
    path: str | HoldoutSplit
    weight: float = 1.0
    """In training, the mean number of times that an epoch uses each question. In validation, the file's weight."""
    max_questions: int | None = None
    """The maximum number of questions in an epoch, before augmentation, or in validation."""
    augmentation: Mapping[str, float] = field(default_factory=dict)
    """Overrides keys of the loader's `augmentation`."""
    generate_questions: Sequence[str] = ()
    """Keys of `GENERATORS`. If set, `path` is JSON Lines of passages, and rules make the questions."""
    teacher_path: str | None = None
    """The JSON Lines that `squad2 answer` wrote for `path`, or for a part of it."""
    teacher_weight: float = 0.5
    """The teacher's fraction of a labelled question's target. It is 1 for an unlabelled question."""
    trust_teacher_abstentions: bool = False

    def __post_init__(self) -> None:
        checks = {
            "path": (isinstance(self.path, str | HoldoutSplit), "a string"),
            "weight": (isinstance(self.weight, int | float) and 0 <= self.weight < math.inf, "a number of at least 0"),
            "max_questions": (
                self.max_questions is None or (isinstance(self.max_questions, int) and self.max_questions > 0),
                "a positive integer",
            ),
            "augmentation": (isinstance(self.augmentation, Mapping), "an object"),
            "generate_questions": (
                isinstance(self.generate_questions, list | tuple)
                and all(kind in list(GENERATORS) for kind in self.generate_questions),
                f"a list of any of {list(GENERATORS)}",
            ),
            "teacher_path": (
                self.teacher_path is None or (isinstance(self.teacher_path, str) and not self.generate_questions),
                "a string, in a source without generate_questions",
            ),
            "teacher_weight": (
                isinstance(self.teacher_weight, int | float) and 0 <= self.teacher_weight <= 1,
                "a number from 0 to 1",
            ),
            "trust_teacher_abstentions": (isinstance(self.trust_teacher_abstentions, bool), "true or false"),
        }
        for key, (is_valid, expected) in checks.items():
            if not is_valid:
                raise InputError(f"source '{self.name}': {key} must be {expected}, got {getattr(self, key)!r}")

    def get_augmentation_config(self, defaults: Mapping[str, float]) -> AugmentationConfig:
        return AugmentationConfig.from_json({**defaults, **self.augmentation})


def parse_sources(data_path: Any, is_training: bool) -> list[SourceConfig]:
    """Parse a path, or an object that maps names to paths or to `SourceConfig`s. Omit sources of weight 0."""
    if isinstance(data_path, HoldoutSplit) and isinstance(data_path.path, Mapping):
        sources = parse_sources(data_path.path, is_training=True)
        generated_sources = [source for source in sources if source.generate_questions and is_training]
        return generated_sources + [
            replace(source, path=HoldoutSplit(str(source.path), data_path.held_out))
            for source in sources
            if not source.generate_questions
        ]
    if isinstance(data_path, Params):
        data_path = data_path.as_dict(quiet=True)
    if isinstance(data_path, list):
        raise InputError(f'a data path must be a string or an object such as {{"name": "file.json"}}, got {data_path}')
    if not isinstance(data_path, Mapping):
        return [SourceConfig(path=data_path if isinstance(data_path, HoldoutSplit) else str(data_path))]
    keys = [key.name for key in fields(SourceConfig)][1:] if is_training else _VALIDATION_KEYS
    sources = []
    for name, value in data_path.items():
        settings = value if isinstance(value, Mapping) else {"path": value}
        if "path" not in settings or settings.keys() - keys:
            raise InputError(
                f"source '{name}': expected the key path and any of {list(keys[1:])}, got {list(settings)}"
            )
        sources.append(SourceConfig(name=name, **settings))
    if not (sources := [source for source in sources if source.weight]):
        raise InputError(f"a data path needs a source with a positive weight, got {dict(data_path)}")
    return sources


def sample_items[T](items: Sequence[T], max_count: int, rng: random.Random) -> list[T]:
    """Return a sample of at most `max_count` items, in their original order."""
    if max_count >= len(items):
        return list(items)
    return [items[index] for index in sorted(rng.sample(range(len(items)), max_count))]


def read_validation_examples(source: SourceConfig, reader: QuestionReader) -> list[Example]:
    """Read a fixed sample of the labelled questions. Only a named source may contain unlabelled ones."""
    records = reader.read_records(source.path, labelled_for=None if source.name else "scoring")
    records = [record for record in records if record.golds is not None]
    return list(reader.preprocess(sample_items(records, source.max_questions or len(records), random.Random(0))))


def read_training_windows(source: SourceConfig, reader: QuestionReader) -> tuple[list[Example], list[LabelledWindow]]:
    """Return the examples that have a gold or a teacher label, and their training windows."""
    if source.generate_questions:
        records = generate_records(read_passages(Path(str(source.path))), source.generate_questions)
        records = records[: reader.max_instances]
    else:
        records = reader.read_records(source.path, labelled_for=None if source.name else "training")
    teacher_labels = read_teacher_labels(source.teacher_path, records) if source.teacher_path else {}
    usable_records = [record for record in records if record.golds is not None or record.id in teacher_labels]
    if skipped_count := len(records) - len(usable_records):
        print(
            f"source '{source.name}': skipped {skipped_count:,} of {len(records):,} questions, which have neither an "
            "answer nor a line in teacher_path",
            file=sys.stderr,
        )
    examples = list(reader.preprocess(usable_records))
    labelled_windows: list[LabelledWindow] = []
    for example in examples:
        if (teacher_label := teacher_labels.get(example.record.id)) is None:
            labelled_windows += [(example, feature) for feature in select_training_windows(example)]
        else:
            labelled_windows += select_distillation_windows(
                example, teacher_label, source.teacher_weight, source.trust_teacher_abstentions
            )
    return examples, labelled_windows
