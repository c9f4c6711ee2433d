"""One run's hold on a stored thread."""

from __future__ import annotations

import threading
from contextlib import ExitStack

from toolbind.agent.checkpoint import Checkpointer
from toolbind.agent.core.records import decode, encode
from toolbind.agent.core.state import Record, State


def load_state(checkpointer: Checkpointer, thread_id: str) -> State:
    return State(map(decode, checkpointer.read(thread_id)))


class HeldThread:
    def __init__(self, checkpointer: Checkpointer, thread_id: str) -> None:
        self._checkpointer = checkpointer
        self._id = thread_id
        self._hold = ExitStack()
        self._hold.enter_context(checkpointer.lock(thread_id))
        self._writing = threading.Lock()
        self._open = True

    def load(self) -> State:
        return load_state(self._checkpointer, self._id)

    def store(self, records: list[Record]) -> None:
        """Move `records` into the store. One that fails stays first in line, so the log never has a gap."""
        with self._writing:  # A cancelled async run may have left a write under way.
            while records and self._open:
                try:
                    self._checkpointer.append(self._id, encode(records[0]))
                except KeyboardInterrupt:  # It may have been stored, and must not be stored twice.
                    self._open = False
                    raise
                del records[0]

    def release(self) -> None:
        with self._writing:
            self._open = False
            self._hold.close()
