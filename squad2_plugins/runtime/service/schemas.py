"""The models that validate requests and from which the OpenAPI document is generated.

Class names and docstrings are published in that document, and generated clients depend on the names. The models of
replies therefore have the names of the dataclasses whose JSON they describe.
"""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    RootModel,
    Tag,
    create_model,
    model_validator,
)
from starlette.exceptions import HTTPException

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats.fields import canonicalize_fields
from squad2_plugins.core.formats.shapes import read_id
from squad2_plugins.core.formatting import format_items, format_value
from squad2_plugins.core.limits import MAX_QUESTION_CHARACTERS, check_lengths
from squad2_plugins.runtime.service.limits import MAX_ID_CHARACTERS, MAX_QUESTIONS, MAX_TOP_K

UNION_TAGS = _ONE, _SEVERAL, _LIST = ("<one>", "<several>", "<list>")
"""Names of union members. pydantic inserts them into the location of an error."""

_MAX_SYNONYM_KEYS = _MAX_SYNONYM_CHARACTERS = 64


def _normalize_keys(value: object) -> dict[str, Any]:
    """Add the standard name of each key that is a synonym in question files, such as `passage` or `qid`."""
    if not isinstance(value, dict):
        raise InputError(f'expected an object with "question" or "questions", got {format_value(value)}')
    # `canonicalize_fields` caches the keys that it is given, so their number and length must be bounded.
    keys = (key for key in islice(value, _MAX_SYNONYM_KEYS) if len(key) <= _MAX_SYNONYM_CHARACTERS)
    return value | canonicalize_fields({key: value[key] for key in keys}, "an object")


def _is_search_key(key: str) -> bool:
    return bool(_normalize_keys({key: None}).keys() & {"question", "questions", "context", "id"})


# Lengths are checked by functions because pydantic's `max_length` rejects strings with lone surrogates.
def _check_question_length(question: str) -> str:
    if len(question) > MAX_QUESTION_CHARACTERS:
        check_lengths(" ".join(question.split()), "")  # Repeated whitespace does not count.
    return question


def _parse_id(value: object) -> str | int | None:
    parsed_id = read_id(value)
    if (length := len(str(parsed_id))) > MAX_ID_CHARACTERS:
        raise InputError(f"expected at most {MAX_ID_CHARACTERS} characters, got {length:,}")
    return parsed_id


def _wrap_in_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else [] if value is None else value


QuestionText = Annotated[
    str, AfterValidator(_check_question_length), Field(json_schema_extra={"maxLength": MAX_QUESTION_CHARACTERS})
]
RequestId = Annotated[
    str | int | None, BeforeValidator(_parse_id), Field(json_schema_extra={"maxLength": MAX_ID_CHARACTERS})
]
Probability = Annotated[float, Field(ge=0, le=1)]


