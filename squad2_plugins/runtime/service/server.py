"""A uvicorn server with idle timeouts, eviction of idle connections, and a shutdown that ends every request."""

import asyncio
import socket
import time
from typing import ClassVar, cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from squad2_plugins.core.errors import InputError
from squad2_plugins.runtime.service.admission import AdmissionController
from squad2_plugins.runtime.service.limits import ServiceLimits

_ACCEPT_BATCH_SIZE = 64
"""Connections accepted per event loop iteration. A burst must not be evicted before its requests have been read."""
_LISTEN_BACKLOG = 2048
_FLUSH_TIMEOUT = 2
"""Seconds for clients to read the last responses at shutdown."""


def create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}; choose another --port or --host") from None
    # Connections inherit this option. Without it, each response on a persistent connection is delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Connection(H11Protocol):
    """Adds what uvicorn lacks: timeouts for request headers and unread responses. `admission` has those for bodies."""

    limits: ClassVar[ServiceLimits]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_activity = self.loop.time()
        self._start_timer()
        if len(self.connections) > self.limits.max_connections:
            connections = cast(set[_Connection], self.connections)
            evicted = min(filter(_Connection._is_waiting_for_client, connections), key=_Connection._get_last_activity)
            connections.discard(evicted)
            evicted.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._last_activity = self.loop.time()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._last_activity = self.loop.time()
        self._timer.cancel()
        self._start_timer()
        super().on_response_complete()

    def _get_last_activity(self) -> float:
        return self._last_activity

    def _has_active_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _is_waiting_for_client(self) -> bool:
        return not self._has_active_request() or self.cycle.more_body or self.flow.write_paused

    def _start_timer(self) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(self.limits.idle_timeout, self._check_progress, unsent_bytes)

    def _check_progress(self, previous_unsent_bytes: int) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        if unsent_bytes != previous_unsent_bytes or (self._has_active_request() and not unsent_bytes):
            self._start_timer()
        else:
            self.transport.abort()


class Server(uvicorn.Server):
    """Serves an application from `create_app`, within the limits that it was created with."""

    def __init__(self, app: FastAPI, *, access_log: bool = False) -> None:
        self._admission: AdmissionController = app.state.admission

        class Connection(_Connection):
            limits = self._admission.limits

        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            backlog=_ACCEPT_BATCH_SIZE,
            log_level="info" if access_log else "warning",
            access_log=access_log,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():  # asyncio uses `backlog` both as its batch size and for the kernel's queue.
            listener.listen(_LISTEN_BACKLOG)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Wait `shutdown_timeout` for requests, or until a second Ctrl-C, then answer the rest with status 503."""
        graceful_shutdown = asyncio.create_task(super().shutdown(sockets))
        deadline = time.monotonic() + self._admission.limits.shutdown_timeout
        while not graceful_shutdown.done() and not self.force_exit and time.monotonic() < deadline:
            await asyncio.wait([graceful_shutdown], timeout=0.1)
        self._admission.cancel_requests()
        await asyncio.wait([graceful_shutdown, *self.server_state.tasks], timeout=_FLUSH_TIMEOUT)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await graceful_shutdown
