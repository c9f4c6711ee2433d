"""How a call ended: its result, the message that tells a model so, its span, and its line in the log."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal, Self

from toolbind._internal.as_text import as_text
from toolbind._internal.media import result_blocks
from toolbind._internal.redaction import redact_error
from toolbind.errors import ApprovalRequiredError, OutcomeUnknownError, ToolException
from toolbind.events import Span, active_sinks, logger
from toolbind.messages import BaseMessage, Content, ToolMessage
from toolbind.tools.command import Command

CallStatus = Literal["success", "error", "rejected", "not_run", "unknown"]

MAY_HAVE_RUN = "The call may have taken effect. Check before you repeat it."
_BLANK = "(the tool returned no text)"


class ToolTimeoutError(OutcomeUnknownError, TimeoutError):
    """The call passed its time limit, and may still be running."""


class UnusableResultError(ToolException):
    """The tool did its work, and only its result cannot be used."""


@dataclass(slots=True)
class ToolResult:
    content: Content = ""
    status: CallStatus = "success"
    artifact: Any = None
    value: Any = None
    """What the function returned, from which the content is made."""
    error: BaseException | None = None
    max_chars: int | None = None
    command: Command | None = None
    """If the function returned one. The rest is then made from the message in it that answers the call."""

    def message(self, call: Mapping[str, Any]) -> ToolMessage:
        """Providers and LangChain know two statuses, so the others go into the metadata."""
        message = ToolMessage(self.content, tool_call_id=call.get("id") or "", name=call.get("name"))
        message.artifact = self.artifact
        if self.status != "success":
            message.status = "error"
            if self.status != "error":
                message.response_metadata["outcome"] = self.status
        if self.max_chars:
            message.response_metadata["max_chars"] = self.max_chars
        return message


def failure(error: BaseException | str, status: CallStatus = "error") -> ToolResult:
    """The result that tells the model why its call failed, with no key in it."""
    text = str(error) if isinstance(error, str) else describe_error(error)
    if isinstance(error, ApprovalRequiredError):
        status = "rejected"
    elif isinstance(error, OutcomeUnknownError):
        status = "unknown"
    elif not isinstance(error, str | ToolException) and _ran_tools(error):
        text, status = f"{text}\n{MAY_HAVE_RUN}", "unknown"
    content = result_text(redact_error(f"Error: {text}"))
    return ToolResult(content, status, error=None if isinstance(error, str) else error)


def may_have_run(error: BaseException, earlier: BaseException | None = None) -> bool:
    """Also where a tool or a wrapper has raised an error of its own from such a one.

    `earlier` is what the program was handling when the call began, which Python chains to every later error.
    """
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause is not earlier and cause not in seen:
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    return any(isinstance(each, OutcomeUnknownError | UnusableResultError) or _ran_tools(each) for each in seen)


def _ran_tools(error: BaseException) -> bool:
    """An agent inside the tool failed after calls of its own, which a retry would make again."""
    messages = getattr(error, "messages", None)
    return isinstance(messages, list) and any(
        isinstance(message, ToolMessage)
        and (message.status == "success" or message.response_metadata.get("outcome") == "unknown")
        for message in messages
    )


def error_message(call: Mapping[str, Any], error: BaseException | str) -> ToolMessage:
    return failure(error).message(call)


def describe_error(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:  # Its own `__str__` failed.
        text = ""
    if isinstance(error, ToolException) and text:
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def media_blocks(value: Any) -> list[dict[str, Any]] | None:
    """A result that has images, audio or files, as content blocks."""
    if isinstance(value, BaseMessage):
        value = value.content
    return None if isinstance(value, str) else result_blocks(value)


def result_text(value: Any) -> str:
    """A result as the model reads it: a string as it is, anything else as JSON, and never blank."""
    if isinstance(value, BaseMessage):
        value = value.text
    text = as_text(value)
    if not text or text.isspace():
        return _BLANK
    return text if text.isascii() else text.encode(errors="replace").decode()  # A lone surrogate cannot be sent.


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
        if raised is None and self.error and not isinstance(self.error, ToolException):
            log_fault(self._call, self.error, self._seconds())  # Nobody else will see its traceback.
        elif logger.isEnabledFor(logging.INFO):
            logger.info(_line(self._call, self._outcome(raised or self.error), self._seconds()))
        if self.span:
            self.span.end(raised or self.error, message=self.message)
            self.span.__exit__(kind, raised, traceback)

    def _seconds(self) -> float:
        return perf_counter() - self._started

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
