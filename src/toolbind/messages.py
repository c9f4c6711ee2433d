"""Messages and tool calls, as plain data with LangChain's names and shapes."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NotRequired, Self, TypedDict

from toolbind.errors import ConfigurationError

Content = str | list[Any]
_CONTENT_TYPES = (str, list, type(None))


class ToolCall(TypedDict):
    name: str
    args: dict[str, Any]
    id: str
    type: NotRequired[Literal["tool_call"]]


class InvalidToolCall(TypedDict):
    """A call that must not run. `args` is the text as it came, and `error` tells the model why."""

    name: str
    args: str
    id: str
    error: str
    type: NotRequired[Literal["invalid_tool_call"]]


def new_call_id() -> str:
    """Nine letters and digits, the one form that every chat template accepts."""
    return "c" + os.urandom(4).hex()


class BaseMessage:
    type: ClassVar[str]

    def __init__(
        self,
        content: Content | None = "",
        *,
        name: str | None = None,
        id: str | None = None,
        additional_kwargs: dict[str, Any] | None = None,
        response_metadata: dict[str, Any] | None = None,
        content_blocks: list[Any] | None = None,
        type: str | None = None,
        role: str | None = None,
    ) -> None:
        if (kind := role or type) and not isinstance(self, _CLASSES.get(kind.lower(), ())):
            raise ConfigurationError(f"A {self.__class__.__name__} cannot be a {kind!r} message. Use that one's class.")
        if content_blocks is not None:
            content = content_blocks
        if not isinstance(content, _CONTENT_TYPES):
            raise ConfigurationError(f"A message's content is text or a list of blocks, not {content!r:.80}.")
        self.content: Content = content or ""
        self.name = name
        self.id = id
        self.additional_kwargs = additional_kwargs or {}
        self.response_metadata = response_metadata or {}

    @property
    def text(self) -> str:
        """The content's text, without images or other blocks."""
        if isinstance(self.content, str):
            return self.content
        return "".join(map(_text_of, self.content))

    @property
    def content_blocks(self) -> list[dict[str, Any]]:
        """The content as a list of blocks. A reply's also has its reasoning and its calls."""
        parts = [self.content] if isinstance(self.content, str) else self.content
        return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts if part]

    def model_dump(self) -> dict[str, Any]:
        """The message as a dict, which counts as a message wherever one is accepted."""
        return {"type": self.type, **vars(self)}

    def model_dump_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.model_dump(), ensure_ascii=False, indent=indent, default=str)

    def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self:
        copy = object.__new__(self.__class__)
        vars(copy).update(vars(self), **(update or {}))
        return copy

    def to_langchain(self) -> Any:
        """This message as one of LangChain's."""
        from toolbind.integrations.langchain import to_langchain

        return to_langchain(self)

    def pretty_repr(self) -> str:
        title = f" {self.type.title()} Message ".center(80, "=")
        name = f"\nName: {self.name}" if self.name else ""
        return f"{title}{name}\n\n{self.text}".rstrip()

    def pretty_print(self) -> None:
        print(self.pretty_repr())

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Its fields, as a Pydantic model gives them. FastAPI encodes a reply through this."""
        return iter(self.model_dump().items())

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        """A message can be a field of a Pydantic model, given as anything that counts as one."""
        from pydantic_core import core_schema

        def read(value: Any) -> BaseMessage:
            if not isinstance(message := as_message(value), cls):
                raise ValueError(f"a {cls.__name__} is needed, not a {message.__class__.__name__}")
            return message

        fields = core_schema.dict_schema(core_schema.str_schema())
        written = core_schema.plain_serializer_function_ser_schema(cls.model_dump, return_schema=fields)
        return core_schema.no_info_plain_validator_function(
            read, json_schema_input_schema=fields, serialization=written
        )

    def __eq__(self, other: object) -> bool:
        return other.__class__ is self.__class__ and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = (f"{key}={value!r}" for key, value in vars(self).items() if value or key == "content")
        return f"{self.__class__.__name__}({', '.join(fields)})"

    if not TYPE_CHECKING:  # To a type checker it would hide the built-in.
        dict = model_dump


AnyMessage = BaseMessage


class SystemMessage(BaseMessage):
    type = "system"


class HumanMessage(BaseMessage):
    type = "human"


class AIMessage(BaseMessage):
    """A model's reply. What recovery changed is listed in `response_metadata["repairs"]`."""

    type = "ai"

    def __init__(
        self,
        content: Content | None = "",
        *,
        tool_calls: Iterable[Mapping[str, Any]] | None = None,
        invalid_tool_calls: Iterable[InvalidToolCall] | None = None,
        usage_metadata: dict[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        super().__init__(content, **fields)
        self.tool_calls = [_tool_call(call) for call in tool_calls] if tool_calls else []
        self.invalid_tool_calls = list(invalid_tool_calls) if invalid_tool_calls else []
        self.usage_metadata = usage_metadata

    @property
    def content_blocks(self) -> list[dict[str, Any]]:
        reasoning = self.additional_kwargs.get("reasoning_content")
        thoughts = [{"type": "reasoning", "reasoning": reasoning}] if reasoning else []
        return [*thoughts, *super().content_blocks, *map(dict, self.tool_calls)]

    def pretty_repr(self) -> str:
        lines = [super().pretty_repr()]
        if self.tool_calls:
            lines.append("Tool Calls:")
        for call in self.tool_calls:
            lines += [f"  {call['name']} ({call['id']})", "  Args:"]
            lines += [f"    {key}: {value}" for key, value in call["args"].items()]
        for refused in self.invalid_tool_calls:
            lines.append(f"Invalid Tool Call: {refused['name']} ({refused['id']}): {refused['error']}")
        return "\n".join(lines)


class AIMessageChunk(AIMessage):
    """A piece of a streamed reply; pieces add up to the whole with `+`.

    Calls come whole, in the last piece: only a finished reply shows that they were not cut off.
    """

    @property
    def tool_call_chunks(self) -> list[dict[str, Any]]:
        return [
            {**call, "args": json.dumps(call["args"], ensure_ascii=False), "index": index, "type": "tool_call_chunk"}
            for index, call in enumerate(self.tool_calls)
        ]

    def __add__(self, other: AIMessageChunk) -> AIMessageChunk:
        if not isinstance(other, AIMessageChunk):
            return NotImplemented
        extras = {**self.additional_kwargs, **other.additional_kwargs}
        if "reasoning_content" in self.additional_kwargs and "reasoning_content" in other.additional_kwargs:
            extras["reasoning_content"] = self.additional_kwargs["reasoning_content"] + extras["reasoning_content"]
        return AIMessageChunk(
            self.text + other.text,
            tool_calls=self.tool_calls + other.tool_calls,
            invalid_tool_calls=self.invalid_tool_calls + other.invalid_tool_calls,
            usage_metadata=other.usage_metadata or self.usage_metadata,
            name=self.name or other.name,
            id=self.id or other.id,
            additional_kwargs=extras,
            response_metadata={**self.response_metadata, **other.response_metadata},
        )


def piece_of_reply(text: str, additional_kwargs: dict[str, Any]) -> AIMessageChunk:
    """A chunk with no calls, at a quarter of the constructor's cost: one is made for every streamed token."""
    chunk = object.__new__(AIMessageChunk)
    chunk.content = text
    chunk.name = chunk.id = None
    chunk.additional_kwargs = additional_kwargs
    chunk.response_metadata = {}
    chunk.tool_calls = []
    chunk.invalid_tool_calls = []
    chunk.usage_metadata = None
    return chunk


class ToolMessage(BaseMessage):
    """A call's result. `content` is whole; a long one is cut only on its way to the model."""

    type = "tool"

    def __init__(
        self,
        content: object = "",
        *,
        tool_call_id: str,
        artifact: Any = None,
        status: Literal["success", "error"] = "success",
        **fields: Any,
    ) -> None:
        if not _is_content(content):  # Hand-written loops pass a function's raw result.
            from toolbind._internal.as_text import as_text
            from toolbind._internal.media import result_blocks

            content = result_blocks(content) or as_text(content)
        super().__init__(content, **fields)  # type: ignore[arg-type]
        self.tool_call_id = str(tool_call_id)
        self.artifact = artifact
        self.status = status


class RemoveMessage(BaseMessage):
    """In a hook's update, removes the message with this `id`, or all of them for `REMOVE_ALL_MESSAGES`."""

    type = "remove"


REMOVE_ALL_MESSAGES = "__remove_all__"

_CLASSES: dict[str, type[BaseMessage]] = {
    **dict.fromkeys(("system", "developer"), SystemMessage),
    **dict.fromkeys(("human", "user"), HumanMessage),
    **dict.fromkeys(("ai", "assistant", "aimessagechunk"), AIMessage),
    "tool": ToolMessage,
    "remove": RemoveMessage,
}
_COMMON_FIELDS = ("name", "id", "additional_kwargs", "response_metadata")
_OWN_FIELDS: dict[type[BaseMessage], tuple[str, ...]] = {
    AIMessage: ("tool_calls", "invalid_tool_calls", "usage_metadata"),
    ToolMessage: ("tool_call_id", "artifact", "status"),
}


def as_messages(value: Any) -> list[BaseMessage]:
    """Read a question, one message, a sequence of messages or a LangChain prompt value."""
    if hasattr(value, "to_messages"):
        value = value.to_messages()
    is_pair = isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and value[0] in _CLASSES
    if isinstance(value, list | tuple | deque) and not is_pair:
        return [item if isinstance(item, BaseMessage) else as_message(item) for item in value]
    return [as_message(value)]


def as_message(value: Any) -> BaseMessage:
    """Read a string, a `(role, text)` pair, a role dict, or a message of ours, LangChain's or OpenAI's."""
    if isinstance(value, BaseMessage):
        return value
    if isinstance(value, str):
        return HumanMessage(value)
    if isinstance(value, tuple | list) and len(value) == 2:
        value = {"role": value[0], "content": value[1]}
    elif hasattr(value, "model_dump"):
        value = dict(value) if hasattr(value, "artifact") else value.model_dump()  # An artifact stays an object.
    role = (value.get("role") or value.get("type")) if isinstance(value, Mapping) else None
    cls = _CLASSES.get(str(role).lower())
    if cls is None:
        raise ConfigurationError(
            f"{value!r:.120} is not a message. Give a string, a (role, text) pair or "
            '{"role": ..., "content": ...}, with the role system, user, assistant or tool.'
        )
    if "content" not in value and not value.get("tool_calls"):
        raise ConfigurationError(f'The message {value!r:.120} has no "content".')
    if cls is ToolMessage and not value.get("tool_call_id"):
        raise ConfigurationError('A tool message needs the "tool_call_id" of the call that it answers.')
    fields = {key: value[key] for key in _COMMON_FIELDS + _OWN_FIELDS.get(cls, ()) if value.get(key) is not None}
    if reasoning := value.get("reasoning_content"):
        fields["additional_kwargs"] = {**fields.get("additional_kwargs", {}), "reasoning_content": reasoning}
    return cls(value.get("content"), **fields)


def _text_of(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    return str(block.get("text", "")) if block.get("type") == "text" else ""


def _is_content(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(b, dict) and b.get("type") in ("text", "image_url") for b in value)
    return isinstance(value, str)


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    """Read a call in our shape or in OpenAI's."""
    try:
        if "function" in call:
            name, args = call["function"]["name"], call["function"].get("arguments") or {}
        else:
            name, args = call["name"], call.get("args") or {}
        args = json.loads(args) if isinstance(args, str) else args
    except (AttributeError, KeyError, TypeError, ValueError):
        name = args = None
    if not isinstance(name, str) or not isinstance(args, dict):
        raise ConfigurationError(f'{call!r:.120} is not a tool call. Give {{"name": ..., "args": {{...}}, "id": ...}}.')
    return {"name": name, "args": args, "id": call.get("id") or new_call_id(), "type": "tool_call"}
