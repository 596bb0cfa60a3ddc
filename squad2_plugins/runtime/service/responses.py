"""JSON responses, and the conversion of exceptions to error responses."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from squad2_plugins.core.formatting import format_value
from squad2_plugins.runtime.service.schemas import UNION_TAGS, AnswerSettings


class AsciiJsonResponse(JSONResponse):
    """JSON with non-ASCII characters escaped, because a text may contain lone surrogates, which UTF-8 cannot encode."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()


async def handle_error(request: Request, error: Exception) -> Response:
    """Return `{"detail": message}`, with the status of an `HTTPException` and 422 for any other invalid input."""
    if isinstance(error, HTTPException):
        hint = "; send questions to POST /answer, as /docs describes" if error.status_code in (404, 405) else ""
        return AsciiJsonResponse({"detail": error.detail + hint}, error.status_code, error.headers)
    detail = _format_validation_error(error.errors()[0]) if isinstance(error, RequestValidationError) else str(error)
    return AsciiJsonResponse({"detail": detail}, 422)


def _format_validation_error(error: dict[str, Any]) -> str:
    """Format one pydantic error, such as `[1].questions[0].question must be a valid string, got 4`."""
    source, *path = error["loc"]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path if step not in UNION_TAGS)
    location = "".join(steps).removeprefix(".") or f"the {source}"
    match error["type"]:
        case "value_error":
            return f"{location}: {error['ctx']['error']}"
        case "missing":
            return f"{location} is required"
        case "extra_forbidden":
            expected = " or ".join(AnswerSettings.model_fields)
            return f"unknown query parameter {format_value(location)}; expected {expected}"
    requirement = error["msg"].removeprefix("Input should ")
    return f"{location} must {requirement}, got {format_value(error['input'])}"
