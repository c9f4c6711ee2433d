"""One turn of an agent, as the few kinds of step that clients are shown."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from typing import Any, Literal, Protocol

from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage

TurnPart = tuple[Literal["text", "reasoning", "message", "structured", "pause", "history"], Any]


class Servable(Protocol):
    """An agent, here or elsewhere, such as on Temporal."""

    async def ainvoke(self, input: Any, config: Any, *, context: Any) -> dict[str, Any]: ...

    def astream(self, input: Any, config: Any, *, context: Any, stream_mode: Any) -> AsyncGenerator[Any]: ...


async def follow(
    agent: Servable, input: Any, config: Any, context: Any, *, with_history: bool = False
) -> AsyncGenerator[TurnPart]:
    """Pieces of a reply come before its whole message. A remote agent or a middleware may send only the latter.

    The "history" is all of the thread's messages. It comes once the input is stored, and after each change.
    """
    modes = ["messages", "updates", *(["values"] if with_history else [])]
    async with aclosing(agent.astream(input, config, context=context, stream_mode=modes)) as stream:
        async for mode, item in stream:
            if mode == "values":
                yield "history", item["messages"]
                continue
            for step in _pieces(item[0]) if mode == "messages" else _updates(item):
                yield step


def _pieces(chunk: BaseMessage) -> Iterator[TurnPart]:
    if isinstance(chunk, AIMessageChunk):
        if reasoning := chunk.additional_kwargs.get("reasoning_content"):
            yield "reasoning", reasoning
        if chunk.text:
            yield "text", chunk.text


def _updates(updates: Mapping[str, Any]) -> Iterator[TurnPart]:
    for node, update in updates.items():
        if node == "__interrupt__":
            yield "pause", update
        elif update:
            for message in update.get("messages", ()):
                if isinstance(message, AIMessage | ToolMessage):
                    yield "message", message
            if "structured_response" in update:
                yield "structured", update["structured_response"]
