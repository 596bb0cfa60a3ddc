"""Reduction of training passages to the sentences most relevant to their question."""

import random
from dataclasses import dataclass, replace

import numpy as np

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import NO_ANSWER, SoftTarget, WindowFeatures

_RANK_NOISE = 1.0
"""The maximum noise added to a sentence's score, in matched words, so that distractors vary between epochs."""


@dataclass(frozen=True, kw_only=True)
class SentenceSelectionConfig:
    """The loader's `abridgement`. A step's cost is linear in passage length, but few sentences carry its signal."""

    share: float = 0.0
    """The fraction of a run's questions whose passages are reduced. These come first."""
    length: int = 48
    """The target passage length, in tokens."""

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise InputError(f"abridgement.share must be between 0 and 1, got {self.share}")
        if self.length < 1:
            raise InputError(f"abridgement.length must be at least 1, got {self.length}")


def select_sentences(feature: WindowFeatures, length: int, rng: random.Random) -> WindowFeatures:
    """Keep the answer's sentences and those with most question overlap, in order, up to about `length` tokens."""
    if feature.competing_windows:
        competitors = (WindowFeatures(feature.question, window, NO_ANSWER) for window in feature.competing_windows)
        windows = tuple(select_sentences(competitor, length, rng).window for competitor in competitors)
        feature = feature._replace(competing_windows=windows)
    window, (first, last) = feature.window, feature.label
    if len(window) <= length:
        return feature
    sentence_indices = window.get_sentence_indices()
    sentence_lengths = np.bincount(sentence_indices)
    token_indices, question_indices = np.nonzero(window.words["stem"][:, None] == feature.question["stem"])
    # Shape: (num_sentences, question_length)
    has_stem = np.zeros((len(sentence_lengths), len(feature.question)))
    has_stem[sentence_indices[token_indices], question_indices] = 1
    # A question word's weight is the inverse of the number of sentences that contain it.
    scores = (has_stem / has_stem.sum(axis=0).clip(min=1)).sum(axis=1)
    scores += [rng.uniform(0, _RANK_NOISE) for _ in sentence_lengths]
    is_selected = np.zeros(len(sentence_lengths), dtype=bool)
    if feature.label != NO_ANSWER:
        is_selected[sentence_indices[first - 1] : sentence_indices[last - 1] + 1] = True
    token_count = sentence_lengths[is_selected].sum()
    for index in np.argsort(-scores).tolist():
        if not is_selected[index] and (not token_count or token_count + sentence_lengths[index] / 2 <= length):
            is_selected[index] = True
            token_count += sentence_lengths[index]
    mask = is_selected[sentence_indices]
    reduced_window = replace(
        window,
        words=window.words[mask],
        starts=window.starts[mask],
        ends=window.ends[mask],
        is_sentence_start=window.is_sentence_start[mask],
    )
    label = _shift_label(feature.label, mask)
    targets = tuple(_shift_target(target, mask, label) for target in feature.targets)
    return feature._replace(window=reduced_window, label=label, targets=targets)


def _shift_label(label: tuple[int, int], mask: np.ndarray) -> tuple[int, int]:
    first, last = label
    shift = int(np.count_nonzero(~mask[:first]))
    return first - shift, last - shift


def _shift_target(target: SoftTarget, mask: np.ndarray, window_label: tuple[int, int]) -> SoftTarget:
    """Return `target` in the reduced window. If its tokens were removed, its weight goes to `window_label`."""
    first, last = target.label
    if target.label == NO_ANSWER or mask[first - 1 : last].all():
        return target._replace(label=_shift_label(target.label, mask))
    return SoftTarget(window_label, target.weight, target.is_conditional and window_label != NO_ANSWER)
