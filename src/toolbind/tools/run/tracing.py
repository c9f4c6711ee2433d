"""A call's span, and its line in the log."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from time import perf_counter
from typing import Any, Self

from toolbind._internal.redaction import redact_error
from toolbind.errors import ToolException
from toolbind.events import Span, active_sinks, logger
from toolbind.messages import ToolMessage


class CallTrace:
    """Wraps all that is done for one call. Set `message`, and the `error` behind it, before the block ends."""

    __slots__ = ("_call", "_started", "error", "message", "span")

    def __init__(self, call: Mapping[str, Any], description: str) -> None:
        self._call = call
        self.message: ToolMessage | None = None
        self.error: BaseException | None = None
        self.span: Span | None = None
        if active_sinks():
            self.span = Span("tool", name=call["name"], call_id=call["id"], args=call["args"], description=description)

    def __enter__(self) -> Self:
        if self.span:
            self.span.__enter__()
        self._started = perf_counter()
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        seconds = perf_counter() - self._started
        if raised is None and self.error and not isinstance(self.error, ToolException):
            log_fault(self._call, self.error, seconds)  # Nobody else will see its traceback.
        elif logger.isEnabledFor(logging.INFO):
            logger.info(_line(self._call, self._outcome(raised or self.error), seconds))
        if self.span:
            self.span.end(raised or self.error, message=self.message)
            self.span.__exit__(kind, raised, traceback)

    def _outcome(self, error: BaseException | None) -> str:
        if error:
            return f"failed with {type(error).__name__}"
        return "failed" if self.message and self.message.status == "error" else "succeeded"


def log_fault(call: Mapping[str, Any], error: BaseException, seconds: float) -> None:
    """Log an unexpected exception with its traceback."""
    import traceback

    line = _line(call, f"failed with {type(error).__name__}", seconds)
    written = "".join(traceback.format_exception(error))
    redacted = redact_error(written)
    if redacted == written:
        logger.error("%s", line, exc_info=error)
    else:
        logger.error("%s\n%s", line, redacted.rstrip())


def _line(call: Mapping[str, Any], outcome: str, seconds: float) -> str:
    """Without the arguments or the result, which may be private."""
    return f"Tool {call['name']!r:.80} (call {call['id']!r:.80}) {outcome} in {seconds:.3f} s"
