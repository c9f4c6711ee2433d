"""`Command`: what a tool returns to change its run's state, and what a caller sends to answer a pause."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from toolbind.errors import InvalidUpdateError
from toolbind.messages import BaseMessage, ToolMessage, as_messages

END = "__end__"


@dataclass(frozen=True, kw_only=True)
class Command:
    """As an agent's input, it answers a pause. As a tool's result, it updates the state.

    Args:
        update: New values for keys of the state. From a tool, its "messages" hold the call's `ToolMessage`.
        resume: The answer to a pause, best given as `{pause.id: answer}`.
        goto: From a tool, `END` ends the run once the calls of this reply are done.
        graph: Only for a tool that runs inside a graph of LangGraph's.
    """

    PARENT: ClassVar[str] = "__parent__"

    update: Any = None
    resume: Any = None
    goto: Any = ()
    graph: str | None = None

    def __class_getitem__(cls, destinations: object) -> type[Self]:
        """`Command[Literal["model"]]` means nothing at run time."""
        return cls


def as_command(value: object) -> Command | None:
    """Ours, or LangGraph's read as ours."""
    if isinstance(value, Command):
        return value
    kind = type(value)
    if kind.__name__ == "Command" and kind.__module__.startswith("langgraph."):
        return Command(**{name: getattr(value, name) for name in ("update", "resume", "goto", "graph")})
    return None


def read_update(update: Any) -> tuple[list[BaseMessage], dict[str, Any]]:
    """An update's messages, and its other keys."""
    if not isinstance(update, Mapping | None):
        raise InvalidUpdateError(f'An update is a dict such as {{"messages": [...]}}, not {update!r:.80}.')
    values = dict(update or {})
    return as_messages(values.pop("messages", None) or []), values


def result_in(command: Command, call_id: str) -> ToolMessage | None:
    """The message in a tool's Command that answers its call."""
    for message in read_update(command.update)[0]:
        if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
            return message
    return None
