"""The official SQuAD 2.0 metrics, and AvNA."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


class AnswerMetrics(NamedTuple):
    """The metrics of one prediction. `exact` and `f1` range from 0 to 1."""

    exact: float
    f1: float
    answerable: bool
    answered: bool


def get_answer_words(text: str) -> list[str]:
    """Return the words that scoring compares: lower case, without ASCII punctuation or articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def _compute_f1(predicted_words: list[str], gold_words: list[str]) -> float:
    if predicted_words == gold_words:
        return 1.0
    num_shared = sum((Counter(predicted_words) & Counter(gold_words)).values())
    if not num_shared:
        return 0.0
    precision, recall = num_shared / len(predicted_words), num_shared / len(gold_words)
    return 2 * precision * recall / (precision + recall)


def compute_answer_metrics(prediction: str, golds: Sequence[str]) -> AnswerMetrics:
    """Score against the best gold. As in the official script, golds that normalize to nothing are dropped."""
    predicted_words = get_answer_words(prediction)
    normalized_golds = [words for words in map(get_answer_words, set(golds)) if words] or [[]]
    f1 = max(_compute_f1(predicted_words, gold_words) for gold_words in normalized_golds)
    return AnswerMetrics(float(predicted_words in normalized_golds), f1, bool(golds), bool(prediction))


def _compute_percentage(values: Sequence[float]) -> float:
    return 100.0 * math.fsum(values) / len(values)


def aggregate_metrics(results: Sequence[AnswerMetrics]) -> dict[str, float]:
    """Return percentages under the official script's keys. A group with no questions has no keys."""
    groups = {
        "": results,
        "HasAns_": [result for result in results if result.answerable],
        "NoAns_": [result for result in results if not result.answerable],
    }
    metrics: dict[str, float] = {}
    for prefix, group in groups.items():
        if group:
            metrics[f"{prefix}exact"] = _compute_percentage([result.exact for result in group])
            metrics[f"{prefix}f1"] = _compute_percentage([result.f1 for result in group])
            metrics[f"{prefix}total"] = len(group)
    if results:
        metrics["AvNA"] = _compute_percentage([result.answerable == result.answered for result in results])
    return metrics


def compute_threshold_curve(
    no_answer_probabilities: Iterable[float], answered_scores: Iterable[float], abstained_scores: Iterable[float]
) -> list[tuple[float, float]]:
    """Return (threshold, mean score in percent) at 0 and at each distinct probability, in ascending order.

    A question is answered when its probability is at most the threshold, so tied questions change together.
    """
    rows = sorted(zip(no_answer_probabilities, answered_scores, abstained_scores, strict=True))
    total = sum(abstained_score for _, _, abstained_score in rows)
    totals = {0.0: total}
    for probability, answered_score, abstained_score in rows:
        total += answered_score - abstained_score
        totals[probability] = total
    return [(float(threshold), float(100.0 * total / len(rows))) for threshold, total in totals.items()]
