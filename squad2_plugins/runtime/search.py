"""One question put to a collection: retrieve passages, read the best few, rank their sentences, and decide."""

from collections.abc import Callable

from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.limits import check_lengths
from squad2_plugins.core.records import Record
from squad2_plugins.documents.answer import CollectionAnswer, CollectionCandidate, build_candidate, get_source_fields
from squad2_plugins.documents.collection import Collection
from squad2_plugins.documents.ranking import SentenceRanking, Stage

ReadFunction = Callable[[list[Record], int], list[Answer]]
"""Answers each record with one model, giving the stated number of candidates."""

RETRIEVED_PASSAGES = 16
MAX_READ_PASSAGES: dict[Stage, int] = {"read": 5, "verify": 3}
_MIN_READ_PROBABILITY = 0.01
"""A passage that the previous stage gives less is not read."""
_SPANS_PER_PASSAGE = 4


def search_collection(
    question: str,
    collection: Collection,
    read: ReadFunction,
    *,
    verify: ReadFunction | None = None,
    verifier_can_abstain: bool = True,
    threshold: float,
    top_k: int,
    spans_only: bool = False,
) -> CollectionAnswer:
    """Answer `question` with the model `read`. With `verify`, that model reads the best few passages again.

    `spans_only` keeps every answer within the model's maximum length, by never giving a sentence or a list.
    """
    check_lengths(question, "")
    retrieval = collection.retrieve_passages(question, max(RETRIEVED_PASSAGES, top_k))
    if not retrieval.hits:
        return CollectionAnswer(1, "", None, None, 1.0, 1.0, ())
    ranking = SentenceRanking(question, retrieval)
    orders = [ranking.order]
    stages: list[tuple[Stage, ReadFunction | None]] = [("read", read), ("verify", verify)]
    for stage, read_function in stages:
        if read_function:
            answers = read_passages(ranking, stage, read_function, stage == "read" or verifier_can_abstain)
            if all(answer.reason for answer in answers):
                return CollectionAnswer(1, "", None, None, 1.0, 1.0, (), answers[0].reason)
            orders.insert(0, ranking.order)

    # Sentences that a stage dropped follow the rest, in the order of the stage before.
    candidates = _build_candidates(ranking, [index for order in orders for index in order], top_k, spans_only)
    no_answer_probability = ranking.compute_no_answer_probability() if candidates else 1.0
    if no_answer_probability > threshold or not candidates:
        return CollectionAnswer(1, "", None, None, no_answer_probability, no_answer_probability, candidates)
    best = candidates[0]
    source_fields = get_source_fields(best)
    return CollectionAnswer(
        1, best.answer, best.start, best.end, best.score, no_answer_probability, candidates, **source_fields
    )


def read_passages(ranking: SentenceRanking, stage: Stage, read: ReadFunction, can_abstain: bool = True) -> list[Answer]:
    """Read the likeliest passages, each after its headings and lead-in, and update `ranking` with the answers."""
    hit_indices = ranking.select_passages(MAX_READ_PASSAGES[stage], _MIN_READ_PROBABILITY)
    passages = [ranking.retrieval.hits[index].passage for index in hit_indices]
    records = [Record(1, ranking.question, passage.get_context() + passage.text) for passage in passages]
    answers = read(records, _SPANS_PER_PASSAGE)
    ranking.add_reader_answers(stage, dict(zip(hit_indices, answers, strict=True)), can_abstain)
    return answers


def _build_candidates(
    ranking: SentenceRanking, order: list[int], top_k: int, spans_only: bool
) -> tuple[CollectionCandidate, ...]:
    """Return the answers of the best sentences, less those that overlap a better one."""
    scale = ranking.compute_confidence() / ranking.probabilities.item(order[0])
    candidates: list[CollectionCandidate] = []
    for index in dict.fromkeys(order):
        if (extent := ranking.get_extent(index, spans_only=spans_only)) is None:
            continue
        sentence = ranking.sentences[index]
        score = min(scale * ranking.probabilities.item(index), 1 - sum(other.score for other in candidates))
        candidate = build_candidate(ranking.retrieval.hits[sentence.hit_index], sentence, extent, max(score, 0.0))
        if not any(
            other.file == candidate.file and other.start < candidate.end and candidate.start < other.end
            for other in candidates
        ):
            candidates.append(candidate)
        if len(candidates) == top_k:
            break
    return tuple(candidates)
