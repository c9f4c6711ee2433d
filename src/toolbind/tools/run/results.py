"""How a call ended, and the message that tells a model so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from toolbind._internal.as_text import as_text
from toolbind._internal.redaction import redact_error
from toolbind.errors import ApprovalRequiredError, ToolException
from toolbind.messages import BaseMessage, Content, ToolMessage

CallStatus = Literal["success", "error", "rejected", "unknown"]

_BLANK = "(the tool returned no text)"


class ToolTimeoutError(ToolException, TimeoutError):
    """The call passed its time limit, and may still be running."""


@dataclass(slots=True)
class ToolResult:
    content: Content = ""
    status: CallStatus = "success"
    artifact: Any = None
    value: Any = None
    """What the function returned, from which the content is made."""
    error: BaseException | None = None
    max_chars: int | None = None

    def message(self, call: Mapping[str, Any]) -> ToolMessage:
        """Providers and LangChain know two statuses, so "rejected" and "unknown" go into the metadata."""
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
    elif isinstance(error, ToolTimeoutError):
        status = "unknown"
    content = result_text(redact_error(f"Error: {text}"))
    return ToolResult(content, status, error=None if isinstance(error, str) else error)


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


def result_text(value: Any) -> str:
    """A result as the model reads it: a string as it is, anything else as JSON, and never blank."""
    if isinstance(value, BaseMessage):
        value = value.text
    text = as_text(value)
    if not text or text.isspace():
        return _BLANK
    return text if text.isascii() else text.encode(errors="replace").decode()  # A lone surrogate cannot be sent.
