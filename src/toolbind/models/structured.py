"""Structured answers: a schema offered as a tool, and a model that is asked again until its answer fits."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

from toolbind.errors import ConfigurationError, StructuredOutputError, ToolArgumentError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, as_messages
from toolbind.models.batching import Batching, Config
from toolbind.models.chaining import ChainableModel
from toolbind.schema.digits import WrittenFloat, keep_digits
from toolbind.schema.refusals import Refusal
from toolbind.schema.strict import without_added_nulls
from toolbind.tools import tool_spec
from toolbind.tools.define.arguments import Arguments, RecordArguments, SchemaArguments

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

T = TypeVar("T")

_METHODS = ("function_calling", "json_schema", "json_mode")
_TRIES = 3
_BLANKS = " \t\r\n\u00a0\u200b\u3000\ufeff"
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*\w*")


class OutputSchema:
    """A Pydantic model, a TypedDict, a dataclass or a JSON Schema, as the shape of an answer."""

    def __init__(self, schema: object) -> None:
        if isinstance(schema, Mapping):
            if not schema.keys() & {"title", "name", "function"}:
                schema = {"title": "Answer", **schema}
        elif not isinstance(schema, type) or not hasattr(schema, "__annotations__"):
            raise ConfigurationError(
                f"{schema!r:.80} cannot be the shape of an answer. Give a Pydantic model, a TypedDict, a dataclass or "
                "the JSON Schema of an object; put a list or a single value in a field of one."
            )
        spec = tool_spec(schema)
        self.spec: dict[str, Any] = {**spec, "description": spec.get("description") or "Give the final answer."}
        self.name: str = spec["name"]
        self._arguments: Arguments
        if isinstance(schema, Mapping):
            self._arguments = SchemaArguments(spec["parameters"])
        else:
            self._arguments = _Instances(schema)

    def parse(self, args: dict[str, Any]) -> Any:
        """The answer as a value of the schema. Raises `ToolArgumentError`, with a reason meant for the model."""
        checked = self._arguments.validate(args, self.name)
        return checked["answer"] if isinstance(self._arguments, _Instances) else checked

    def restore(self, args: dict[str, Any]) -> Any:
        """Like `parse`, for an answer that was stored or that middleware gave: keys that the class lacks may stay."""
        try:
            return self.parse(args)
        except ToolArgumentError:
            if isinstance(self._arguments, _Instances):
                with suppress(ValueError):
                    return self._arguments.ignoring_unknown_keys(args)
            raise


class _Instances(RecordArguments):
    """Checks an answer as a tool's arguments are checked, and keeps the whole instance, under "answer"."""

    def ignoring_unknown_keys(self, args: dict[str, Any]) -> Any:
        return self._validator.adapter.validate_json(json.dumps(args))

    def _check(self, args: dict[str, Any], refusal: Refusal) -> dict[str, Any]:
        return {"answer": self._validator.check(args, refusal, as_json=True)}


def json_object(text: str, schema: OutputSchema | None) -> dict[str, Any] | None:
    """The JSON object that a model wrote in place of a call, alone or in its only code fence."""
    for candidate in (text, _fenced(text)):
        try:
            value = json.loads(candidate.strip(_BLANKS), strict=False, parse_float=WrittenFloat)
        except (ValueError, RecursionError):
            continue
        if not isinstance(value, dict):
            return None
        exact: dict[str, Any] = keep_digits(value, schema.spec["parameters"] if schema else {})
        return exact
    return None


def _fenced(text: str) -> str:
    """From the first fence to the last, since the answer's own text may hold one. Two blocks make no valid JSON."""
    if not (opening := _FENCE.search(text)):
        return ""
    rest, mark = text[opening.end() :], opening[1][0]
    inside, closing, _ = rest.rpartition(mark * 3)
    return inside.rstrip(mark) if closing else rest


