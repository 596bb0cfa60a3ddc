"""Generation of "how do I" and yes-or-no questions from prose. The answer is a clause of the passage."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.files import open_bytes
from squad2_plugins.core.formats.json_rows import read_jsonl_rows
from squad2_plugins.core.formats.shapes import add_error_location
from squad2_plugins.core.formatting import format_path, format_value
from squad2_plugins.core.records import GoldAnswer, Record
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.plugin.data.synthetic.lexicon import (
    AUXILIARIES,
    DEICTIC_WORDS,
    FUNCTION_WORDS,
    INSTRUCTION_VERBS,
    NEGATIONS,
    QUESTION_WORDS,
    TASK_VERBS,
)

GeneratedQuestion = tuple[str, tuple[int, int]]
"""A question, and its answer's character span in the sentence."""

_MAX_ANSWER_WORDS = 25
_MAX_QUESTION_WORDS = 14

_TASK = rf"(?P<task>(?:{'|'.join(sorted(TASK_VERBS))}) [^,]+?)"
_INSTRUCTION = rf"(?:(?:please|first|simply|just) )?(?:{'|'.join(sorted(INSTRUCTION_VERBS))})\b"
_OBLIGATION = r"you (?:can|must|should|need to|will need to|have to)"
_HOW_TO_PATTERNS = [
    re.compile(
        rf"(?:To|In order to|If you (?:want|need|wish|would like) to) {_TASK}, "
        rf"(?P<answer>(?:{_OBLIGATION} )?{_INSTRUCTION} .+)"
    ),
    re.compile(rf"You can (?:also )?{_TASK} (?P<answer>(?:by [a-z]+ing|using) .+)"),
    re.compile(
        rf"(?P<answer>(?:Use|Run|Call|Click|Choose|Select|Contact|Visit) [^,]+?)"
        rf"(?<!whether)(?<!how)(?<!when)(?<!want) to {_TASK}"
    ),
]
_STATEMENT = re.compile(
    r"(?P<subject>You|We|(?:The|Your|Our|An?|Each) (?:[\w-]+ ){0,2}?[\w-]+) "
    r"(?P<verb>cannot|(?:can|must|should|will|may|is|are|do|does)\b)(?P<negation> not)? (?:also )?(?P<predicate>.+)"
)
_CLAUSE_BOUNDARY = re.compile(
    r", | (?:if|unless|when|because|but|so|and|or|while|as long as|even|which|where|by [a-z]+ing) "
)
_UNSUPPORTED_SENTENCE = re.compile(r"[:;()\[\]{}\"“”?!\n]|[a-z]\.[A-Z]|\b(?:following|follows|below|above|here)\b")
_MALFORMED_QUESTION = re.compile(
    r"\b(?:either|both|between|whether)\b|\b(?:only|also|just|see|check|determine)$"  # Truncated by a clause boundary.
    r"| (?:In|With|On|To|For|The|If|You) "  # A heading that runs into the next sentence.
    r"|^Can I (?:need|want|wish)\b"
)
_PERSON_SWAPS = {"your": "my", "yours": "mine", "yourself": "myself", "our": "your", "we": "you", "us": "you"}


def _finish_question(text: str) -> str | None:
    """Convert to the asker's person. Return `None` if the question is too long or does not stand alone."""
    words = text.split()
    lowered = [word.lower() for word in words]
    content_count = sum(word not in FUNCTION_WORDS for word in lowered)
    if content_count < 3 or len(words) > _MAX_QUESTION_WORDS or lowered[-1] in FUNCTION_WORDS:
        return None
    if _MALFORMED_QUESTION.search(text) or any(re.match(r"you\b(?!r)", word) for word in lowered):
        return None
    if not DEICTIC_WORDS.isdisjoint(lowered) or not NEGATIONS.isdisjoint(lowered):
        return None
    return " ".join(_PERSON_SWAPS.get(word, word) for word in words) + "?"


def _generate_how_to(sentence: str) -> GeneratedQuestion | None:
    for pattern in _HOW_TO_PATTERNS:
        if (match := pattern.fullmatch(sentence)) and (question := _finish_question(f"How do I {match['task']}")):
            return question, match.span("answer")
    return None


def _generate_yes_no(sentence: str) -> GeneratedQuestion | None:
    """Invert a statement's subject and auxiliary, and remove its negation and its later clauses."""
    if not (match := _STATEMENT.fullmatch(sentence)):
        return None
    subject, verb = match["subject"][0].lower() + match["subject"][1:], match["verb"].replace("cannot", "can")
    predicate = _CLAUSE_BOUNDARY.split(match["predicate"])[0]
    is_simple_subject = FUNCTION_WORDS.isdisjoint(subject.split()[1:])
    is_simple_predicate = ((AUXILIARIES - {"be", "have"}) | QUESTION_WORDS).isdisjoint(predicate.split())
    if not is_simple_subject or not is_simple_predicate or (verb in ("do", "does") and not match["negation"]):
        return None
    if subject == "you":
        subject = "I"
        verb, predicate = {"are": ("am", predicate), "must": ("do", f"have to {predicate}")}.get(
            verb, (verb, predicate)
        )
    question = _finish_question(f"{verb.replace('may', 'can').capitalize()} {subject} {predicate}")
    return (question, (0, len(sentence))) if question else None


GENERATORS: dict[str, Callable[[str], GeneratedQuestion | None]] = {
    "how_to": _generate_how_to,
    "yes_no": _generate_yes_no,
}


def read_passages(path: Path) -> list[str]:
    """Return the distinct `context` values of a JSON Lines file."""
    passages: dict[str, None] = {}
    try:
        with open_bytes(path) as stream:
            for location, line in read_jsonl_rows(stream):
                match line:
                    case {"context": str(context)}:
                        passages[context] = None
                    case InputError():
                        raise add_error_location(location, line)
                    case _:
                        raise add_error_location(location, f'expected a string "context", got {format_value(line)}')
    except InputError as error:
        raise add_error_location(format_path(path), error) from None
    return list(passages)


def _iter_sentences(passage: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text, without its full stop, of each sentence that the rules can parse."""
    tokens = tokenize(passage)
    starts = tokens.starts[tokens.is_sentence_start].tolist()
    for start, end in zip(starts, [*starts[1:], len(passage)], strict=False):
        sentence = passage[start:end].rstrip()
        if sentence.endswith(".") and not _UNSUPPORTED_SENTENCE.search(sentence):
            yield start, sentence[:-1]


def generate_records(passages: Iterable[str], kinds: Iterable[str]) -> list[Record]:
    """Apply the `GENERATORS` called `kinds` to each sentence. Omit a question that two sentences of a passage yield."""
    generators = [GENERATORS[kind] for kind in kinds]
    records: list[Record] = []
    for passage in passages:
        generated = [
            (result[0], offset + result[1][0], offset + result[1][1])
            for offset, sentence in _iter_sentences(passage)
            for generate in generators
            if (result := generate(sentence))
        ]
        counts = Counter(question for question, _, _ in generated)
        for question, start, end in generated:
            if counts[question] == 1 and len(passage[start:end].split()) <= _MAX_ANSWER_WORDS:
                records.append(Record(len(records), question, passage, (GoldAnswer(passage[start:end], (start, end)),)))
    return records
