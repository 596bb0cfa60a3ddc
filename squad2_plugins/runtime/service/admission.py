"""Admission control: bounded reading of request bodies, and cancellation on disconnect and at shutdown."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from squad2_plugins.core.formatting import format_value
from squad2_plugins.runtime.service.limits import ServiceLimits

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

UNMETERED_BODY_BYTES = 32_000
"""This much of each body is exempt from `max_buffered_bytes`, so that large uploads cannot block small requests."""


def _make_unavailable_error(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause}; retry later", {"Retry-After": "1"})


class _BufferedRequest(Request):
    """A request whose body `AdmissionController` reads. Its `json` reports every parse error with status 422."""

    def __init__(self, request: Request) -> None:
        super().__init__(request.scope, request.receive)
        self.buffer = bytearray()
        self.metered_bytes = 0
        self._value: object = None

    async def body(self) -> bytes:
        return bytes(self.buffer)

    async def json(self) -> Any:
        if self._value is None:
            try:
                self._value = json.loads(self.buffer)
            except (ValueError, RecursionError) as error:
                raise HTTPException(422, f"the body must be one JSON object or list, in UTF-8: {error}") from None
            self.buffer.clear()
        return self._value


class AdmissionController:
    """Runs the requests of one application within `limits`. All methods run on the event loop's thread."""

    def __init__(self, limits: ServiceLimits) -> None:
        self.limits = limits
        self.buffered_bytes = 0
        self.request_count = 0
        self._max_buffered_bytes = max(limits.max_buffered_bytes, 2 * limits.max_body_bytes)
        self._cancel_scopes: set[asyncio.Timeout] = set()

    async def handle_request(self, request: Request, handler: Handler) -> Response:
        """Read the body, then run `handler` until it returns, the client disconnects or `cancel_requests` is called."""
        _check_content_type(request)
        buffered_request = _BufferedRequest(request)
        cancel_scope = asyncio.timeout(None)
        try:
            async with cancel_scope:
                self._cancel_scopes.add(cancel_scope)
                await self._read_body(buffered_request)
                return await self._run_handler(buffered_request, handler, cancel_scope)
        except TimeoutError, ClientDisconnect:  # A disconnected client never receives this response.
            raise _make_unavailable_error("the service is shutting down") from None
        finally:
            self._cancel_scopes.discard(cancel_scope)
            self.buffered_bytes -= buffered_request.metered_bytes
            buffered_request.buffer.clear()  # A traceback's reference cycle would keep it until garbage collection.

    def cancel_requests(self) -> None:
        """End every request in progress with status 503."""
        for cancel_scope in self._cancel_scopes:
            self._cancel(cancel_scope)

    def _cancel(self, cancel_scope: asyncio.Timeout) -> None:
        if cancel_scope in self._cancel_scopes and not cancel_scope.expired():
            cancel_scope.reschedule(0)

    async def _read_body(self, request: _BufferedRequest) -> None:
        limits, loop = self.limits, asyncio.get_running_loop()
        if (declared_size := request.headers.get("content-length", "")).isdecimal():
            self._check_body_size(int(declared_size))
        size = 0  # A chunked body declares no size.
        try:
            async with asyncio.timeout(limits.body_timeout), asyncio.timeout(limits.idle_timeout) as idle_timeout:
                async for chunk in request.stream():
                    size += len(chunk)
                    self._check_body_size(size)
                    self._reserve_bytes(request, size)
                    request.buffer += chunk
                    idle_timeout.reschedule(loop.time() + limits.idle_timeout)
        except TimeoutError:
            detail = (
                f"the body must arrive within {limits.body_timeout:g} s with no pause of {limits.idle_timeout:g} s, "
                f"got only {size:,} bytes"
            )
            raise HTTPException(408, detail, {"Connection": "close"}) from None

    def _check_body_size(self, size: int) -> None:
        if size > (limit := self.limits.max_body_bytes):
            raise HTTPException(413, f"the body must be at most {limit:,} bytes; send less, or raise --max-body-bytes")

    def _reserve_bytes(self, request: _BufferedRequest, size: int) -> None:
        increase = max(size - UNMETERED_BODY_BYTES, 0) - request.metered_bytes
        if self.buffered_bytes + increase > self._max_buffered_bytes:
            raise _make_unavailable_error(f"request bodies in progress exceed {self._max_buffered_bytes:,} bytes")
        self.buffered_bytes += increase
        request.metered_bytes += increase

    async def _run_handler(self, request: Request, handler: Handler, cancel_scope: asyncio.Timeout) -> Response:
        if self.request_count >= self.limits.max_requests:
            raise _make_unavailable_error(f"{self.request_count:,} requests are in progress")
        # After the body, the only ASGI message left is `http.disconnect`.
        disconnect = asyncio.ensure_future(request.receive())
        disconnect.add_done_callback(lambda _: self._cancel(cancel_scope))
        self.request_count += 1
        try:
            return await handler(request)
        finally:
            self.request_count -= 1
            disconnect.cancel()


def _check_content_type(request: Request) -> None:
    # A page on another origin can post a form or plain text. JSON requires a CORS preflight, which is never granted.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HTTPException(415, f"Content-Type must be application/json, got {format_value(media_type)}")


class AdmittedRoute(APIRoute):
    """A route whose requests pass through the `AdmissionController` in `app.state.admission`."""

    def get_route_handler(self) -> Handler:
        handler = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            return await request.app.state.admission.handle_request(request, handler)

        return handle_request
