"""From an event to what is kept of it. This runs on the caller's thread, before its objects can change."""

from __future__ import annotations

import dataclasses
import json
import reprlib
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from toolbind._internal.redaction import bare_url
from toolbind.events import Event
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

MAX_VALUE_CHARS = 2_000_000
_MAX_SUMMARY_CHARS = 2_000
Fields = dict[str, Any]


class Entry(NamedTuple):
    type: str
    span: str
    parent: str | None
    time: float
    facts: Fields
    """What the writer itself reads."""
    data: str
    """What it stores as it is: JSON, or a request's body."""


def entry_of(event: Event) -> Entry | None:
    """None for an event that a trace does not keep."""
    capture = _CAPTURES.get(event.type)
    if capture is None or not event.span:
        return None
    facts, kept = capture(event.data)
    if event.type.endswith("_end") and isinstance(kept, dict):
        kept["error"] = _error(event.data["error"])
        facts.update(seconds=event.data["seconds"], failed=facts.get("failed") or kept["error"] is not None)
    return Entry(event.type, event.span, event.parent, event.time, facts, _as_text(kept))


def to_json(value: Any) -> str:
    return _ENCODER.encode(value)


def _describe(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return _marker(value)


def _marker(value: Any) -> Fields:
    brief = reprlib.Repr()
    brief.maxother = brief.maxstring = 500
    return {"not_stored": type(value).__qualname__, "repr": brief.repr(value)}


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_describe)


def _as_text(kept: Fields | str) -> str:
    if isinstance(kept, str):
        return kept
    return _try_json(kept) or to_json({name: _storable(value) for name, value in kept.items()})


def _try_json(value: Any) -> str | None:
    try:
        text = to_json(value)
    except Exception:  # A tool's objects can fail in any way.
        return None
    return text if len(text) <= MAX_VALUE_CHARS else None


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return _cut(value, MAX_VALUE_CHARS)
    return value if _try_json(value) else _marker(value)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [{len(text) - limit} more characters]"


def _error(error: BaseException | str | None) -> Fields | None:
    if error is None:
        return None
    if not isinstance(error, BaseException):
        return {"type": "Error", "message": str(error), "traceback": None}
    lines = traceback.format_exception(error) if error.__traceback__ else ()
    return {"type": type(error).__name__, "message": str(error), "traceback": "".join(lines) or None}


def _question(messages: Sequence[BaseMessage]) -> str:
    text = next((message.text for message in reversed(messages) if isinstance(message, HumanMessage)), "")
    return _cut(text, _MAX_SUMMARY_CHARS)


def dump_message(message: BaseMessage) -> Fields:
    """As a model is shown it, which is without an artifact."""
    fields = message.model_dump().items()
    return {name: value for name, value in fields if name == "content" or (name != "artifact" and value)}


def _run_start(data: Fields) -> tuple[Fields, Fields]:
    thread_id = data.get("thread_id")
    facts = {
        "name": data.get("name"),
        "thread_id": None if thread_id is None else str(thread_id),
        "question": _question(data.get("messages") or ()),
    }
    return facts, {"question": facts["question"]}


def _run_end(data: Fields) -> tuple[Fields, Fields]:
    messages, reason = data.get("messages") or [], data.get("reason") or "error"
    has_answer = messages and reason in ("answer", "return_direct", "stopped")
    ending = {"reason": reason, "answer": _cut(messages[-1].text, _MAX_SUMMARY_CHARS) if has_answer else None}
    return {**ending, "question": _question(messages)}, ending


def _model_start(data: Fields) -> tuple[Fields, Fields]:
    messages = list(data["messages"])
    system = "\n\n".join(message.text for message in messages if type(message) is SystemMessage)
    facts = {
        "name": data["model"],
        "question": _question(messages),
        "messages": messages,
        "answers_call": messages[-1].tool_call_id if messages and isinstance(messages[-1], ToolMessage) else None,
        "prompt": {"tools": data["tools"], "system": system or None},
    }
    return facts, {name: data.get(name) for name in ("provider", "stream", "options")}


def _model_request(data: Fields) -> tuple[Fields, str]:
    body = data["body"]
    if isinstance(body, bytes):
        body = body.decode(errors="backslashreplace")
    url = data.get("url")
    return {"url": url and bare_url(url)}, body if isinstance(body, str) else to_json(body)


def _model_end(data: Fields) -> tuple[Fields, Fields]:
    message: AIMessage | None = data.get("message")
    if message is None:
        return {"reason": "error"}, {}
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    names = {call["id"]: call["name"] for call in calls}
    usage = message.usage_metadata or {}
    facts = {
        "reason": "tool_calls" if calls else "answer",
        "answer": None if calls else _cut(message.text, _MAX_SUMMARY_CHARS),
        "calls": calls,
        "repairs": [(names.get(fix.get("tool_call_id")), fix) for fix in message.response_metadata.get("repairs", ())],
        "input_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
    }
    return facts, {"message": dump_message(message), "raw": data.get("raw")}


def _tool_start(data: Fields) -> tuple[Fields, Fields]:
    call = {"call_id": data.get("call_id"), "args": data.get("args")}
    return {"name": data["name"], **call}, call


def _tool_end(data: Fields) -> tuple[Fields, Fields]:
    message: ToolMessage | None = data.get("message")
    if message is None:
        return {}, {}
    status = message.response_metadata.get("outcome", message.status)
    kept = {"status": status, "result": message.text, "artifact": message.artifact}
    return {"failed": message.status == "error" and status != "rejected"}, kept


def _retry(data: Fields) -> tuple[Fields, Fields]:
    return {}, {**data, "error": _error(data.get("error"))}


_CAPTURES: dict[str, Callable[[Fields], tuple[Fields, Fields | str]]] = {
    "run_start": _run_start,
    "run_end": _run_end,
    "model_start": _model_start,
    "model_request": _model_request,
    "model_retry": _retry,
    "model_end": _model_end,
    "tool_start": _tool_start,
    "tool_retry": _retry,
    "tool_end": _tool_end,
    "notice": lambda data: ({}, {"text": data["text"]}),
}
