"""What the agent needs from a store, and how a run uses one."""

from __future__ import annotations

import threading
from abc import abstractmethod
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Protocol

from toolbind.agent.core.records import decode, encode
from toolbind.agent.core.state import Record, State


class Checkpointer(Protocol):
    """Keeps each thread as an append-only log of JSON records, which only the agent interprets.

    Subclass it to keep threads elsewhere, and test the result with `toolbind.testing.check_checkpointer`. Every method
    may be called from any thread, and by several at once. Report a failure of the storage as `StoreError`.
    """

    blocking: bool = True
    """Whether async runs should call it on a worker thread."""

    @abstractmethod
    def read(self, thread_id: str) -> list[dict[str, Any]]:
        """The thread's records, parsed anew and oldest first; none for an unknown thread. It needs no lock."""

    @abstractmethod
    def append(self, thread_id: str, record: str) -> None:
        """Add one record, given as JSON text. It is durable on return."""

    @abstractmethod
    def lock(self, thread_id: str) -> AbstractContextManager[object]:
        """Hold the thread against every other run in any process, or raise `ThreadBusyError` at once."""

    @abstractmethod
    def list_threads(self) -> list[tuple[str, float]]:
        """Each thread's id and the Unix time of its last change, newest first."""

    @abstractmethod
    def delete_thread(self, thread_id: str) -> None:
        """Forget a thread. Raises `ThreadBusyError` while a run holds it."""


def load_state(checkpointer: Checkpointer, thread_id: str) -> State:
    return State(map(decode, checkpointer.read(thread_id)))


class HeldThread:
    """One run's hold on a stored thread."""

    def __init__(self, checkpointer: Checkpointer, thread_id: str) -> None:
        self._checkpointer = checkpointer
        self._id = thread_id
        self._hold = ExitStack()
        self._writing = threading.Lock()
        self._open = True

    def acquire(self) -> None:
        with self._writing:  # A cancelled async run may have let go already.
            if self._open:
                self._hold.enter_context(self._checkpointer.lock(self._id))

    def load(self) -> State:
        return load_state(self._checkpointer, self._id)

    def store(self, records: list[Record]) -> None:
        """Move `records` into the store. One that fails stays first in line, so the log never has a gap."""
        with self._writing:  # A cancelled async run may have left a write under way.
            while records and self._open:
                text = encode(records[0])
                try:
                    self._checkpointer.append(self._id, text)
                    del records[0]
                except KeyboardInterrupt:  # It may have been stored, and must not be stored twice.
                    self._open = False
                    raise

    def release(self) -> None:
        with self._writing:
            self._open = False
            self._hold.close()
