"""Turning an update of the messages into a record, by LangChain's rule: a known id replaces, the rest is appended."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import TypeVar

from toolbind.agent.core.state import Record, State
from toolbind.errors import ConfigurationError
from toolbind.messages import REMOVE_ALL_MESSAGES, BaseMessage, RemoveMessage

M = TypeVar("M", bound=BaseMessage)


def merge(state: State, update: Iterable[BaseMessage], run_id: str) -> Record:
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
        record["add"] = with_ids(added, kept, f"{run_id}-", len(state.message_ids))
    return record


def with_ids(messages: Iterable[M], taken: Container[str | None], prefix: str, number: int) -> list[M]:
    """Give each message an id of its own. They are counted, not random, so that a replay makes the same ones."""
    named: dict[str | None, M] = {}
    for message in messages:
        message_id = message.id
        while not message_id or message_id in taken or message_id in named:
            message_id, number = f"{prefix}{number}", number + 1
        named[message_id] = message if message_id == message.id else message.model_copy(update={"id": message_id})
    return list(named.values())
