"""Any exception as an HTTP status and an error in OpenAI's shape, which every route uses."""

from __future__ import annotations

import logging
from typing import Any

from starlette.exceptions import HTTPException

from toolbind import errors

logger = logging.getLogger("toolbind.web")

# The first match counts. A provider's 401 becomes 502: the client's own token was right.
_KINDS: tuple[tuple[type[Exception], int, str], ...] = (
    (errors.ContextLengthError, 400, "context_length_exceeded"),
    (errors.QuotaError, 429, "insufficient_quota"),
    (errors.RateLimitError, 429, "rate_limit_exceeded"),
    (errors.ModelTimeoutError, 504, "model_timeout"),
    (errors.AuthenticationError, 502, "model_authentication"),
    (errors.ModelConnectionError, 502, "model_connection"),
    (errors.ModelError, 502, "model_error"),
    (errors.ThreadBusyError, 409, "thread_busy"),
    (errors.StoreError, 500, "store_error"),
    (errors.RunCancelledError, 409, "run_cancelled"),
    (errors.RunLimitError, 500, "run_limit"),
    (errors.ToolbindError, 500, "agent_error"),
)


class RequestError(Exception):
    """A request that is refused, with a message for its sender."""

    def __init__(
        self, message: str, *, status: int = 400, code: str = "invalid_request", param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param


def not_found(what: str) -> RequestError:
    return RequestError(f"There is no {what}.", status=404, code="not_found")


def shutting_down() -> RequestError:
    return RequestError("The server is shutting down and stopped this run.", status=503, code="shutting_down")


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    refusal = as_refusal(error)
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    body = {"message": str(refusal), "type": kind, "param": refusal.param, "code": refusal.code}
    return refusal.status, {"error": body}


def as_refusal(error: Exception) -> RequestError:
    if isinstance(error, RequestError):
        return error
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "refused"
        return RequestError(str(error.detail), status=error.status_code, code=code)
    for kind, status, code in _KINDS:
        if isinstance(error, kind):
            logger.warning("A request failed: %s", error)
            return RequestError(str(error), status=status, code=code)
    # The text of an unforeseen exception may hold anything, so only the operator sees it.
    logger.error("A request failed with %s: %s", type(error).__name__, error, exc_info=error)
    message = f"The server failed with {type(error).__name__}. Its log has the details."
    return RequestError(message, status=500, code="internal_error")
