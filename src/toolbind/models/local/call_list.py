"""The list of calls that a small model writes in its trained format, one constrained piece at a time."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from toolbind.models.local.grammar import arguments_grammar
from toolbind.models.local.session import Completion, Session
from toolbind.models.prompted import neutralise, paragraphs, prompted_messages, system_text

_INSTRUCTIONS = """\
You are an expert in calling functions. You get a question and a set of functions, and you make the function calls, \
one or more, that the question needs.
If none of the functions fits the question, or the question lacks a required parameter, say so and make no call.
Your output MUST have this format and no other text, with an empty list '[]' if no call is needed:
<tool_call>[{"name": "func_name", "arguments": {"argument": "value"}}, ...]</tool_call>

You have access to the following tools:
<tools>%s</tools>"""


class Argument(NamedTuple):
    value: Any
    chance_of_giving: float
    chance_of_value: float


class CutOff(Exception):
    """The reply's tokens ran out inside a call."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text


def with_tools(messages: Sequence[BaseMessage], tools: Sequence[Mapping[str, Any]]) -> list[BaseMessage]:
    system = SystemMessage(paragraphs(system_text(messages), _INSTRUCTIONS % _json(tools)))
    return prompted_messages([system, *_questions_and_calls(messages)], [])


def _questions_and_calls(messages: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """After a turn of its own in words, the model stops calling. So each answer is quoted in the next question."""
    turns = (message for message in messages if message.type in ("human", "ai"))
    for from_model, group in groupby(turns, lambda message: message.type == "ai"):
        if not from_model:
            yield from group
            continue
        replies = [message for message in group if isinstance(message, AIMessage)]
        if calls := [call for reply in replies for call in reply.tool_calls]:
            yield AIMessage(tool_calls=calls)
        if answer := paragraphs(*(reply.text for reply in replies)):
            yield HumanMessage(f"(You answered: {answer})")


class CallList:
    def __init__(self, session: Session, tools: Sequence[Mapping[str, Any]], messages: Sequence[BaseMessage]) -> None:
        self._session = session
        self._prompt = session.prompt(with_tools(messages, tools))
        self._items: list[str] = []

    def doubt(self) -> float:
        """The chance that the model would begin with anything but a call."""
        return 1 - self._session.next_tokens(self._prompt).get("<", 0)

    def chance_of_more(self) -> float:
        """The chance that the list goes on after its last call."""
        written = self._opening().removesuffix(", ")
        stem = written.rstrip('"}]')  # These share a token with what follows them.
        closing = written[len(stem) :]
        return self._session.chances(stem, {True: f"{closing},", False: f"{closing}]"})[True]

    def chances_of(self, names: Collection[str]) -> dict[str, float]:
        """How likely each name is to come next."""
        return self._session.chances(self._opening() + '{"name": "', {name: _json(name)[1:] for name in names})

    def write(self, tool: Mapping[str, Any]) -> dict[str, Argument]:
        """The arguments that the model would give `tool` in the next call."""
        prompt = f'{self._opening()}{{"name": {_json(tool["name"])}, "arguments":'
        completion = self._session.complete(prompt, arguments_grammar(tool["parameters"]))
        if completion.cut_off:
            raise CutOff(tool["name"], completion.text)
        return dict(_arguments(completion))

    def add(self, name: str, args: Mapping[str, Any], **more: str) -> None:
        self._items.append(_json({"name": name, "arguments": args, **more}))

    def clear(self) -> None:
        self._items.clear()

    def _opening(self) -> str:
        return f"{self._prompt}<tool_call>[" + "".join(f"{item}, " for item in self._items)


def _json(value: Any) -> str:
    return neutralise(json.dumps(value, ensure_ascii=False))


def _arguments(completion: Completion) -> Iterator[tuple[str, Argument]]:
    """The grammar fixes the layout: ` {"key": value, "key": value}`."""
    text, read = completion.text, json.JSONDecoder(strict=False).raw_decode
    at = len(" {")
    while text[at] == '"':
        key, key_end = read(text, at)
        value, end = read(text, key_end + len(": "))
        giving = [piece.chance for piece in completion.pieces if piece.start <= at - 2][-1]
        # The token with a closing quote also says whether anything follows.
        inside = range(key_end + 1, end - isinstance(value, str))
        yield key, Argument(value, giving, math.prod(p.chance for p in completion.pieces if p.start in inside))
        at = end + len(", ") * (text[end] == ",")
