"""Turning an update of the state into a record, by LangChain's rules.

A message with a known id replaces that one, and the rest are appended. A key declared as
`Annotated[list, operator.add]` is added to. The loop runs none of the user's code, so that is its only reducer.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from typing import Annotated, Any, NotRequired, Required, TypeVar, get_args, get_origin, get_type_hints

from toolbind.agent.core.state import Record, State
from toolbind.agent.protocol import AgentState
from toolbind.errors import ConfigurationError
from toolbind.messages import REMOVE_ALL_MESSAGES, AIMessage, BaseMessage, HumanMessage, RemoveMessage

M = TypeVar("M", bound=BaseMessage)


def merge(state: State, update: Iterable[BaseMessage], run_id: str, first_number: int) -> Record:
    kept = set(state.message_ids)
    replaced: dict[str | None, BaseMessage] = {}
    added: list[BaseMessage] = []
    for message in update:
        if not isinstance(message, RemoveMessage):
            if message.id in kept:
                replaced[message.id] = message
            else:
                added.append(message)
        elif message.id == REMOVE_ALL_MESSAGES:
            kept, replaced, added = set(), {}, []
        elif message.id in state.message_ids:
            kept.discard(message.id)
        else:
            raise ConfigurationError(f"RemoveMessage names the id {message.id!r}, which no message has.")
    record: Record = {}
    if removed := state.message_ids - kept:
        record["remove"] = sorted(map(str, removed))
    if replaced:
        record["replace"] = list(replaced.values())
    if added:
        record["add"] = with_ids(added, kept, f"{run_id}-", first_number)
    return record


def without_resent(known: list[BaseMessage], given: list[BaseMessage]) -> list[BaseMessage]:
    """`given`, less the history before its last message that the thread has already, but without the ids to show it.

    It counts as history if it has one of the thread's replies, or all of the thread's questions.
    """
    if len(given) < 2 or any(isinstance(message, RemoveMessage) for message in given):
        return given
    resent: dict[int, BaseMessage] = {}
    position = 0
    for index, message in enumerate(given[:-1]):
        found = next((at for at in range(position, len(known)) if _is_same(known[at], message)), None)
        if found is not None:
            resent[index], position = known[found], found + 1
    questions = sum(isinstance(message, HumanMessage) for message in resent.values())
    has_all_questions = 0 < questions == sum(isinstance(message, HumanMessage) for message in known)
    if not (has_all_questions or any(isinstance(message, AIMessage) for message in resent.values())):
        return given
    return [message for index, message in enumerate(given) if index not in resent or message.id == resent[index].id]


def _is_same(stored: BaseMessage, sent: BaseMessage) -> bool:
    if sent.id == stored.id:
        return True
    return sent.type == stored.type and sent.content == stored.content and _call_ids(sent) == _call_ids(stored)


def _call_ids(message: BaseMessage) -> list[str | None]:
    return [getattr(message, "tool_call_id", None), *(call["id"] for call in getattr(message, "tool_calls", ()))]


def with_ids(messages: Iterable[M], taken: Container[str | None], prefix: str, number: int) -> list[M]:
    """Give each message an id of its own. They are counted, not random, so that a replay makes the same ones."""
    named: dict[str | None, M] = {}
    for message in messages:
        message_id = message.id
        while not message_id or message_id in taken or message_id in named:
            message_id, number = f"{prefix}{number}", number + 1
        named[message_id] = message if message_id == message.id else message.model_copy(update={"id": message_id})
    return list(named.values())


def accumulated_keys(schemas: Iterable[type]) -> list[str]:
    keys = set()
    for schema in set(schemas) - {AgentState}:
        for key, hint in _hints(schema).items():
            for reducer in _reducers(hint) if key != "messages" else ():
                if reducer not in (operator.add, operator.concat):
                    raise ConfigurationError(
                        f"{schema.__name__}.{key} has the reducer {reducer!r:.80}, and only operator.add is supported. "
                        f"Take it out, and let your hooks return the whole new value of {key!r}."
                    )
                keys.add(key)
    return sorted(keys)


def record_update(keys: Collection[str], old: Mapping[str, Any], update: Mapping[str, Any]) -> Record:
    """What is added to a list or a text is recorded by itself, so that a thread grows in step with its turns."""
    record: Record = {}
    for key, value in update.items():
        if key in keys and key in old:
            if type(old[key]) in (list, str) and type(value) is type(old[key]):
                record.setdefault("extend", {})[key] = value
                continue
            try:
                value = old[key] + value
            except TypeError as error:
                raise ConfigurationError(f"{value!r:.80} cannot be added to the state's {key!r}: {error}") from None
        record.setdefault("values", {})[key] = value
    return record


def _hints(schema: type, unknown: tuple[str, ...] = ()) -> dict[str, Any]:
    """A postponed annotation may name a class that is out of reach here. Any stand-in will do for that."""
    try:
        return get_type_hints(schema, localns=dict.fromkeys(unknown, list) or None, include_extras=True)
    except NameError as error:
        if error.name and error.name not in unknown:
            return _hints(schema, (*unknown, error.name))
    except (AttributeError, TypeError):
        pass
    return dict(schema.__annotations__)


def _reducers(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Annotated, NotRequired, Required):
        inner, *notes = get_args(hint)
        yield from _reducers(inner)
        yield from (note for note in notes if callable(note) and not isinstance(note, type))
