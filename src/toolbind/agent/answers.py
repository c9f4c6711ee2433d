"""`response_format`: the shapes that an answer may have, and what is done about one that does not fit."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

from toolbind.errors import ConfigurationError, StructuredOutputError, ToolArgumentError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from toolbind.models.structured import OutputSchema, json_object
from toolbind.tools import error_message

T = TypeVar("T")
StoredAnswer = dict[str, Any]
REMARK = "from_agent"
"""In the metadata of a message in the user's role that the user did not write."""
_SHAPE = "$shape"
"""In a stored answer, the name of its schema where there are several."""


class StructuredOutputValidationError(StructuredOutputError, ValueError):
    """The answer does not fit its schema."""


class MultipleStructuredOutputsError(StructuredOutputError):
    """The answer came beside other calls."""


@dataclass(frozen=True)
class ToolStrategy(Generic[T]):
    """A `response_format` with options. The bare schema means the same as the defaults.

    Args:
        schema: A Pydantic model, a dataclass, a TypedDict or a JSON Schema, or a union of classes.
        tool_message_content: The result that the history shows for an accepted answer.
        handle_errors: For an answer that does not fit: True tells the model why, a text or a function of the error
            tells it that, False raises, and exception classes name the errors that do not raise.
    """

    schema: type[T] | UnionType | dict[str, Any]
    _: KW_ONLY
    tool_message_content: str | None = None
    handle_errors: bool | str | type[Exception] | tuple[type[Exception], ...] | Callable[[Exception], str] = True


@dataclass(frozen=True)
class ProviderStrategy(Generic[T]):
    """LangChain's name for a provider's own JSON mode. Here every answer is taken by a tool, and always checked."""

    schema: type[T] | dict[str, Any]
    _: KW_ONLY
    strict: bool | None = None


class AnswerFormat:
    def __init__(self, response_format: Any) -> None:
        given = response_format
        is_strategy = not isinstance(given, type) and type(given).__name__.endswith("Strategy")  # Also LangChain's.
        schema = given.schema if is_strategy else given
        shapes = get_args(schema) if get_origin(schema) in (Union, UnionType) else [schema]
        self.schemas = {output.name: output for output in map(OutputSchema, shapes)}
        options = vars(given) if is_strategy else {}
        self._accepted = options.get("tool_message_content") or "The answer was accepted."
        self._handler = options.get("handle_errors", True)

    def read(self, reply: AIMessage) -> StoredAnswer | StructuredOutputError | None:
        """The reply's answer as JSON, or what is wrong with it. None if the reply only calls other tools."""
        calls = len(reply.tool_calls) + len(reply.invalid_tool_calls)
        if not calls:
            problem: StructuredOutputError = StructuredOutputValidationError("That answer is not in the required form.")
            for output in self.schemas.values():
                if (args := json_object(reply.text, output)) is not None:
                    if isinstance(found := self._checked(output, args), dict):
                        return found
                    problem = found
            return problem
        answer = next((call for call in reply.tool_calls if call["name"] in self.schemas), None)
        if answer and calls > 1:
            return MultipleStructuredOutputsError(f"Call {answer['name']} once, alone, after all other results.")
        return self._checked(self.schemas[answer["name"]], answer["args"]) if answer else None

    def remarks(self, reply: AIMessage, found: StoredAnswer | StructuredOutputError | None) -> list[BaseMessage]:
        """What the model is told about its answer."""
        answers = [call for call in reply.tool_calls if call["name"] in self.schemas]
        if not isinstance(found, StructuredOutputError):
            return [ToolMessage(self._accepted, tool_call_id=call["id"], name=call["name"]) for call in answers]
        own_words = self._own_words(found)
        if not answers:
            remark = own_words or f"{found} Give the final answer by calling {' or '.join(self.schemas)}."
            return [HumanMessage(remark, response_metadata={REMARK: True})]
        refusals = [error_message(call, str(found)) for call in answers]
        return [refusal.model_copy(update={"content": own_words or refusal.content}) for refusal in refusals]

    def restore(self, stored: StoredAnswer) -> Any:
        """Raises `ToolArgumentError` if it does not fit."""
        if len(self.schemas) == 1:
            return next(iter(self.schemas.values())).restore(stored)
        if stored.get(_SHAPE) not in self.schemas:
            raise ToolArgumentError(f"It is none of: {', '.join(self.schemas)}.")
        return self.schemas[stored[_SHAPE]].restore({key: value for key, value in stored.items() if key != _SHAPE})

    def stored(self, given: Any, known: StoredAnswer | None) -> StoredAnswer:
        """The JSON to keep for an answer that middleware gave. If it only handed back the `known` one, that stays."""
        if known is not None and typed_answer(self, known) == given:
            return known
        from pydantic_core import to_jsonable_python

        args, problem = to_jsonable_python(given, by_alias=True, fallback=repr), f"It is {given!r:.80}."
        for name in sorted(self.schemas, key=type(given).__name__.__ne__) if isinstance(args, dict) else ():
            try:
                self.schemas[name].restore(args)
                return self._labelled(name, args)
            except ToolArgumentError as error:
                problem = str(error)
        raise ConfigurationError(f"Middleware gave a structured_response that does not fit response_format. {problem}")

    def _checked(self, output: OutputSchema, args: StoredAnswer) -> StoredAnswer | StructuredOutputError:
        try:
            output.parse(args)
        except ToolArgumentError as error:
            return StructuredOutputValidationError(str(error))
        return self._labelled(output.name, args)

    def _labelled(self, name: str, args: StoredAnswer) -> StoredAnswer:
        return {_SHAPE: name, **args} if len(self.schemas) > 1 else args

    def _own_words(self, error: StructuredOutputError) -> str | None:
        handler = self._handler
        if isinstance(handler, type | tuple):
            handler = isinstance(error, handler)
        if handler is False:
            raise error
        if handler is True:
            return None
        return str(handler(error) if callable(handler) else handler)


def answer_format(response_format: Any) -> AnswerFormat | None:
    return None if response_format is None else AnswerFormat(response_format)


def typed_answer(answers: AnswerFormat | None, stored: Any) -> Any:
    """One that a wrapper asked for in another format is stored as it is."""
    if answers and isinstance(stored, dict):
        with suppress(ToolArgumentError):
            return answers.restore(stored)
    return stored


def with_typed_answer(answers: AnswerFormat | None, values: dict[str, Any]) -> dict[str, Any]:
    """State as callers see it: a structured answer is kept as JSON, and handed out as its schema's type."""
    if answers and "structured_response" in values:
        return {**values, "structured_response": typed_answer(answers, values["structured_response"])}
    return values
