"""The question sets and the scoring rule that collection_accuracy.py and fit_ranking.py share."""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from squad2_plugins.core.evaluation.metrics import compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record


class Question(NamedTuple):
    split: str
    """`tune` and `test` are the halves of 200 questions. `extra` has further questions for tuning."""
    kind: str
    question: str
    answers: list[str]
    """Empty if there is no answer. For a list, its first items."""
    file: str | None


def read_model_labelled_questions(*splits: str) -> list[Question]:
    lines = Path(__file__).with_name("collection_questions.jsonl").read_text(encoding="utf-8").splitlines()
    return [question for line in lines if (question := Question(**json.loads(line))).split in splits]


def _join_words(text: str) -> str:
    return f" {' '.join(re.findall(r'[^\W_]+', text.lower()))} "


def is_correct(prediction: str, answers: Sequence[str]) -> bool:
    """Return whether `prediction` has a token F1 of 0.5 with an expected text, or contains its words in a row."""
    if not prediction or not answers:
        return False
    contains_answer = any(_join_words(answer) in _join_words(prediction) for answer in answers)
    return contains_answer or compute_answer_metrics(prediction, answers).f1 >= 0.5


def prepare_squad_collection(dev_path: Path, directory: Path) -> dict[str, list[Record]]:
    """Write each article to a text file. Return the shuffled questions of alternate articles, as `tune` and `test`."""
    articles: dict[str, list[Record]] = {}
    for record in read_questions(dev_path).records:
        articles.setdefault(record.title, []).append(record)
    splits: dict[str, list[Record]] = {"tune": [], "test": []}
    for index, (title, records) in enumerate(articles.items()):
        paragraphs = dict.fromkeys(record.context for record in records)
        (directory / f"{title}.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
        splits["test" if index % 2 else "tune"] += records
    for records in splits.values():
        random.Random(0).shuffle(records)
    return splits
