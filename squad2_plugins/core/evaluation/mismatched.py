"""Unanswerable questions made by pairing a file's questions with contexts that do not answer them."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice

from squad2_plugins.core.evaluation.off_topic import CALIBRATION_PASSAGES
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.retrieval import WindowIndex
from squad2_plugins.core.text.tokenizer import tokenize, tokenize_question

MIN_UNANSWERABLE_FRACTION = 0.2
"""A file with at least this fraction of unanswerable questions constrains the threshold without mismatched pairs."""

_MIN_PAIRS, _MAX_PAIRS = 300, 2000
_CONTEXT_SAMPLE_SIZE = 20
_MAX_RELATIVE_SCORE = 0.5
"""A context whose BM25 score exceeds this fraction of the own context's may answer a generic question too."""


def make_mismatched_records(records: Sequence[Record]) -> list[Record]:
    """Return the mismatched pairs that calibration on `records` needs: none if enough records are unanswerable."""
    if sum(record.golds == () for record in records) >= MIN_UNANSWERABLE_FRACTION * len(records):
        return []
    make_pairs = pair_with_off_topic_text if has_generic_questions(records) else pair_with_other_contexts
    return make_pairs(records, min(max(len(records), _MIN_PAIRS), _MAX_PAIRS))


def has_generic_questions(records: Sequence[Record]) -> bool:
    """Return whether most questions have an answer in several contexts, as "What is the total?" has over invoices."""
    pairs = {(record.question.casefold().strip(" ?"), record.context) for record in records if record.golds}
    context_counts = Counter(question for question, _ in pairs)
    return sum(count for count in context_counts.values() if count > 1) > len(pairs) / 2


def pair_with_off_topic_text(records: Sequence[Record], num_pairs: int) -> list[Record]:
    """Return up to `num_pairs` distinct, seeded pairs: half have an off-topic context, half an off-topic question."""
    generator = random.Random(0)
    mismatched = {}
    for record in generator.choices(records, k=num_pairs // 2):
        question, context = generator.choice(list(CALIBRATION_PASSAGES.items()))
        for pair in (record.question, context), (question, record.context):
            mismatched[pair] = replace(record, question=pair[0], context=pair[1], golds=())
    return list(mismatched.values())


def are_off_topic_pairs(pairs: Iterable[Record]) -> bool:
    """Return whether there are `pairs` and `pair_with_off_topic_text` made all of them."""
    contexts = set(CALIBRATION_PASSAGES.values())
    return {pair.question in CALIBRATION_PASSAGES or pair.context in contexts for pair in pairs} == {True}


def describe_mismatched_records(pairs: Sequence[Record]) -> str:
    """Return a phrase that tells the user how `make_mismatched_records` made `pairs` from a file."""
    if are_off_topic_pairs(pairs):
        return "its questions and contexts with off-topic ones, since most questions recur across its contexts"
    return "its questions with its other contexts"


def pair_with_other_contexts(records: Sequence[Record], num_pairs: int) -> list[Record]:
    """Return up to `num_pairs` distinct, seeded pairs of a question and a context that is unlikely to answer it.

    That context contains none of the question's answers, and matches the question much less than its own context does.
    If all records share one context, its two halves serve as the other contexts.
    """
    answerable = [record for record in records if record.golds]
    contexts = list(dict.fromkeys(record.context for record in records))
    if not answerable or not any(map(str.strip, contexts)):
        return []
    if len(contexts) == 1:
        contexts += _split_in_half(contexts[0])
    context_indices = {context: index for index, context in enumerate(contexts)}
    window_index = WindowIndex(list(map(tokenize, contexts)))
    generator = random.Random(0)
    generator.shuffle(answerable)
    used_pairs = {(record.question, record.context) for record in records}
    mismatched = []
    for record in islice(cycle(answerable), num_pairs):
        answers = [gold.text.strip() for gold in record.golds or ()]
        scores = window_index.score(tokenize_question(record.question), expand=False)
        max_score = _MAX_RELATIVE_SCORE * scores[context_indices[record.context]]
        for index in generator.sample(range(len(contexts)), min(len(contexts), _CONTEXT_SAMPLE_SIZE)):
            pair = record.question, contexts[index]
            if scores[index] <= max_score and pair not in used_pairs and not any(text in pair[1] for text in answers):
                used_pairs.add(pair)
                mismatched.append(replace(record, context=pair[1], golds=()))
                break
    return mismatched


def _split_in_half(text: str) -> list[str]:
    """Split `text` before its middle sentence. A text of one sentence gives no halves."""
    tokens = tokenize(text)
    sentence_starts = tokens.starts[tokens.is_sentence_start]
    if len(sentence_starts) < 2:
        return []
    middle = int(sentence_starts[len(sentence_starts) // 2])
    return [text[:middle], text[middle:]]
