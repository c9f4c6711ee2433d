"""Reading a Chat Completions request. Only the conversation is taken from it: the agent has its own model and tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from toolbind.messages import BaseMessage, Content, HumanMessage, as_message
from toolbind.web.failures import RequestError

_SPOKEN_ROLES = ("system", "developer", "user", "assistant")
_TOOL_ROLES = ("tool", "function")


@dataclass(frozen=True)
class ChatRequest:
    messages: list[BaseMessage]
    model: str | None
    stream: bool
    include_usage: bool


def read_chat_request(body: dict[str, Any]) -> ChatRequest:
    if body.get("n") not in (None, 1):
        raise RequestError("An agent gives one answer: leave out 'n'.", param="n")
    if not isinstance(body.get("stream"), bool | None):
        raise RequestError("'stream' must be true or false.", param="stream")
    options, model = body.get("stream_options"), body.get("model")
    return ChatRequest(
        messages=_messages(body.get("messages")),
        model=model if isinstance(model, str) else None,
        stream=bool(body.get("stream")),
        include_usage=isinstance(options, dict) and bool(options.get("include_usage")),
    )


def _messages(given: Any) -> list[BaseMessage]:
    """Keep what was said. Calls and results are dropped, or a client could make up either for the agent to trust."""
    if not isinstance(given, list):
        raise RequestError("'messages' must be a list of messages.", param="messages")
    messages = []
    for index, message in enumerate(given):
        where = f"messages[{index}]"
        role = message.get("role") if isinstance(message, dict) else None
        if role not in _SPOKEN_ROLES + _TOOL_ROLES:
            raise RequestError(f"{where} needs a 'role', one of: {', '.join(_SPOKEN_ROLES)}.", param=f"{where}.role")
        if role in _SPOKEN_ROLES and (content := _content(message.get("content"), f"{where}.content")):
            messages.append(as_message({"role": role, "content": content, "id": f"client-{index}"}))
    if not any(isinstance(message, HumanMessage) for message in messages):
        raise RequestError("'messages' needs a user message that is not empty.", param="messages")
    return messages


def _content(content: Any, where: str) -> Content | None:
    if isinstance(content, str | None):
        return content
    if not isinstance(content, list):
        raise RequestError(f"{where} must be text or a list of parts.", param=where)
    parts = [_part(part, f"{where}[{index}]") for index, part in enumerate(content)]
    if all(part["type"] == "text" for part in parts):  # Many providers take text only as a string.
        return "\n".join(part["text"] for part in parts)
    return parts


def _part(part: Any, where: str) -> dict[str, Any]:
    match part:
        case str(text) | {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url), "detail": str(detail)}}:
            return {"type": "image_url", "image_url": {"url": url, "detail": detail}}
        case {"type": "image_url", "image_url": str(url) | {"url": str(url)}}:
            return {"type": "image_url", "image_url": {"url": url}}
    raise RequestError(f"{where} must be a 'text' part or an 'image_url' part.", param=where)