class _Model(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class AnswerSettings(_Model):
    """The query parameters of `POST /answer`. `create_settings_model` adds a reader's defaults."""

    model_config = ConfigDict(extra="forbid")

    no_answer_threshold: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
    """No answer is given when `no_answer_probability` is above this; 1 always answers."""
    top_k: Annotated[int, Field(ge=1, le=MAX_TOP_K)]
    """The number of candidates for each question."""


def create_settings_model(**defaults: float) -> type[AnswerSettings]:
    fields: dict[str, Any] = {
        name: (Annotated[field.annotation, field], defaults[name])
        for name, field in AnswerSettings.model_fields.items()
    }
    return create_model("AnswerSettings", __base__=AnswerSettings, **fields)


class Question(_Model):
    """An item of `questions` that has its own id."""

    question: QuestionText
    """The question."""
    id: RequestId = None
    """Echoed in the answer."""

    @model_validator(mode="before")
    @classmethod
    def _normalize(cls, value: object) -> dict[str, Any]:
        return {"question": value} if isinstance(value, str) else _normalize_keys(value)


class _Request(_Model):
    context: str | None = None
    """The text to answer from; `passage` is a synonym. Without it, the service searches the documents that it was
    started with, if there are any."""

    @model_validator(mode="before")
    @classmethod
    def _normalize(cls, value: object) -> dict[str, Any]:
        fields = _normalize_keys(value)
        if settings := [name for name in (*AnswerSettings.model_fields, "threshold") if name in fields]:
            raise InputError(
                f"got {format_items(settings)}; settings are query parameters: /answer?no_answer_threshold=0.4&top_k=5"
            )
        if "question" in fields and fields.keys() & {"questions", "qas"}:
            raise InputError('expected "question" or "questions", got both')
        # Otherwise a misspelled "context" would silently become a search of the documents.
        if fields.get("context") is None and (
            unknown_keys := [key for key in islice(fields, _MAX_SYNONYM_KEYS) if not _is_search_key(key)]
        ):
            raise InputError(f'expected "context", or only a question and an id, got {format_items(unknown_keys)}')
        return fields


class OneQuestion(_Request):
    """One question about a text, or about the documents."""

    question: QuestionText
    """The question."""
    id: RequestId = None
    """Echoed in the answer."""


class SeveralQuestions(_Request):
    """Several questions about one text, or about the documents."""

    # The identity validator only adds strings, which `Question` accepts too, to the published item type.
    questions: Annotated[
        list[Annotated[Question, BeforeValidator(lambda item: item, json_schema_input_type=QuestionText | Question)]],
        Field(max_length=MAX_QUESTIONS),
        BeforeValidator(_wrap_in_list),
    ]
    """The questions. The limit applies to their total in a request body."""
    id: RequestId = None
    """With 7, the answers have the ids `7-1`, `7-2` and so on."""


def _get_request_tag(value: object) -> str:
    return _SEVERAL if isinstance(value, dict) and "questions" in value else _ONE


def _get_body_tag(value: object) -> str:
    return _LIST if isinstance(value, list) else _get_request_tag(value)


def _count_questions(request: object) -> int:
    questions = request.get("questions") if isinstance(request, dict) else None
    return max(len(questions), 1) if isinstance(questions, list) else 1


_TaggedOne = Annotated[OneQuestion, Tag(_ONE)]
_TaggedSeveral = Annotated[SeveralQuestions, Tag(_SEVERAL)]
_RequestList = list[Annotated[_TaggedOne | _TaggedSeveral, Discriminator(_get_request_tag)]]


class AnswerRequest(RootModel):
    """One question, several questions about one text, or a list of either."""

    root: Annotated[_TaggedOne | _TaggedSeveral | Annotated[_RequestList, Tag(_LIST)], Discriminator(_get_body_tag)]

    @model_validator(mode="before")
    @classmethod
    def _check_question_count(cls, value: object) -> object:
        """Runs first, so that the limit also bounds the time spent on validation."""
        question_count = sum(map(_count_questions, value if isinstance(value, list) else [value]))
        if question_count > MAX_QUESTIONS:
            raise HTTPException(
                413, f"expected at most {MAX_QUESTIONS:,} questions, got {question_count:,}; send several requests"
            )
        return value


class Candidate(_Model):
    """A span of the context."""

    answer: str
    """The text of the span."""
    start: int
    """In Unicode code points."""
    end: int
    """Exclusive."""
    score: Probability
    """The probability that this span is the correct answer."""


class Answer(_Model):
    """The reply to `OneQuestion`."""

    id: str | int
    """The question's id, or else its position in the request body, from 1."""
    answer: str
    """`context[start:end]`, or empty when there is no answer."""
    start: int | None
    """In Unicode code points, not UTF-16 units or bytes; null when there is no answer."""
    end: int | None
    """Exclusive; null when there is no answer."""
    score: Probability
    """The probability that `answer`, whether a span or no answer, is correct."""
    no_answer_probability: Probability
    """No answer is given when this is above `no_answer_threshold`."""
    candidates: list[Candidate]
    """The best distinct spans, best first, given even when there is no answer."""
    reason: str = Field(default_factory=str)
    """Present only when the reader declines text that it cannot read, such as Chinese: a sentence that says why."""


class _Source(_Model):
    file: str | None
    """The path of the document."""
    line: int | None
    """The line in `file`, from 1. It is a paragraph number in DOCX, and null in PDF."""
    page: int | None
    """The page, from 1, if the format records it."""
    location: str | None
    """`file` with its line or page, for display."""
    heading: str | None
    """The headings above the passage, such as `Install > Linux`."""
    sentence: str | None
    """The sentence that contains the span."""
    passage: str | None
    """The passage, as plain text."""
    passage_start: int | None
    """In code points: the span is `passage[passage_start:passage_end]`."""
    passage_end: int | None
    """Exclusive."""


class CollectionCandidate(_Source, Candidate):
    """A span of a document, with its source."""


class CollectionAnswer(_Source, Answer):
    """The reply to `OneQuestion` without a context. With no answer its source is null, but candidates have theirs."""

    answer: str
    """The text of the span, or empty when there is no answer. `start` and `end` index the file if it is plain text,
    Markdown or reStructuredText, and otherwise its extracted text."""
    candidates: list[CollectionCandidate]  # type: ignore[assignment]
    """The best distinct spans, best first, given even when there is no answer."""


class Answers(_Model):
    """The reply to `SeveralQuestions`."""

    answers: list[Answer | CollectionAnswer]
    """In the order of the questions."""


Reply = Answer | CollectionAnswer | Answers


class CollectionSummary(_Model):
    """The documents, as of the latest search."""

    file_count: int
    """Files that were read."""
    passage_count: int
    """Passages in those files."""
    skipped_file_count: int
    """Files that could not be read."""
    detached_file_count: int
    """Files of an index that are missing from the disk. They are answered from stored text, which may be outdated."""


class Health(_Model):
    """The model is loaded and the service accepts requests."""

    status: Literal["ok"]
    """Always `ok`."""
    version: str
    """The version of the package."""
    no_answer_threshold: Probability
    """The default threshold."""
    max_body_bytes: int
    """The size limit of a request body."""
    collection: CollectionSummary | None
    """Null if the service was started without documents."""


class Problem(_Model):
    """The reply to a request that was refused."""

    detail: str
    """The location of the error, the expected value and the actual value."""
