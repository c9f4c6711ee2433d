"""Guidance for a model behind a server, which cannot go on from a half-written reply but can hold one to a schema."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from toolbind.errors import ModelError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from toolbind.models.codec import decoded_object
from toolbind.models.guided.guide import guided_reply
from toolbind.models.guided.prompt import NEXT_TURN, answer_label, heading
from toolbind.models.guided.writer import LONGEST_THOUGHT, MOST_CALLS, Choices, CutOff, Decision, Spec
from toolbind.models.request import OnDelta, Reply, Request, token_usage
from toolbind.models.transcript import Call, Notation, PlainTurn, as_json, joined
from toolbind.schema.digits import keep_digits
from toolbind.schema.nodes import Schema
from toolbind.schema.strict import grammar_schema

_MESSAGES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
_DECISION_TOKENS = 4 * LONGEST_THOUGHT + 512  # A rare character takes a token for each of its bytes.


Send = Callable[[Request, OnDelta], Reply]


def served_reply(send: Send, request: Request, on_delta: OnDelta) -> Reply:
    writer = _ServedWriter(send, request, on_delta)
    reply = guided_reply(writer, request, on_delta)
    return reply._replace(usage=writer.usage())


class _ServedWriter:
    """Each piece is a request of its own, with no tools, which asks for it after the conversation so far."""

    notation = Notation()

    def __init__(self, send: Send, request: Request, on_delta: OnDelta) -> None:
        self._send, self._on_delta = send, on_delta
        self._options = {"temperature": 0, **request.options}
        self._step: list[PlainTurn] = []
        self._usages: list[Mapping[str, Any]] = []

    def usage(self) -> dict[str, Any] | None:
        if not self._usages:
            return None
        return token_usage(
            sum(usage["input_tokens"] for usage in self._usages),
            sum(usage["output_tokens"] for usage in self._usages),
            cached=sum(usage["input_token_details"]["cache_read"] for usage in self._usages),
        )

    def decide(self, passages: Sequence[PlainTurn], choices: Choices) -> Decision:
        calls: Schema = {"type": "array", "items": {"type": "string"}, "maxItems": 0}
        if choices.tools:
            calls["items"]["enum"] = list(choices.tools)
            calls |= {"minItems": int(not choices.may_answer), "maxItems": MOST_CALLS if choices.several else 1}
        ask = 'Write your Thought and Next as JSON: {"thought": ..., "next": [tool names, or none to answer]}'
        note = PlainTurn("user", f"({choices.lead} {ask})".replace("( ", "(", 1))
        schema = _object(thought={"type": "string", "maxLength": LONGEST_THOUGHT}, next=calls)
        written = self._deliberate([*passages, note], schema)
        names = [name for name in written["next"] if name in choices.tools]
        thought = f"{choices.lead} {written['thought'].removeprefix(choices.lead)}"
        decision = Decision(" ".join(thought.split()), names)
        self._step = [*passages, PlainTurn("assistant", heading(decision))]
        return decision

    def arguments(self, tool: Spec, earlier: Sequence[Call]) -> dict[str, Any]:
        step = self._step
        for call in earlier:
            step = [*step, _asking_for(call.name), PlainTurn("assistant", as_json(call.args))]
        reply = self._reply([*step, _asking_for(tool["name"])], _held_to(grammar_schema(tool["parameters"])))
        if reply.finish_reason == "length":
            raise CutOff(tool["name"], reply.text)
        return dict(keep_digits(_read(reply, ()), tool["parameters"]))

    def answer(self, language: str, on_text: Callable[[str], None]) -> bool:
        label, opening = answer_label(language), ""

        def without_label(text: str) -> None:
            nonlocal label, opening
            opening = (opening + text).lstrip() if label else text
            if not label or not label.startswith(opening):
                on_text(opening.removeprefix(label))
                label = ""

        note = PlainTurn("user", f"(Now write only your answer to the user, {_in(language)}.)")
        stop = [*self._options.get("stop", ()), *NEXT_TURN]
        return self._reply([*self._step, note], {"stop": stop}, without_label).finish_reason != "length"

    def aside(self, passages: Sequence[PlainTurn], pattern: str) -> str:
        shown = [PlainTurn(role, as_json({"reply": text}) if role == "assistant" else text) for role, text in passages]
        return str(self._deliberate(shown, _object(reply={"type": "string", "pattern": f"^{pattern}$"}))["reply"])

    def _deliberate(self, passages: Sequence[PlainTurn], schema: Schema) -> dict[str, Any]:
        return _read(self._reply(passages, {**_held_to(schema), "max_tokens": _DECISION_TOKENS}), schema["required"])

    def _reply(
        self, passages: Sequence[PlainTurn], options: Mapping[str, Any], on_text: Callable[[str], None] | None = None
    ) -> Reply:
        def take(text: str, reasoning: str = "", /) -> None:
            self._on_delta("")  # This raises once the caller has been cancelled.
            if on_text:
                on_text(text)

        messages: list[BaseMessage] = [_MESSAGES[role](text) for role, text in joined("", passages)]
        options = {name: value for name, value in {**self._options, **options}.items() if value is not None}
        reply = self._send(Request(messages, [], None, options, stream=True), take)
        if reply.usage:
            self._usages.append(reply.usage)
        return reply


def _in(language: str) -> str:
    return language if language.startswith("in ") else f"in {language}"


def _asking_for(name: str) -> PlainTurn:
    return PlainTurn("user", f"(Write the arguments of your next call to {name}, as JSON.)")


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _held_to(schema: Schema) -> dict[str, Any]:
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "step", "schema": schema}}, "stop": None}


def _read(reply: Reply, keys: Sequence[str]) -> dict[str, Any]:
    written = decoded_object(reply.text)
    if written is None or any(key not in written for key in keys):
        raise ModelError(
            f'tool_calling="guided" needs a server that holds a reply to a JSON Schema, and this one wrote '
            f'{reply.text!r:.80}. If the model thinks first, turn that off; or use tool_calling="prompted".'
        )
    return written
