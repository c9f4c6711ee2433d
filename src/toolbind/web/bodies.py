"""JSON in and out."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from toolbind.web.failures import RequestError, describe


async def read_object(request: Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.body())
    except RecursionError:
        raise RequestError("The body's JSON is nested too deeply.") from None
    except ValueError as error:
        raise RequestError(f"The body is not JSON in UTF-8: {error}") from None
    if not isinstance(body, dict):
        raise RequestError("The body must be a JSON object.")
    return body


def json_text(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_data, allow_nan=False)
    except ValueError:  # A browser cannot parse NaN or Infinity, so they go as strings.
        return json_text(json.loads(json.dumps(value, default=_as_data), parse_constant=str))


def json_bytes(value: Any) -> bytes:
    return json_text(value).encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def json_response(value: Any, status: int = 200) -> Response:
    return Response(json_bytes(value), status, media_type="application/json")


def error_response(error: Exception) -> Response:
    status, body = describe(error)
    response = json_response(body, status)
    # OpenAI's clients repeat a 409, 429 or 5xx unless told not to, which would run the agent's tools again.
    response.headers["x-should-retry"] = "false"
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return str(value)
