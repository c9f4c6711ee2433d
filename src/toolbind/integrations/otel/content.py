"""The opt-in attributes: messages, tools, arguments and results, as JSON in the conventions' shapes."""

from __future__ import annotations

from typing import Any

from toolbind._internal.redaction import Redactor
from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.tools import result_text

_ROLES = {"human": "user", "ai": "assistant"}


def at_start(kind: str, data: dict[str, Any]) -> dict[str, str]:
    if kind == "tool":
        return _as_text({"gen_ai.tool.call.arguments": data["args"]})
    values = {"gen_ai.input.messages": [_message(message) for message in data["messages"]]}
    if data.get("tools"):
        values["gen_ai.tool.definitions"] = [{"type": "function", **spec} for spec in data["tools"]]
    return _as_text(values)


def at_end(kind: str, data: dict[str, Any]) -> dict[str, str]:
    message = data.get("message")
    if kind == "run" and data["error"] is None and data.get("messages"):
        message = data["messages"][-1]
    if message is None or (kind == "tool" and message.status == "error"):
        return {}
    if kind == "tool":
        return _as_text({"gen_ai.tool.call.result": message.text})
    reason = message.response_metadata.get("finish_reason") or "stop"
    output = {**_message(message), "finish_reason": "tool_call" if reason == "tool_calls" else reason}
    return _as_text({"gen_ai.output.messages": [output]})


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    redact = Redactor()
    return {name: redact(result_text(value)) for name, value in values.items()}


def _message(message: BaseMessage) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if reasoning := message.additional_kwargs.get("reasoning_content"):
        parts.append({"type": "reasoning", "content": reasoning})
    if isinstance(message, ToolMessage):
        parts.append({"type": "tool_call_response", "id": message.tool_call_id, "response": message.text})
    elif isinstance(message.content, list):
        parts += map(_part, message.content)
    elif message.content:
        parts.append(_part(message.content))
    if isinstance(message, AIMessage):
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    return {"role": _ROLES.get(message.type, message.type), "parts": parts}


def _part(block: Any) -> dict[str, Any]:
    """An image or a file is only named: its bytes would swamp the trace."""
    text = block if isinstance(block, str) else block.get("text")
    return {"type": "text", "content": text} if isinstance(text, str) else {"type": block.get("type", "unknown")}
