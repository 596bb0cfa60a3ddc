"""Linear models that rank a question's sentences across passages, and judge whether the best one answers it.

The first stage ranks by word matches alone. Each later stage adds a reader's evidence on the best few passages.
benchmarks/fit_ranking.py fits the weights.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from squad2_plugins.core.inference.answer import Answer, Candidate
from squad2_plugins.core.inference.no_answer import apply_sigmoid
from squad2_plugins.documents.blocks import BlockKind
from squad2_plugins.documents.extents import Extent, get_clause_extent, get_list_extent, get_row_extent
from squad2_plugins.documents.questions import QuestionType, classify_question, may_ask_for_list
from squad2_plugins.documents.ranking_weights import WEIGHTS
from squad2_plugins.documents.retrieval import Retrieval
from squad2_plugins.documents.sentences import match_sentences

type Stage = Literal["match", "read", "verify"]

MIN_SPAN_SCORES = {QuestionType.FACT: 0.25, QuestionType.KEYWORDS: 0.5, QuestionType.EXPLANATION: 0.4}
"""The reader's confidence from which its span is the answer. Below it, and for other types, the sentence is.

In unstructured prose, which the reader was trained on, a fact is answered by its span at any confidence.
"""

_MAX_ENTRY_COVERAGE = {BlockKind.LIST_ITEM: 0.6, BlockKind.TABLE_ROW: 0.25}
_PASSAGE_COUNT_PENALTY = 0.1
_MIN_NEIGHBOR_RATIO = 0.1
_MAX_JOINED_CHARACTERS = 400
_MIN_PROBABILITY = 0.003
"""Bounds the logarithms of a reader's probabilities, which a transformer pushes to 0 and 1."""


def apply_weights[T: (float, np.ndarray)](model_name: str, features: Mapping[str, T]) -> T:
    return sum(weight * features[name] for name, weight in WEIGHTS[model_name].items())  # type: ignore[return-value]


def _get_log_odds(probability: float) -> float:
    probability = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return math.log(probability / (1 - probability))


