"""The ASGI application and its routes."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

from squad2_plugins import __version__
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_value
from squad2_plugins.documents.collection import Collection
from squad2_plugins.runtime.reader import Reader
from squad2_plugins.runtime.service.admission import AdmissionController, AdmittedRoute, Handler
from squad2_plugins.runtime.service.answering import AnswerService
from squad2_plugins.runtime.service.limits import ServiceLimits
from squad2_plugins.runtime.service.openapi import build_openapi_document, describe_errors
from squad2_plugins.runtime.service.responses import AsciiJsonResponse, handle_error
from squad2_plugins.runtime.service.schemas import (
    AnswerRequest,
    CollectionSummary,
    Health,
    Reply,
    create_settings_model,
)

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

_PAGE_PATHS = {"index.html": "/", "docs.html": "/docs"}
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_STATIC_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(
    reader: Reader,
    collection: Collection | None = None,
    *,
    allowed_hosts: Sequence[str] = LOOPBACK_NAMES,
    max_body_bytes: int | None = None,
    limits: ServiceLimits | None = None,
) -> FastAPI:
    """Create the service as an ASGI application. `max_body_bytes` overrides the field of `limits`.

    A request without a context searches `collection`. A request whose `Host` is not in `allowed_hosts` is refused,
    which prevents DNS rebinding.
    """
    _check_hosts(allowed_hosts)
    limits = limits or ServiceLimits()
    if max_body_bytes is not None:
        limits = replace(limits, max_body_bytes=max_body_bytes)
    service = AnswerService(reader, collection)
    settings_model = create_settings_model(no_answer_threshold=reader.threshold, top_k=reader.top_k)

    app = FastAPI(
        title="squad2",
        version=__version__,
        summary="Question answering that knows when there is no answer.",
        openapi_url=None,  # Also disables FastAPI's documentation pages, which load scripts from a CDN.
        exception_handlers=dict.fromkeys((InputError, HTTPException, RequestValidationError), handle_error),
    )
    app.state.admission = AdmissionController(limits)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts, www_redirect=False)

    async def post_answer(
        request: Request,
        body: AnswerRequest,
        settings: Annotated[settings_model, Query()],  # type: ignore[valid-type]
    ) -> Response:
        """Answer a question, several about one text, or a list of either. Batches have the highest throughput."""
        # While the request is queued, unused keys would otherwise hold many times their size in bytes.
        (await request.json()).clear()
        overrides = {name: getattr(settings, name) for name in request.query_params}
        return AsciiJsonResponse(await service.build_reply(body, overrides))

    async def get_health() -> Health:
        """For load balancers and probes. It does not wait for queued questions."""
        return Health(
            status="ok",
            version=__version__,
            no_answer_threshold=reader.threshold,
            max_body_bytes=limits.max_body_bytes,
            collection=None if collection is None else _summarize_collection(collection),
        )

    async def get_openapi_document(request: Request) -> Response:
        return AsciiJsonResponse(await build_openapi_document(app, service))

    app.router.add_api_route(
        "/answer",
        post_answer,
        methods=["POST"],
        operation_id="answer",
        response_model=Reply | list[Reply],
        response_description="An answer, several answers or a list, matching the body.",
        responses=describe_errors(limits),
        route_class_override=AdmittedRoute,
    )
    app.add_api_route("/health", get_health, operation_id="health", response_description="The service is running.")
    app.add_route("/openapi.json", get_openapi_document, include_in_schema=False)
    for file in (files("squad2_plugins.runtime.service") / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            handler = _create_static_handler(file.read_bytes(), media_type)
            app.add_route(_PAGE_PATHS.get(file.name, f"/{file.name}"), handler, include_in_schema=False)
    return app


def _summarize_collection(collection: Collection) -> CollectionSummary:
    return CollectionSummary(
        file_count=len(collection.files),
        passage_count=collection.passage_count,
        skipped_file_count=len(collection.skipped),
        detached_file_count=len(collection.detached_files),
    )


def _check_hosts(hosts: Sequence[str]) -> None:
    for host in hosts:
        if host != "*" and ("*" in host.removeprefix("*.") or "/" in host or host.count(":") == 1):
            raise InputError(
                f"an allowed host must be a name with no scheme or port, like qa.example.com, got {format_value(host)}"
            )


def _create_static_handler(content: bytes, media_type: str) -> Handler:
    async def get_file(request: Request) -> Response:
        return Response(content, headers=_STATIC_HEADERS, media_type=media_type)

    return get_file
