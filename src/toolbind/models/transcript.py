"""A conversation as plain turns, with its calls and results written in a model's own notation."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from toolbind.models.prompted import neutralise, paragraphs

_STOPPED = "(The user stopped this reply, and no longer wants it.)"


class Call(NamedTuple):
    name: str
    args: dict[str, Any]


class PlainTurn(NamedTuple):
    """One speaker's turn."""

    role: str
    text: str


class Notation(NamedTuple):
    """How a model was trained to write calls and read results. The default is Hermes's."""

    opening: str = "<tool_call>\n"
    separator: str = "\n</tool_call>\n<tool_call>\n"
    closing: str = "\n</tool_call>"
    result: str = "<tool_response>\n{text}\n</tool_response>"
    result_role: str = "user"

    def calls(self, calls: Sequence[Call]) -> str:
        return self.opening + self.separator.join(map(_call_json, calls)) + self.closing

    def up_to_arguments(self, earlier: Sequence[Call], name: str) -> str:
        """The same text as `calls` gives, as far as the arguments of one more call."""
        written = "".join(_call_json(call) + self.separator for call in earlier)
        return f'{self.opening}{written}{{"name": {as_json(name)}, "arguments":'


def as_json(value: object) -> str:
    return neutralise(json.dumps(value, ensure_ascii=False))


def calls_in(reply: AIMessage) -> list[Call]:
    calls = [Call(call["name"], call["args"]) for call in reply.tool_calls]
    return calls + [Call(call["name"] or "unknown", {}) for call in reply.invalid_tool_calls]


def passage_of(message: BaseMessage, notation: Notation) -> PlainTurn:
    text = neutralise(message.text)
    if isinstance(message, ToolMessage):
        return PlainTurn(notation.result_role, notation.result.format(text=text))
    if not isinstance(message, AIMessage):
        return PlainTurn("user", text)
    if calls := calls_in(message):
        text = paragraphs(text, notation.calls(calls))
    return PlainTurn("assistant", text)


def spoken(messages: Iterable[BaseMessage]) -> Iterator[BaseMessage]:
    """All but the system messages, with a reply after each turn that was stopped, lest it be answered now."""
    previous = None
    for message in messages:
        if isinstance(message, SystemMessage):
            continue
        if message.type == "human" and previous in ("human", "tool"):
            yield AIMessage(_STOPPED)
        previous = message.type
        yield message


def joined(system: str, passages: Iterable[PlainTurn]) -> list[PlainTurn]:
    """Many templates insist that speakers take turns."""
    runs = groupby(passages, lambda passage: passage.role)
    turns = [PlainTurn(role, "\n".join(passage.text for passage in run)) for role, run in runs]
    return [PlainTurn("system", system), *turns] if system else turns


def tool_list(tools: Iterable[Mapping[str, Any]]) -> str:
    return "\n".join(["<tools>", *map(as_json, tools), "</tools>"])


def _call_json(call: Call) -> str:
    return as_json({"name": call.name, "arguments": call.args})