class SentenceRanking:
    """One question's scores for the sentences of its retrieved passages, which must not be empty."""

    def __init__(self, question: str, retrieval: Retrieval) -> None:
        self.question, self.retrieval = question, retrieval
        self.question_type = classify_question(question)
        self.sentences, self.features = match_sentences(question, retrieval)
        self.spans: dict[int, list[Candidate]] = {}
        """By sentence index: the spans that start in it, best first, with offsets into its passage."""
        self._hit_indices = np.array([sentence.hit_index for sentence in self.sentences])
        self.stage: Stage = "match"
        self._is_ranked = np.ones(len(self.sentences), dtype=bool)
        self.update_scores()

    @property
    def model_name(self) -> str:
        return f"{self.stage}_{'fact' if self.question_type == QuestionType.FACT else 'clause'}"

    def update_scores(self) -> None:
        scores, is_ranked = apply_weights(self.model_name, self.features), self._is_ranked
        self.features[f"{self.stage}_score"] = scores
        self.order: list[int] = np.flatnonzero(is_ranked)[np.argsort(-scores[is_ranked], kind="stable")].tolist()
        """The indices of the sentences that this stage ranks, best first."""
        self.probabilities = np.exp(np.where(is_ranked, scores - scores[self.order[0]], -np.inf))
        self.probabilities /= self.probabilities.sum()

    def select_passages(self, count: int, min_probability: float) -> list[int]:
        """Return the indices of up to `count` hits, likeliest first. All but the first need `min_probability`."""
        probabilities = np.bincount(self._hit_indices, self.probabilities)
        first, *others = np.argsort(-probabilities, kind="stable")[:count].tolist()
        return [first, *(index for index in others if probabilities[index] > min_probability)]

    def add_reader_answers(self, stage: Stage, answers: Mapping[int, Answer], can_abstain: bool) -> None:
        """Rank again, given a reader's answer on the context and text of some hits, by hit index.

        A verifier that cannot abstain has no meaningful log-odds of answering, so the first reader's stand in for them.
        """
        span_scores, best_span_scores, log_odds = np.zeros((3, len(self.sentences)))
        shifts = {index: len(self.retrieval.hits[index].passage.get_context()) for index in answers}
        for index, sentence in enumerate(self.sentences):
            if answer := answers.get(sentence.hit_index):
                shift = shifts[sentence.hit_index]
                spans = [
                    Candidate(span.answer, span.start - shift, span.end - shift, span.score)
                    for span in answer.candidates
                    if sentence.start <= span.start - shift < sentence.end
                ]
                self.spans[index] = spans
                span_scores[index] = sum(span.score for span in spans)
                best_span_scores[index] = spans[0].score if spans else 0
                log_odds[index] = -_get_log_odds(answer.no_answer_probability)
        self.features |= {
            f"{stage}_span_log_score": np.log(span_scores + _MIN_PROBABILITY),
            f"{stage}_best_span_score": best_span_scores,
            f"{stage}_log_odds": log_odds if can_abstain else self.features["read_log_odds"],
        }
        self.stage, self._is_ranked = stage, np.isin(self._hit_indices, list(answers))
        self.update_scores()

    def get_decision_features(self, index: int) -> dict[str, float]:
        """Return a sentence's features, with those that concern the whole question."""
        features = {name: values.item(index) for name, values in self.features.items()}
        is_fact = float(self.question_type == QuestionType.FACT)
        return features | {
            "intercept": 1.0,
            "is_fact": is_fact,
            "fact_log_odds": is_fact * features[f"{self.stage}_log_odds"],
            "rank_probability": self.probabilities.item(index),
        }

    def compute_fitted_log_odds(self) -> float:
        """Return the fitted model's log-odds that the question has an answer."""
        return apply_weights(f"{self.stage}_answerable", self.get_decision_features(self.order[0]))

    def _compute_reader_log_odds(self) -> float:
        """Return the readers' own log-odds of an answer, which hold for a fact in prose even with no word in common.

        Each further passage is a further chance of a false answer, so a penalty grows with the collection.
        """
        index = self.order[0]
        if not (self._is_prose_fact(index) and self.spans[index]):
            return -math.inf
        log_odds = (self.features["read_log_odds"][index] + self.features[f"{self.stage}_log_odds"][index]) / 2
        return log_odds - _PASSAGE_COUNT_PENALTY * math.log(len(self.retrieval.snapshot.passage_sizes))

    def compute_no_answer_probability(self) -> float:
        return apply_sigmoid(-max(self.compute_fitted_log_odds(), self._compute_reader_log_odds()))

    def compute_confidence(self) -> float:
        """Return the probability that the best sentence's extent is a correct answer."""
        index = self.order[0]
        confidence = apply_sigmoid(apply_weights(f"{self.stage}_correct", self.get_decision_features(index)))
        if (log_odds := self._compute_reader_log_odds()) > self.compute_fitted_log_odds():
            return max(confidence, min(self.spans[index][0].score, apply_sigmoid(log_odds)))
        return confidence

    def _is_prose_fact(self, index: int) -> bool:
        passage = self.retrieval.hits[self.sentences[index].hit_index].passage
        return self.question_type == QuestionType.FACT and not passage.is_structured()

    def get_extent(self, index: int, *, spans_only: bool = False) -> Extent | None:
        """Return the answer that a sentence gives. With `spans_only`, that is the reader's span, or `None`."""
        sentence = self.sentences[index]
        passage = self.retrieval.hits[sentence.hit_index].passage
        span = next(iter(self.spans.get(index, ())), None)
        if spans_only:
            return Extent(passage, span.start, span.end) if span else None
        min_score = 0 if self._is_prose_fact(index) else MIN_SPAN_SCORES.get(self.question_type, math.inf)
        is_confident = span is not None and span.score >= min_score
        span_extent = Extent(passage, span.start, span.end) if span and is_confident else None
        if self._needs_whole_list(index, is_confident) and (extent := get_list_extent(self.retrieval, sentence)):
            return extent
        if passage.blocks[sentence.block_index].kind == BlockKind.TABLE_ROW:
            return get_row_extent(passage, sentence, self.retrieval.terms, span_extent)
        return span_extent or self._join_likely_clauses(index)

    def _needs_whole_list(self, index: int, has_span: bool) -> bool:
        sentence = self.sentences[index]
        passage = self.retrieval.hits[sentence.hit_index].passage
        block = passage.blocks[sentence.block_index]
        if block.kind not in (BlockKind.LIST_ITEM, BlockKind.TABLE_ROW):
            return may_ask_for_list(self.question) or (not has_span and passage.text[sentence.end - 1] == ":")
        # A question that matches one entry more than the list's lead-in is about that entry, unless it is a step.
        is_step = self.question_type == QuestionType.PROCEDURE and passage.text[block.start].isdigit()
        is_about_entry = self.features["sentence_coverage"][index] > _MAX_ENTRY_COVERAGE[block.kind]
        return may_ask_for_list(self.question) and (is_step or not is_about_entry)

    def _join_likely_clauses(self, index: int) -> Extent:
        """Return a sentence's clause, joined to that of an adjacent sentence of its paragraph that is also likely."""
        neighbors = [
            other
            for other in (index - 1, index + 1)
            if 0 <= other < len(self.sentences)
            and self.sentences[other][:2] == self.sentences[index][:2]
            and _MIN_NEIGHBOR_RATIO * self.probabilities[index] < self.probabilities[other] < self.probabilities[index]
        ]
        clause, neighbor_clause = map(
            self._get_clause, (index, max(neighbors, key=self.probabilities.item, default=index))
        )
        start, end = min(clause.start, neighbor_clause.start), max(clause.end, neighbor_clause.end)
        return Extent(clause.passage, start, end) if end - start <= _MAX_JOINED_CHARACTERS else clause

    def _get_clause(self, index: int) -> Extent:
        sentence = self.sentences[index]
        following = [other for other in self.sentences[index + 1 : index + 3] if other.hit_index == sentence.hit_index]
        with_code = self.question_type in (QuestionType.PROCEDURE, QuestionType.KEYWORDS)
        passage = self.retrieval.hits[sentence.hit_index].passage
        return get_clause_extent(passage, sentence, following, with_code=with_code)
