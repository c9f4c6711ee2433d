"""Structured answers: a schema offered as a tool, and a model that is asked again until its answer fits."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from toolbind.errors import ConfigurationError, StructuredOutputError, ToolArgumentError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, as_messages
from toolbind.models.batching import Batching, Config
from toolbind.schema.strict import without_added_nulls
from toolbind.tools import tool_spec
from toolbind.tools.define.arguments import RecordArguments, SchemaArguments

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

_METHODS = ("function_calling", "json_schema", "json_mode")
_TRIES = 3


class OutputSchema:
    """A Pydantic model, a TypedDict, a dataclass or a JSON Schema, as the shape of an answer."""

    def __init__(self, schema: Any) -> None:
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
        self.parse = _parser(schema, spec)
        """Gives the answer as a value of the schema. Raises `ToolArgumentError`, with a reason meant for the model."""


def _parser(schema: Any, spec: dict[str, Any]) -> Callable[[dict[str, Any]], Any]:
    if isinstance(schema, Mapping):
        return partial(SchemaArguments(spec["parameters"]).validate, tool_name=spec["name"])
    if not (hasattr(schema, "model_validate") or dataclasses.is_dataclass(schema)):
        return partial(RecordArguments(schema).validate, tool_name=spec["name"])

    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(schema)

    def parse(args: dict[str, Any]) -> Any:
        try:
            return adapter.validate_json(json.dumps(args))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'answer'}: {e['msg']}" for e in error.errors()[:10])
            raise ToolArgumentError(f"Invalid arguments for {spec['name']}: {'; '.join(faults)}.") from None

    return parse


def json_object(text: str) -> dict[str, Any] | None:
    """The JSON object that a model wrote in place of a call, alone or in its only code fence."""
    text = text.strip()
    fenced = text.split("```")
    for candidate in (text, re.sub(r"^\w*", "", fenced[1]) if len(fenced) == 3 else ""):
        try:
            value = json.loads(candidate, strict=False)
        except (ValueError, RecursionError):
            continue
        return value if isinstance(value, dict) else None
    return None


class StructuredModel(Batching[Any]):
    """What `with_structured_output` returns."""

    def __init__(self, model: ChatModel, schema: Any, *, method: str, include_raw: bool, strict: bool | None) -> None:
        if method not in _METHODS:
            raise ConfigurationError(f"method={method!r} is unknown. Give one of {', '.join(_METHODS)}.")
        self._schema = None if schema is None and method == "json_mode" else OutputSchema(schema)
        self._include_raw = include_raw
        spec = self._schema.spec if self._schema else None
        plain = model.bind_tools([])
        held = (
            None if method == "function_calling" else plain._for_json(spec if method == "json_schema" else None, strict)
        )
        self._nulls_are_forced = bool(held and strict)
        if held or not spec:
            self._model = held or plain
            shape = (
                f" that fits this JSON Schema: {json.dumps(spec['parameters'], ensure_ascii=False)}" if spec else "."
            )
            self._instruction = self._reminder = f"Answer with nothing but one JSON object{shape}"
        else:
            self._model = model.bind_tools([spec], tool_choice=spec["name"], strict=strict)
            self._instruction, self._reminder = "", f"Give your answer by calling {spec['name']}, once."

    def invoke(self, input: Any, config: Config = None, **options: Any) -> Any:
        messages, results = self._opening(input), list[Any]()
        while not results:
            results = self._judge(self._model.invoke(messages.all, **options), messages)
        return results[0]

    async def ainvoke(self, input: Any, config: Config = None, **options: Any) -> Any:
        messages, results = self._opening(input), list[Any]()
        while not results:
            results = self._judge(await self._model.ainvoke(messages.all, **options), messages)
        return results[0]

    def stream(self, input: Any, config: Config = None, **options: Any) -> Iterator[Any]:
        """Yield the answer once, whole: a part of it cannot be checked."""
        yield self.invoke(input, config, **options)

    async def astream(self, input: Any, config: Config = None, **options: Any) -> AsyncIterator[Any]:
        yield await self.ainvoke(input, config, **options)

    def _opening(self, input: Any) -> _Dialogue:
        messages = as_messages(input)
        if self._instruction:
            first = next((i for i, m in enumerate(messages) if not isinstance(m, SystemMessage)), len(messages))
            messages.insert(first, SystemMessage(self._instruction))
        return _Dialogue(messages)

    def _judge(self, reply: AIMessage, messages: _Dialogue) -> list[Any]:
        """Return `[result]`, or tell the model what was wrong and return `[]`."""
        messages.tries += 1
        messages.all.append(reply)
        try:
            parsed, failure = self._read(reply), None
        except ToolArgumentError as error:
            if messages.tries < _TRIES:
                messages.all += _objections(reply, f"{error} {self._reminder}")
                return []
            parsed = None
            failure = StructuredOutputError(
                f"The model gave no answer that fits the schema in {_TRIES} tries. The last fault: {error}",
                provider=self._model.provider,
            )
            failure.messages = messages.all
            if not self._include_raw:
                raise failure from error
        return [{"raw": reply, "parsed": parsed, "parsing_error": failure} if self._include_raw else parsed]

    def _read(self, reply: AIMessage) -> Any:
        schema = self._schema
        answers = [call["args"] for call in reply.tool_calls if schema and call["name"] == schema.name]
        if reply.invalid_tool_calls:
            raise ToolArgumentError(reply.invalid_tool_calls[0]["error"])
        if any(answer != answers[0] for answer in answers):
            raise ToolArgumentError("The reply holds several different answers.")
        args = answers[0] if answers else json_object(reply.text)
        if args is None:
            cut_off = reply.response_metadata.get("finish_reason") == "length"
            raise ToolArgumentError("The reply hit the length limit." if cut_off else "The reply holds no answer.")
        if schema and self._nulls_are_forced:
            args = without_added_nulls(args, schema.spec["parameters"])
        return schema.parse(args) if schema else args


@dataclasses.dataclass
class _Dialogue:
    all: list[BaseMessage]
    tries: int = 0


def _objections(reply: AIMessage, text: str) -> list[BaseMessage]:
    calls = (*reply.tool_calls, *reply.invalid_tool_calls)
    return [ToolMessage(text, tool_call_id=call["id"], status="error") for call in calls] or [HumanMessage(text)]
