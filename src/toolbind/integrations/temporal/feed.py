"""A thread's feed; `protocol` describes its entries."""

from __future__ import annotations

from typing import Any

from temporalio.common import RawValue

from toolbind.agent.core.loop import Loop
from toolbind.agent.core.records import decode, encode, json_text, storable
from toolbind.agent.core.state import State
from toolbind.integrations.temporal.protocol import pack

Entries = list[dict[str, Any]]

_PAGE_BYTES = 1_000_000


def state_of(entries: Entries) -> State:
    return State(decode(entry["record"]) for entry in entries if "record" in entry)


class Feed:
    def __init__(self) -> None:
        self.entries: list[str] = []
        self.size = 0
        self._sizes: list[int] = []

    def add(self, **entry: Any) -> None:
        self._append(json_text(entry))

    def add_records(self, loop: Loop) -> None:
        for record in loop.records:
            self._append(f'{{"record":{encode(record)}}}')
        loop.records.clear()

    def add_updates(self, loop: Loop) -> None:
        if loop.updates:
            self.add(updates=[(node, _by_reference(update)) for node, update in loop.updates])
        loop.updates.clear()

    def page(self, start: int, **fields: Any) -> RawValue:
        """As many entries as fit a payload, and at least one."""
        end, size = start, 0
        while end < len(self.entries) and (end == start or size + self._sizes[end] <= _PAGE_BYTES):
            size += self._sizes[end]
            end += 1
        return pack(self.entries[start:end], total=len(self.entries), **fields)

    def _append(self, entry: str) -> None:
        self.entries.append(entry)
        self._sizes.append(len(entry.encode()))
        self.size += self._sizes[-1]


def _by_reference(update: Any) -> Any:
    """A reader has the messages, and a pause's requests, from the records."""
    if not isinstance(update, dict):
        return None
    return {
        key: [message.id for message in value] if key == "messages" else storable(value, f"The state's {key!r}")
        for key, value in update.items()
    }
