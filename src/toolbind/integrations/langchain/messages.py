"""toolbind's messages as LangChain's. The other way needs no LangChain: `as_message` reads them."""

from __future__ import annotations

from typing import Any

from langchain_core import messages as theirs

from toolbind.messages import AIMessageChunk, BaseMessage

_CLASSES: dict[str, type[theirs.BaseMessage]] = {
    "system": theirs.SystemMessage,
    "human": theirs.HumanMessage,
    "ai": theirs.AIMessage,
    "tool": theirs.ToolMessage,
}


def langchain_message(message: BaseMessage) -> Any:
    if isinstance(message, AIMessageChunk):
        return _chunk(message)
    if message.type == "remove":
        return theirs.RemoveMessage(id=message.id or "")
    return _CLASSES[message.type](**_fields(message))


def with_langchain_messages(value: Any) -> Any:
    """A state, an update or a chunk of a stream, with each message in it converted."""
    if isinstance(value, BaseMessage):
        return langchain_message(value)
    if type(value) in (list, tuple):
        return type(value)(map(with_langchain_messages, value))
    if type(value) is dict:
        return {key: with_langchain_messages(item) for key, item in value.items()}
    return value


def _fields(message: BaseMessage) -> dict[str, Any]:
    return {key: value for key, value in vars(message).items() if key != "type"}


def _chunk(chunk: AIMessageChunk) -> theirs.AIMessageChunk:
    """LangChain completes a chunk's half-written JSON, and would run a cut-off call. So a refused call has none."""
    refused = [{**call, "args": f"(refused: {call['error']:.300})"} for call in chunk.invalid_tool_calls]
    pieces = [
        {"name": call["name"], "args": call["args"], "id": call["id"], "index": index}
        for index, call in enumerate([*chunk.tool_call_chunks, *refused])
    ]
    fields = {**_fields(chunk), "tool_calls": [], "invalid_tool_calls": [], "tool_call_chunks": pieces}
    is_last = "finish_reason" in chunk.response_metadata
    return theirs.AIMessageChunk(**fields, chunk_position="last" if is_last else None)
