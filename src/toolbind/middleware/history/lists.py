"""LangChain's functions on lists of messages, which hooks and hand-written loops use."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, as_message, as_messages
from toolbind.middleware.tokens import count_tokens_approximately

MessageKinds: TypeAlias = str | type[BaseMessage] | Sequence[str | type[BaseMessage]]


def trim_messages(
    messages: Any,
    *,
    max_tokens: int,
    token_counter: Any = count_tokens_approximately,
    strategy: Literal["first", "last"] = "last",
    allow_partial: Literal[False] = False,
    start_on: MessageKinds | None = None,
    end_on: MessageKinds | None = None,
    include_system: bool = False,
) -> list[BaseMessage]:
    """The first or last whole messages that fit. `token_counter` counts a list; a model means the built-in estimate."""
    if allow_partial or strategy not in ("first", "last"):
        raise ConfigurationError('trim_messages keeps whole messages, the "first" or the "last". Drop allow_partial.')
    is_estimated = token_counter == "approximate" or hasattr(token_counter, "bind_tools")
    count: Callable[[list[BaseMessage]], int] = count_tokens_approximately if is_estimated else token_counter
    kept = as_messages(messages)
    if strategy == "first":
        fitting = bisect_left(range(1, len(kept) + 1), True, key=lambda length: count(kept[:length]) > max_tokens)
        return _ending_on(kept[:fitting], end_on)
    kept = _ending_on(kept, end_on)
    system = kept[:1] if include_system and kept and kept[0].type == "system" else []
    rest = kept[len(system) :]
    start = bisect_left(range(len(rest)), True, key=lambda at: count([*system, *rest[at:]]) <= max_tokens)
    return [*system, *reversed(_ending_on(rest[start:][::-1], start_on))]


def filter_messages(
    messages: Any,
    *,
    include_names: Sequence[str] | None = None,
    exclude_names: Sequence[str] | None = None,
    include_types: MessageKinds | None = None,
    exclude_types: MessageKinds | None = None,
    include_ids: Sequence[str] | None = None,
    exclude_ids: Sequence[str] | None = None,
) -> list[BaseMessage]:
    """The messages that meet any `include_` condition, if there is one, and no `exclude_` condition."""

    def meets(message: BaseMessage, names: Any, kinds: MessageKinds | None, ids: Any) -> bool:
        return message.name in (names or ()) or message.id in (ids or ()) or _is_of(message, kinds or ())

    included = include_names, include_types, include_ids
    return [
        message
        for message in as_messages(messages)
        if (not any(included) or meets(message, *included))
        and not meets(message, exclude_names, exclude_types, exclude_ids)
    ]


def convert_to_messages(messages: Any) -> list[BaseMessage]:
    """Messages from strings, `(role, text)` pairs and dicts."""
    return as_messages(messages)


def messages_to_dict(messages: Iterable[Any]) -> list[dict[str, Any]]:
    """JSON data in the form that LangChain saves and reads."""
    return [{"type": message.type, "data": message.model_dump()} for message in map(as_message, messages)]


def messages_from_dict(saved: Iterable[Mapping[str, Any]]) -> list[BaseMessage]:
    return [as_message({**each["data"], "type": each["type"]}) for each in saved]


def dumpd(value: Any) -> Any:
    """JSON data with each message in the form of `langchain_core.load`. No other object is written."""
    return json.loads(dumps(value))


def dumps(value: Any, *, pretty: bool = False, ensure_ascii: bool = False) -> str:
    return json.dumps(value, default=_dumped, indent=2 if pretty else None, ensure_ascii=ensure_ascii)


def load(data: Any) -> Any:
    """Read what `dumpd` wrote, here or in LangChain. It makes messages and nothing else."""
    return loads(json.dumps(data))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_loaded)


def _dumped(value: object) -> dict[str, Any]:
    if not isinstance(value, BaseMessage):
        raise ConfigurationError(f"toolbind saves messages and JSON data, not a {type(value).__name__}.")
    path = ["langchain", "schema", "messages", type(value).__name__]
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": value.model_dump()}


def _loaded(data: dict[str, Any]) -> Any:
    return as_message(data.get("kwargs")) if data.get("lc") == 1 and data.get("type") == "constructor" else data


def _ending_on(messages: list[BaseMessage], kinds: MessageKinds | None) -> list[BaseMessage]:
    end = len(messages)
    while kinds and end and not _is_of(messages[end - 1], kinds):
        end -= 1
    return messages[:end]


def _is_of(message: BaseMessage, kinds: MessageKinds) -> bool:
    listed = [kinds] if isinstance(kinds, str | type) else kinds
    return any(message.type == kind if isinstance(kind, str) else isinstance(message, kind) for kind in listed)
