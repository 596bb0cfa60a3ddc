"""Size limits and timeouts of the service."""

from dataclasses import dataclass, fields

from squad2_plugins.core.errors import InputError

MAX_QUESTIONS = 1_000
MAX_TOP_K = 20
MAX_ID_CHARACTERS = 256
MAX_RESPONSE_CHARACTERS = 100_000_000
"""Bound on `top_k` times the summed context length of all questions. A span can be as long as its context."""


@dataclass(frozen=True, kw_only=True)
class ServiceLimits:
    """Limits on the resources that clients can hold. Timeouts are in seconds."""

    max_body_bytes: int = 2_000_000
    max_buffered_bytes: int = 64_000_000
    """For the bodies of all requests in progress. It is raised to twice `max_body_bytes` if that is larger."""
    max_requests: int = 512
    """Requests to `/answer` that are queued or running."""
    max_connections: int = 768
    """Above this, the longest-idle connection is closed. It is below the common limit of 1,024 file descriptors."""
    idle_timeout: float = 10
    """For a request's complete headers, for each further part of its body, and for progress in reading a response."""
    body_timeout: float = 60
    shutdown_timeout: float = 5
    """After SIGTERM, requests still in progress at this time get status 503."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if not (value := getattr(self, field.name)) > 0:
                raise InputError(f"{field.name} must be positive, got {value!r}")
