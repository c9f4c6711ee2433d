"""What a step sends to its run's stream. An activity has only a result, so these travel with that."""

from __future__ import annotations

import threading
from typing import Any

from toolbind.agent.core.records import json_text, storable
from toolbind.agent.core.stored_context import load_value
from toolbind.agent.handle import Streamed
from toolbind.events import logger
from toolbind.messages import AIMessage, AIMessageChunk

MAX_STREAMED_BYTES = 200_000


class StreamedItems:
    def __init__(self) -> None:
        self.stored: list[Any] = []
        self._size = 0
        self._replies: dict[tuple[str, ...], tuple[AIMessageChunk, Any]] = {}
        """The chunks so far of each inner agent's reply, with their metadata."""
        self._lock = threading.Lock()

    def add(self, item: Streamed) -> None:
        with self._lock:
            if item.mode == "messages" and isinstance(chunk := item.data[0], AIMessageChunk):
                earlier = self._replies.get(item.namespace)
                self._replies[item.namespace] = (earlier[0] + chunk if earlier else chunk), item.data[1]
            else:
                self.end_replies()
                self._store(item)

    def end_replies(self) -> None:
        replies, self._replies = self._replies, {}
        for namespace, data in replies.items():
            self._store(Streamed(namespace, "messages", data))

    def _store(self, item: Streamed) -> None:
        if self._size > MAX_STREAMED_BYTES:
            return
        stored = [item.namespace, item.mode, storable(item.data, "A streamed value")]
        self._size += len(json_text(stored).encode())
        if self._size > MAX_STREAMED_BYTES:
            logger.warning("On Temporal a step may stream %d bytes. The rest was left out.", MAX_STREAMED_BYTES)
        else:
            self.stored.append(stored)


def load_streamed(stored: list[Any]) -> Streamed:
    namespace, mode, data = stored[0], stored[1], load_value(stored[2])
    if mode == "messages" and isinstance(data[0], AIMessage):
        data = AIMessageChunk(**vars(data[0])), data[1]
    return Streamed(tuple(namespace), mode, data)
