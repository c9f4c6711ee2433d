"""Changing a thread's messages, by LangChain's rule: a known id replaces, and the rest is appended."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import TypeVar

from toolbind.agent.core.state import Record, State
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
