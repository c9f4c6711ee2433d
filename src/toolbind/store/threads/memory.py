"""Threads that last as long as the process."""

from __future__ import annotations

import json
import time
from contextlib import AbstractContextManager
from typing import Any

from toolbind.store.threads.base import Saver
from toolbind.store.threads.locks import ThreadHold, ThreadLocks


class InMemorySaver(Saver):
    """Keeps threads in memory, as the same JSON that `SqliteSaver` stores, so that the two behave alike."""

    blocking = False

    def __init__(self, *, serde: None = None) -> None:
        super().__init__(serde=serde)
        self._records: dict[str, list[str]] = {}
        self._updated: dict[str, float] = {}
        self._locks = ThreadLocks()

    def read(self, thread_id: str) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = json.loads(f"[{','.join(self._records.get(thread_id, ()))}]")
        return records

    def append(self, thread_id: str, record: str) -> None:
        self._records.setdefault(thread_id, []).append(record)
        self._updated[thread_id] = time.time()

    def lock(self, thread_id: str) -> AbstractContextManager[None]:
        return ThreadHold(self._locks, thread_id)

    def list_threads(self) -> list[tuple[str, float]]:
        return sorted(self._updated.copy().items(), key=lambda thread: -thread[1])

    def delete_thread(self, thread_id: str) -> None:
        with self.lock(thread_id := str(thread_id)):
            self._records.pop(thread_id, None)
            self._updated.pop(thread_id, None)


MemorySaver = InMemorySaver
