"""Recognising a conversation that goes on, so that only its new messages are checked and encoded.

Without this a run's cost is quadratic in its steps. What is kept hangs on the reply, and goes when the reply does.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toolbind.messages import AIMessage, BaseMessage
from toolbind.models.history import History, extended_history, valid_history
from toolbind.models.long_results import Room

_SENT_FIELDS = ("content", "tool_calls", "invalid_tool_calls", "additional_kwargs")
_CONTAINERS = (dict, list)


class _Sent(NamedTuple):
    messages: list[BaseMessage]
    snapshots: list[dict[str, Any]]
    """Messages can be edited in place, so their fields are compared with copies."""
    wire_names: Mapping[str, str] | None
    room: Room
    history: History
    memo: dict[Any, Any]


_by_reply: dict[int, tuple[weakref.ref[AIMessage], _Sent | None]] = {}


class Continuation:
    """One request's valid history, and the `memo` that lasts as long as that history only grows."""

    def __init__(self, messages: Sequence[BaseMessage], wire_names: Mapping[str, str] | None, room: Room) -> None:
        messages = list(messages)
        last = next((i for i in range(len(messages) - 1, -1, -1) if isinstance(messages[i], AIMessage)), 0)
        known = before = None
        if last:  # Taking it out makes it this request's alone.
            known, before = _by_reply.pop(id(messages[last]), (None, None))
        history, snapshots, memo = None, [], {}
        if (
            before
            and before.wire_names is wire_names
            and before.room == room
            and _is_unchanged(before, messages[:last])
        ):
            history = extended_history(before.history, messages[last:], wire_names, room)
            if history:
                snapshots, memo = before.snapshots, before.memo
        self.history = history or valid_history(messages, wire_names, room)
        self.memo: dict[Any, Any] = memo
        self._sent = None
        if known:  # Most conversations never go on, as in a batch: copy only those that have done so once.
            snapshots += map(_snapshot, messages[len(snapshots) :])
            self._sent = _Sent(messages, snapshots, wire_names, room, self.history, memo)

    def keep_for(self, reply: AIMessage) -> None:
        key, forget = id(reply), _by_reply.pop
        _by_reply[key] = weakref.ref(reply, lambda _: forget(key, None)), self._sent


def _is_unchanged(before: _Sent, messages: list[BaseMessage]) -> bool:
    try:
        return messages == before.messages and list(map(vars, before.messages)) == before.snapshots
    except Exception:  # A replaced artifact, such as an array, may refuse to be compared.
        return False


def _snapshot(message: BaseMessage) -> dict[str, Any]:
    fields = dict(vars(message))
    for name in _SENT_FIELDS:
        if isinstance(fields.get(name), _CONTAINERS):
            fields[name] = _copied(fields[name])
    if message.type == "tool":  # It holds the limit on the result's length.
        fields["response_metadata"] = dict(message.response_metadata)
    return fields


def _copied(container: Any) -> Any:
    copy = container.copy()
    for key, item in copy.items() if isinstance(copy, dict) else enumerate(copy):
        if isinstance(item, _CONTAINERS):
            copy[key] = _copied(item)
    return copy
