"""Turning an update of the state into a record, by LangChain's rules.

A message with a known id replaces that one, and the rest are appended. A key declared as
`Annotated[list, operator.add]` is added to. The loop runs none of the user's code, so any other reducer takes a step.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, NotRequired, Required, TypeVar, get_args, get_origin, get_type_hints

from toolbind.agent.core.state import Record, State, StateChange
from toolbind.agent.core.steps import Plan
from toolbind.agent.protocol import AgentState
from toolbind.errors import InvalidUpdateError
from toolbind.messages import REMOVE_ALL_MESSAGES, AIMessage, BaseMessage, HumanMessage, RemoveMessage

M = TypeVar("M", bound=BaseMessage)

AGENT_MEMORY = "_agent "
"""Starts a key under which an inner agent's records add up."""
_EMPTY_TYPES = (list, dict, set, str, int, float, bool)


class Reducer(NamedTuple):
    function: Callable[[Any, Any], Any]
    empty: type | None
    """Makes the value that the key starts as. Without one, its first update is taken as it is."""

    @property
    def only_adds(self) -> bool:
        return self.function in (operator.add, operator.concat)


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
            raise InvalidUpdateError(f"RemoveMessage names the id {message.id!r}, which no message has.")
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


def reducers_of(schemas: Iterable[type]) -> dict[str, Reducer]:
    reducers = {}
    for schema in schemas:
        for key, hint in _hints(schema).items() if schema is not AgentState else ():
            if key != "messages" and (function := next(_reducers(hint), None)):
                reducers[key] = Reducer(function, _empty_type(hint))
    return reducers


def record_update(plan: Plan, state: State, *updates: Mapping[str, Any]) -> Record:
    """The updates' effect, in order. Those that need a reducer of the user's are left pending."""
    new: dict[str, Any] = {}
    waiting: list[StateChange] = []
    for update in updates:
        for key, value in update.items():
            if key in plan.reduced:
                waiting.append({"values": {key: value}})
            elif adds_up(plan, key) and (key in new or key in state.values):
                try:
                    new[key] = new.get(key, state.values.get(key)) + value
                except TypeError as error:
                    raise InvalidUpdateError(f"{value!r:.80} cannot be added to the state's {key!r}: {error}") from None
            else:
                new[key] = value
    record = record_values(state.values, new, [key for key in new if adds_up(plan, key)])
    if waiting:
        record["pending"] = [*state.pending, *waiting]
    return record


def adds_up(plan: Plan, key: str) -> bool:
    return key in plan.accumulated or key.startswith(AGENT_MEMORY)


def record_values(old: Mapping[str, Any], new: Mapping[str, Any], growing: Collection[str]) -> Record:
    """What a `growing` key has gained is recorded by itself, so that a thread grows in step with its turns."""
    record: Record = {}
    for key, value in new.items():
        if key in growing and (gain := _gain(old.get(key), value)) is not None:
            record.setdefault("extend", {})[key] = gain
        else:
            record.setdefault("values", {})[key] = value
    return record


def _gain(old: Any, new: Any) -> Any:
    """What was added to a list, a text or a dict. None if it changed in another way."""
    if type(old) is not type(new) or type(old) not in (list, str, dict):
        return None
    try:
        if type(old) is not dict:
            return new[len(old) :] if new[: len(old)] == old else None
        if list(new)[: len(old)] != list(old):
            return None
        return {key: value for key, value in new.items() if key not in old or old[key] != value}
    except Exception:  # An item's `==` may raise anything, as an array's does.
        return None


def _empty_type(hint: Any) -> type | None:
    while get_origin(hint) in (Annotated, NotRequired, Required):
        hint = get_args(hint)[0]
    kind = get_origin(hint) or hint
    kind = {Sequence: list, Mapping: dict}.get(kind, kind)
    return kind if kind in _EMPTY_TYPES else None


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
