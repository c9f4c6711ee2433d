"""Calling for a small model with no tool template: decide whether to call, write the calls, or else answer.

Every decision rests on the model's own probabilities. docs/local-model.md says how the thresholds were chosen.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toolbind.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from toolbind.models.local.answering import for_answer
from toolbind.models.local.call_list import Argument, CallList, CutOff
from toolbind.models.local.routing import Router
from toolbind.models.local.session import Session
from toolbind.models.request import Reply, Request
from toolbind.recovery import RawCall

_MOST_DOUBT = 0.016  # With more than this, the router is asked whether to call at all.
_LEAST_DOUBT = 0.008  # With less than this, no call is withdrawn.
_MOST_OBJECTION = 0.005
_MOST_OBJECTION_TO_A_GUESS = 0.0008
_MOST_SMALL_TALK = 0.005
_SURE = 0.9
_LIKELY = 0.6
_GUESS = 0.5
_RESULT_CHARACTERS = 300


class _Choice(NamedTuple):
    name: str
    doubt: float


class _Done(NamedTuple):
    name: str
    args: dict[str, Any]
    result: ToolMessage


def guided_reply(session: Session, request: Request) -> Reply:
    if request.tools and request.tool_choice != "none":
        guide = _Guide(session, request)
        try:
            guide.write_calls()
        except CutOff as cut:
            return Reply("", [*guide.raw_calls(), RawCall(cut.name, cut.text)], "length")
        if calls := guide.raw_calls():
            return Reply("", calls, "tool_calls")
    return session.chat(for_answer(request.messages))


class _Guide:
    def __init__(self, session: Session, request: Request) -> None:
        choice, messages = request.tool_choice, request.messages
        turn = max((index + 1 for index, message in enumerate(messages) if message.type == "human"), default=0)
        self._session, self._offered, self._forced = session, request.tools, bool(choice)
        self._tools = {tool["name"]: tool for tool in request.tools if choice in (None, "required", tool["name"])}
        self._several = request.options.get("parallel_tool_calls", choice in (None, "required"))
        self._asked = [message for index, message in enumerate(messages) if index < turn or message.type == "system"]
        self._question = messages[turn - 1].text if turn else ""
        self._done = _calls_done(messages[turn:])
        self._router = Router(session, request.tools, self._question)
        self._calls: list[tuple[str, dict[str, Any]]] = []

    def raw_calls(self) -> list[RawCall]:
        return [RawCall(name, json.dumps(args, ensure_ascii=False)) for name, args in self._calls]

    def write_calls(self) -> None:
        if not self._done:
            self._begin()
        elif self._forced or self._done[-1].result.status != "error":
            self._go_on()

    def _begin(self) -> None:
        calls = CallList(self._session, self._offered, self._asked)
        if not (first := self._first_tool(calls)):
            return
        name, doubt = first
        arguments = calls.write(self._tools[name])
        if self._is_guess(name, arguments) and (supplier := self._supplier(name, arguments)):
            self._add(calls, supplier, calls.write(self._tools[supplier]))
            return
        if self._is_needless(name, arguments, doubt):
            return
        self._add(calls, name, arguments)
        while self._several and calls.chance_of_more() > _LIKELY:
            name = _likeliest(calls.chances_of(self._tools))
            arguments = calls.write(self._tools[name])
            if self._is_guess(name, arguments) and all(name != earlier for earlier, _ in self._calls):
                return  # It probably needs an earlier call's result, so it waits for the next step.
            if not self._add(calls, name, arguments):
                return

    def _go_on(self) -> None:
        """The model never learnt to read results, so it decides without them, and sees them only to write the call."""
        plan = CallList(self._session, self._offered, self._asked)
        for done in self._done:
            plan.add(done.name, done.args)
        unused = [name for name in self._tools if all(name != done.name for done in self._done)]
        goes_on = plan.chance_of_more() > _LIKELY
        plan.clear()
        if goes_on:
            candidates = list(self._tools)
        elif self._forced:
            candidates = unused or list(self._tools)
        elif unused and (first := self._first_tool(plan)) and first.name in unused:
            candidates = [first.name]  # It was waiting for its supplier.
        else:
            return
        calls = CallList(self._session, self._offered, [*self._asked, HumanMessage(_known(self._done))])
        for done in self._done:
            calls.add(done.name, done.args, result=_short(done.result))
        name = _likeliest(calls.chances_of(candidates))
        self._add(calls, name, calls.write(self._tools[name]))

    def _first_tool(self, calls: CallList) -> _Choice | None:
        doubt = 0 if self._forced else calls.doubt()
        chances = calls.chances_of(self._tools)
        if doubt <= _MOST_DOUBT and max(chances.values()) > _SURE:
            return _Choice(_likeliest(chances), doubt)
        routed = self._router.chances
        name = _likeliest({name: chance * routed[name] ** 3 for name, chance in chances.items()})
        enough_to_decline = routed[name] if doubt > _MOST_DOUBT else _SURE
        return None if routed[None] >= enough_to_decline else _Choice(name, doubt)

    def _is_needless(self, name: str, arguments: Mapping[str, Argument], doubt: float) -> bool:
        """Whether to withdraw a written call. A composed text or a lone query is unsure by nature."""
        values = [arguments[key].value for key in self._required(name)]
        if doubt < _LEAST_DOUBT or any(map(_is_prose, values)):
            return False
        guess = self._is_guess(name, arguments)
        if len(values) < 2:
            return guess and doubt > _MOST_DOUBT and self._router.chance_of_small_talk() > _MOST_SMALL_TALK
        objection = doubt * self._router.chances[None]  # The chance that both prompts would make no call.
        return objection > (_MOST_OBJECTION_TO_A_GUESS if guess else _MOST_OBJECTION)

    def _supplier(self, name: str, arguments: Mapping[str, Argument]) -> str | None:
        """Another tool that would find out the argument which the model is least sure of."""
        if len(self._tools) == 1:
            return None
        weakest = min(self._required(name), key=lambda key: arguments[key].chance_of_value)
        chances = self._router.chances_to_supply(weakest)
        return next((other for other in self._tools if other != name and chances[other] > _SURE), None)

    def _is_guess(self, name: str, arguments: Mapping[str, Argument]) -> bool:
        return math.prod(arguments[key].chance_of_value for key in self._required(name)) < _GUESS

    def _required(self, name: str) -> Sequence[str]:
        return list(self._tools[name]["parameters"].get("required", ()))

    def _add(self, calls: CallList, name: str, arguments: Mapping[str, Argument]) -> bool:
        """Add the call without the optional arguments that were invented. False if it would repeat a call."""
        required = self._required(name)
        args = {
            key: each.value
            for key, each in arguments.items()
            if key in required or each.chance_of_giving > _SURE or each.chance_of_value > _LIKELY
        }
        repeated = (name, args) in self._calls or any((name, args) == done[:2] for done in self._done)
        if repeated and (self._calls or not self._forced):
            return False
        calls.add(name, args)
        self._calls.append((name, args))
        return True


def _likeliest(chances: Mapping[str, float]) -> str:
    return max(chances, key=chances.__getitem__)


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and ("\n" in value or value.endswith(tuple(".!?。！？")))


def _calls_done(steps: Sequence[BaseMessage]) -> list[_Done]:
    results = {message.tool_call_id: message for message in steps if isinstance(message, ToolMessage)}
    calls = [call for message in steps if isinstance(message, AIMessage) for call in message.tool_calls]
    return [_Done(call["name"], call["args"], results[str(call["id"])]) for call in calls]


def _short(result: ToolMessage) -> str:
    return result.text[:_RESULT_CHARACTERS]


def _known(calls: Sequence[_Done]) -> str:
    facts = [
        f"We know that {name}({', '.join(map(str, args.values()))}) = {_short(result)}." for name, args, result in calls
    ]
    last = _short(calls[-1].result)
    return " ".join([*facts, f"Use {last if len(last) < 40 else 'that'} in the next call."])
