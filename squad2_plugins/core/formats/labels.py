"""Extraction of a question's answers from each supported label schema."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import Fields, canonicalize_fields, ensure_list, format_scalar, require_text
from squad2_plugins.core.formats.literals import parse_literal
from squad2_plugins.core.formatting import format_value

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0"), False),
    "": None,
}
_EXPECTED_ANSWER = 'a string, or an object with "text" and "answer_start"'

_SENTINEL_PHRASES = (
    "no answer( present| found| available| given)?",
    "(can not|can['’]?t) (answer|be answered)",
    "answer not (found|available|present)",
    "(un|not )answerable",
)
_SENTINEL = re.compile(
    rf"\s*+(?P<bracket>[<\[({{_*#|]++\s*+)?(?P<phrase>{'|'.join(_SENTINEL_PHRASES).replace(' ', '[ _-]?')})"
    r"[\s>\])}_*#|/.!]*+",
    re.IGNORECASE,
)
_MAX_SENTINEL_CHARACTERS = 40
_PROSE_PHRASE = re.compile(r"unanswerable|.* .*", re.IGNORECASE)


class Label(NamedTuple):
    """An answer as the file gives it. `start` and the exclusive `end` are not validated."""

    text: str
    start: object = None
    end: object = None


def read_labels(fields: Fields, context: str) -> tuple[list[Label] | None, bool | None]:
    """Return the answers, or `None` if there is no answer field, and the value of the unanswerable flag."""
    is_impossible = fields.get("is_impossible")
    if is_impossible is not None and type(is_impossible) is not bool:
        is_impossible = _parse_flag(is_impossible)
    if "detected_answers" in fields:
        labels = _read_mrqa_answers(fields, context)
    elif "annotations" in fields and (annotations := _get_completed_annotations(fields)):
        labels = list(_iter_label_studio_answers(annotations, context))
        if is_impossible is None and not labels:
            is_impossible = True
    elif "answers" in fields:
        labels = _read_answers(fields["answers"], fields.get("answer_start"), context)
    else:
        return None, is_impossible
    if not labels:
        return labels, is_impossible
    non_blank_labels = [label for label in labels if label.text and not label.text.isspace()]
    # `{"text": "", "answer_start": -1}` means unanswerable.
    if is_impossible is None and not non_blank_labels and any(label.start is not None for label in labels):
        is_impossible = True
    return non_blank_labels, is_impossible


def remove_sentinels(labels: list[Label], context: str) -> list[Label]:
    for label in labels:
        if len(label.text) <= _MAX_SENTINEL_CHARACTERS and "answer" in label.text.lower():
            return [label for label in labels if not _is_sentinel(label.text, context)]
    return labels


def _is_sentinel(text: str, context: str) -> bool:
    """Whether the answer `text` is a marker for "no answer", such as `CANNOTANSWER` or `<No Answer>`.

    A marker that is also ordinary prose, such as `no answer`, is a real answer if a sentence of `context` contains it.
    """
    match = _SENTINEL.fullmatch(text)
    if match is None:
        return False
    if match["bracket"] or not _PROSE_PHRASE.fullmatch(match["phrase"]):
        return True
    # Some data sets append the marker to every context, after its last sentence.
    phrase = re.escape(match["phrase"])
    occurrence = re.search(rf"\b{phrase}\b", context, re.IGNORECASE)
    return occurrence is None or (
        not context[occurrence.end() :].strip() and context[: occurrence.start()].rstrip(" ").endswith((*".!?\n",))
    )


def _parse_flag(value: object) -> bool | None:
    if not isinstance(value, (list, dict)) and (text := format_scalar(value).strip().lower()) in _BOOLEANS:
        return _BOOLEANS[text]
    raise InputError(f'"is_impossible" must be true or false, got {format_value(value)}')


def _read_answers(answers: object, starts: object, context: str) -> list[Label]:
    labels: list[Label] = []
    if isinstance(answers, str):
        answers = parse_literal(answers, context)
        if type(answers) is str and starts is None:
            return [Label(answers)] if answers else labels
    elif answers == [] and starts is None:
        return labels
    for answer, start in zip_longest(
        ensure_list(answers), () if starts is None else ensure_list(parse_literal(starts))
    ):
        if not isinstance(answer, dict):
            if not isinstance(parsed := parse_literal(answer, context), dict):
                labels.append(Label(_get_answer_text(answer), start))
                continue
            answer = parsed
        if not answer:
            continue
        if "text" in answer and "answer_start" in answer:
            text, start, end = answer["text"], answer["answer_start"], answer.get("answer_end")
        elif "text" in answer and "start" in answer:
            text, start, end = answer["text"], answer["start"], answer.get("end")
        else:
            text, start, end = _read_answer_object(answer, context)
        if isinstance(text, str) and type(start) is int:
            labels.append(Label(text, start, end))
        else:  # Hugging Face stores texts and offsets in parallel lists.
            if type(text) is not list or type(start) is not list:
                text, start = ensure_list(parse_literal(text, context)), ensure_list(parse_literal(start))
            for item, offset in zip_longest(text, start):
                labels.append(Label(_get_answer_text(item), offset))
    return labels


def _read_answer_object(answer: Fields, context: str) -> tuple[Any, Any, Any]:
    """Return the text, start and end of an answer that has other key names, or only offsets."""
    fields = canonicalize_fields(answer, _EXPECTED_ANSWER)
    start, end = fields.get("answer_start", fields.get("start")), fields.get("answer_end", fields.get("end"))
    # Without `answer_start`, the canonical name of `text` is `context`.
    for key in ("answers", "context"):
        if key in fields:
            return fields[key], start, end
    if type(start) is int and type(end) is int and 0 <= start < end <= len(context):
        return context[start:end], start, end
    raise InputError(f"an answer must be {_EXPECTED_ANSWER} or offsets inside the context, got {format_value(answer)}")


def _get_answer_text(value: object) -> str:
    if type(value) is str:
        return value
    if isinstance(value, bool | list | dict):
        raise InputError(f"an answer must be {_EXPECTED_ANSWER}, got {format_value(value)}")
    return format_scalar(value)


def _read_mrqa_answers(fields: Fields, context: str) -> list[Label]:
    """Return the answers that MRQA detected in the context, then the other accepted answers."""
    labels = []
    for item in ensure_list(parse_literal(fields["detected_answers"])):
        detected = canonicalize_fields(item, 'a detected answer with "text" and "char_spans"')
        match detected.get("char_spans"):
            case [[int(start), int(last)], *_]:
                text = _get_answer_text(detected.get("context")) or context[start : last + 1]
                labels.append(Label(text, start, last + 1))
            case None | []:
                labels.append(Label(require_text(detected.get("context"), "detected_answers[].text")))
            case other:
                raise InputError(f'"char_spans" must be a list of [first, last] offsets, got {format_value(other)}')
    texts = {label.text for label in labels}
    return labels + [label for label in _read_answers(fields.get("answers"), None, context) if label.text not in texts]


def _get_completed_annotations(fields: Fields) -> list[Fields]:
    """Return the Label Studio annotations, except those of skipped tasks."""
    return [
        annotation
        for annotation in ensure_list(parse_literal(fields["annotations"]))
        if isinstance(annotation, dict) and "result" in annotation and not annotation.get("was_cancelled")
    ]


def _iter_label_studio_answers(annotations: list[Fields], context: str) -> Iterator[Label]:
    """Yield each annotation's spans or, if it has none, its free text."""
    for annotation in annotations:
        results = [
            canonicalize_fields(item, 'a result with "value"').get("value")
            for item in ensure_list(annotation["result"])
        ]
        values = [value for value in results if isinstance(value, dict)]
        answers = [value for value in values if "start" in value] or [value for value in values if "text" in value]
        for label in _read_answers(answers, None, context):
            # Label Studio exports a line break in a span as a backslash and an n.
            is_escaped = "\\n" in label.text and label.text not in context
            yield label._replace(text=label.text.replace("\\n", "\n")) if is_escaped else label
