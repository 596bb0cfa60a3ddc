"""The parts of the OpenAPI document that the models do not determine: error statuses and examples."""

from typing import Any

from fastapi import FastAPI

from squad2_plugins.core.replies import JsonDict
from squad2_plugins.runtime.service.answering import AnswerService
from squad2_plugins.runtime.service.limits import MAX_QUESTIONS, MAX_RESPONSE_CHARACTERS, ServiceLimits
from squad2_plugins.runtime.service.schemas import AnswerRequest, CollectionAnswer, CollectionCandidate, Problem

_CONTEXT = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
_EXAMPLE_REQUESTS: dict[str, JsonDict] = {
    "One question": {"question": "Where does route 12 end?", "context": _CONTEXT},
    "Several questions": {"questions": ["When does the depot open?", "Who is the mayor?"], "context": _CONTEXT},
}
_SEARCH_EXAMPLE_NAME = "A search of the documents (the reply is illustrative)"
_SEARCH_REQUEST = {"question": "Where does route 12 end?"}


def _build_search_reply() -> JsonDict:
    """Return a made-up reply, because a real one would copy the served documents into the OpenAPI document."""
    candidate = CollectionCandidate(
        answer="Alder Bridge", start=52, end=64, score=0.9, file="routes.md", line=3, page=None, location="routes.md:3",
        heading="Routes", sentence="Route 12 ends at Alder Bridge.", passage=_CONTEXT, passage_start=42, passage_end=54,
    )  # fmt: skip
    answer = CollectionAnswer(id=1, no_answer_probability=0.02, candidates=[candidate], **candidate.model_dump())
    return answer.model_dump(exclude_unset=True)


def describe_errors(limits: ServiceLimits) -> dict[int | str, dict[str, Any]]:
    """Return the error responses of `POST /answer`, in the form of FastAPI's `responses` argument."""
    descriptions = {
        408: f"The body took over {limits.body_timeout:g} s to arrive, or paused for {limits.idle_timeout:g} s.",
        413: f"The body has over {limits.max_body_bytes:,} bytes or {MAX_QUESTIONS:,} questions, or "
        f"questions × context characters × `top_k` is over {MAX_RESPONSE_CHARACTERS:,}.",
        415: "The `Content-Type` is not `application/json`.",
        422: "The body or a query parameter is invalid.",
        503: f"The service has {limits.max_requests:,} requests in progress, has no buffer space for a large body, "
        "is shutting down, or cannot read its documents. Retry after `Retry-After` seconds.",
    }
    return {status: {"model": Problem, "description": text} for status, text in descriptions.items()}


async def build_openapi_document(app: FastAPI, service: AnswerService) -> JsonDict:
    """Return the document that FastAPI generates, with example requests and the replies that `service` gives them."""
    replies = {
        name: await service.build_reply(AnswerRequest.model_validate(request), {})
        for name, request in _EXAMPLE_REQUESTS.items()
    }
    requests = dict(_EXAMPLE_REQUESTS)
    if service.collection is not None:
        requests[_SEARCH_EXAMPLE_NAME], replies[_SEARCH_EXAMPLE_NAME] = _SEARCH_REQUEST, _build_search_reply()
    # Examples are added afterwards because FastAPI removes null values from the document.
    document = app.openapi()
    operation = document["paths"]["/answer"]["post"]
    for message, examples in (operation["requestBody"], requests), (operation["responses"]["200"], replies):
        message["content"]["application/json"]["examples"] = {
            name: {"value": value} for name, value in examples.items()
        }
    return document
