"""What the agent needs from a store."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, Protocol


class Checkpointer(Protocol):
    """Keeps each thread as an append-only log of JSON records, which only the agent interprets."""

    blocking: bool
    """Whether async runs should read and append on a thread."""

    def read(self, thread_id: str) -> list[dict[str, Any]]: ...

    def append(self, thread_id: str, record: str) -> None:
        """Add one record, given as JSON text. It is durable on return."""

    def lock(self, thread_id: str) -> AbstractContextManager[object]:
        """Hold the thread for one run, or raise `ThreadBusyError` at once."""

    def list_threads(self) -> list[tuple[str, float]]: ...

    def delete_thread(self, thread_id: str) -> None: ...
