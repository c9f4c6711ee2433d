"""The sink that writes traces. A run only queues its events; a thread writes them, in batches."""

from __future__ import annotations

import os
import threading
from pathlib import Path

from toolbind.events import Event, logger
from toolbind.store.paths import traces_path
from toolbind.store.trace_entries import Entry, entry_of
from toolbind.store.trace_schema import trace_database
from toolbind.store.trace_writer import TraceWriter

_GATHER_SECONDS = 0.05
_LOCKED_SECONDS = 2.0
_MAX_QUEUED_BYTES = 64_000_000
_ENTRY_BYTES = 600


class Recorder:
    """What cannot be written, or not fast enough, is dropped with one warning."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._warned = False
        self._reset()

    def _reset(self) -> None:
        self._database = trace_database(self.path, _LOCKED_SECONDS)
        self._writer = TraceWriter()
        self._changed = threading.Condition()
        self._queue: list[Entry] = []
        self._queued_bytes = self._accepted = self._settled = self._awaited = 0
        self._is_writing = False

    def __call__(self, event: Event) -> None:
        try:
            if entry := entry_of(event):
                self._enqueue(entry)
        except Exception as error:
            self._warn(error)

    def flush(self, timeout: float = 10) -> None:
        """Wait until the events so far are in the file."""
        with self._changed:
            self._awaited = target = self._accepted
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._settled >= target, timeout)

    def _enqueue(self, entry: Entry) -> None:
        with self._changed:
            if self._queued_bytes > _MAX_QUEUED_BYTES:
                raise MemoryError("events come faster than the disk takes them")
            if not self._is_writing:
                # Not a daemon: the process waits for its last events, and the thread ends as soon as it has none.
                threading.Thread(target=self._write_queue, name="toolbind-trace", daemon=False).start()
                self._is_writing = True
            self._queue.append(entry)
            self._queued_bytes += _ENTRY_BYTES + len(entry.data) + 8 * len(entry.facts.get("messages", ()))
            self._accepted += 1

    def _write_queue(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._awaited > self._settled or _is_exiting(), _GATHER_SECONDS)
                batch, self._queue, self._queued_bytes = self._queue, [], 0
            written = self._write(batch)
            with self._changed:
                if not written:  # Trying each batch in turn would hold up the process's exit.
                    self._queue, self._queued_bytes = [], 0
                self._settled = self._accepted - len(self._queue)
                self._changed.notify_all()
                if not batch and not self._queue:
                    self._is_writing = False
                    return

    def _write(self, batch: list[Entry]) -> bool:
        """An empty batch means that all is quiet, so the file is let go of."""
        try:
            if batch:
                with self._database.transaction() as connection:
                    self._writer.write(connection, batch)
            else:
                self._database.close()
        except Exception as error:
            self._writer = TraceWriter()
            self._warn(error)
            return False
        return True

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("The trace is incomplete, and the run goes on. %s", error)


def _is_exiting() -> bool:
    return not threading.main_thread().is_alive()


_recorders: dict[Path, Recorder] = {}


def recorder(path: str | os.PathLike[str] | None = None) -> Recorder:
    """The one recorder of a file, by default `traces.db` in the user's data folder."""
    resolved = traces_path(path)
    return _recorders.get(resolved) or _recorders.setdefault(resolved, Recorder(resolved))


def flush(path: Path) -> None:
    if path in _recorders:
        _recorders[path].flush()


def _start_afresh() -> None:
    for inherited in _recorders.values():
        inherited._reset()


if hasattr(os, "register_at_fork"):  # The parent writes what was queued.
    os.register_at_fork(after_in_child=_start_afresh)