class StructuredModel(Batching[T], ChainableModel):
    """What `with_structured_output` returns."""

    def __init__(
        self, model: ChatModel, schema: object, *, method: str, include_raw: bool, strict: bool | None
    ) -> None:
        if method not in _METHODS:
            raise ConfigurationError(f"method={method!r} is unknown. Give one of {', '.join(_METHODS)}.")
        self._schema = None if schema is None and method == "json_mode" else OutputSchema(schema)
        self._include_raw = include_raw
        spec = self._schema.spec if self._schema else None
        plain = model.bind_tools([])
        held = None
        if method != "function_calling":
            held = plain._for_json(spec if method == "json_schema" else None, strict)
        self._nulls_are_forced = bool(held and strict)
        if held or not spec:
            self._model = held or plain
            shape = "."
            if spec:
                shape = f" that fits this JSON Schema: {json.dumps(spec['parameters'], ensure_ascii=False)}"
            self._instruction = self._reminder = f"Answer with nothing but one JSON object{shape}"
        else:
            self._model = model.bind_tools([spec], tool_choice=spec["name"], strict=strict)
            self._instruction, self._reminder = "", f"Give your answer by calling {spec['name']}, once."

    def invoke(self, input: object, config: Config = None, **options: Any) -> T:
        dialogue = self._opening(input)
        while not dialogue.is_over:
            self._judge(self._model.invoke(dialogue.messages, config, **options), dialogue)
        return cast("T", dialogue.result)

    async def ainvoke(self, input: object, config: Config = None, **options: Any) -> T:
        dialogue = self._opening(input)
        while not dialogue.is_over:
            self._judge(await self._model.ainvoke(dialogue.messages, config, **options), dialogue)
        return cast("T", dialogue.result)

    def stream(self, input: object, config: Config = None, **options: Any) -> Iterator[T]:
        """Yield the answer once, whole: a part of it cannot be checked."""
        yield self.invoke(input, config, **options)

    async def astream(self, input: object, config: Config = None, **options: Any) -> AsyncIterator[T]:
        yield await self.ainvoke(input, config, **options)

    def _opening(self, input: object) -> _Dialogue:
        messages = as_messages(input)
        if self._instruction:
            first = next((i for i, m in enumerate(messages) if not isinstance(m, SystemMessage)), len(messages))
            messages.insert(first, SystemMessage(self._instruction))
        return _Dialogue(messages)

    def _judge(self, reply: AIMessage, dialogue: _Dialogue) -> None:
        """End the dialogue with its result, or tell the model what was wrong."""
        dialogue.tries += 1
        dialogue.messages.append(reply)
        parsed = failure = None
        try:
            parsed = self._read(reply)
        except ToolArgumentError as error:
            if dialogue.tries < _TRIES:
                dialogue.messages += _objections(reply, f"{error} {self._reminder}")
                return
            failure = StructuredOutputError(
                f"The model gave no answer that fits the schema in {_TRIES} tries. The last fault: {error}",
                provider=self._model.provider,
            )
            failure.messages = dialogue.messages
            if not self._include_raw:
                raise failure from error
        dialogue.is_over = True
        dialogue.result = {"raw": reply, "parsed": parsed, "parsing_error": failure} if self._include_raw else parsed

    def _read(self, reply: AIMessage) -> Any:
        schema = self._schema
        answers = [call["args"] for call in reply.tool_calls if schema and call["name"] == schema.name]
        if reply.invalid_tool_calls:
            raise ToolArgumentError(reply.invalid_tool_calls[0]["error"])
        if any(answer != answers[0] for answer in answers):
            raise ToolArgumentError("The reply holds several different answers.")
        args = answers[0] if answers else json_object(reply.text, schema)
        if args is None:
            cut_off = reply.response_metadata.get("finish_reason") == "length"
            raise ToolArgumentError("The reply hit the length limit." if cut_off else "The reply holds no answer.")
        if schema and self._nulls_are_forced:
            args = without_added_nulls(args, schema.spec["parameters"])
        return schema.parse(args) if schema else args


@dataclasses.dataclass
class _Dialogue:
    messages: list[BaseMessage]
    tries: int = 0
    is_over: bool = False
    result: Any = None


def _objections(reply: AIMessage, text: str) -> list[BaseMessage]:
    calls = (*reply.tool_calls, *reply.invalid_tool_calls)
    return [ToolMessage(text, tool_call_id=call["id"], status="error") for call in calls] or [HumanMessage(text)]
