"""The sink that writes traces. A run only queues its events; a thread writes them, in batches."""

from __future__ import annotations

import os
import threading
import time
from pathlib import Path

from toolbind.errors import StoreError
from toolbind.events import Event, logger
from toolbind.store.database import may_pass
from toolbind.store.paths import traces_path
from toolbind.store.traces.entries import Entry, entry_of
from toolbind.store.traces.tables import trace_database
from toolbind.store.traces.writer import TraceWriter

_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 0.25
_PATIENCE_SECONDS = 600.0
_PATIENCE_AT_EXIT_SECONDS = 10.0
_MAX_QUEUED_BYTES = 64_000_000
_ENTRY_BYTES = 600


class Recorder:
    """Events wait out a locked file or a full disk. What still cannot be written is dropped, with one warning."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._warned = False
        self._reset()

    def _reset(self) -> None:
        self._database = trace_database(self.path, _RETRY_SECONDS)
        self._writer = TraceWriter(self._database)
        self._lock = threading.RLock()  # Entered directly: Ctrl-C inside a Condition's own methods would leave it held.
        self._changed = threading.Condition(self._lock)
        self._thread: threading.Thread | None = None
        self._queue: list[Entry] = []
        self._queued_bytes = self._accepted = self._settled = self._awaited = 0
        self._lost_spans: set[str] = set()
        """Open spans whose start was dropped. Their steps are dropped too, or each would be listed as a run."""

    def __call__(self, event: Event) -> None:
        try:
            if entry := entry_of(event):
                self._enqueue(entry)
        except Exception as error:
            self._warn(error)

    def flush(self, timeout: float = 10) -> None:
        """Wait until the events so far are in the file."""
        with self._lock:
            self._awaited = target = self._accepted
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._settled >= target, timeout)

    def _enqueue(self, entry: Entry) -> None:
        with self._lock:
            if entry.span in self._lost_spans or entry.parent in self._lost_spans:
                self._drop(entry)
                return
            if self._queued_bytes > _MAX_QUEUED_BYTES and not entry.type.endswith("_end"):
                self._drop(entry)
                raise MemoryError("Events come faster than the disk takes them.")
            if self._thread is None:
                # Not a daemon: the process waits for its last events, and the thread ends as soon as it has none.
                thread = threading.Thread(target=self._write_queue, name="toolbind-trace", daemon=False)
                thread.start()
                self._thread = thread
            self._queue.append(entry)
            self._queued_bytes += _ENTRY_BYTES + len(entry.data) + 8 * len(entry.facts.get("messages", ()))
            self._accepted += 1

    def _drop(self, entry: Entry) -> None:
        if entry.type.endswith("_start"):
            self._lost_spans.add(entry.span)
        elif entry.type.endswith("_end"):
            self._lost_spans.discard(entry.span)

    def _write_queue(self) -> None:
        while True:
            with self._lock:
                if self._thread is not threading.current_thread():  # Ctrl-C cut its start short.
                    return
                self._changed.wait_for(lambda: self._awaited > self._settled or _is_exiting(), _GATHER_SECONDS)
                batch, self._queue, self._queued_bytes = self._queue, [], 0
            written = self._write(batch)
            with self._lock:
                if not written:  # Trying each batch in turn would hold up the process's exit.
                    batch, self._queue, self._queued_bytes = batch + self._queue, [], 0
                    for entry in batch:
                        self._drop(entry)
                self._settled = self._accepted - len(self._queue)
                self._changed.notify_all()
                if not batch and not self._queue:
                    self._thread = None
                    return

    def _write(self, batch: list[Entry]) -> bool:
        """An empty batch means that all is quiet, so the file is let go of."""
        try:
            if batch:
                self._write_patiently(batch)
            else:
                self._database.close()
        except Exception as error:
            self._warn(error)
            return False
        return True

    def _write_patiently(self, batch: list[Entry]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self._writer.write(batch)
            except StoreError as error:
                if _is_exiting():
                    deadline = min(deadline, time.monotonic() + _PATIENCE_AT_EXIT_SECONDS)
                if not may_pass(error) or time.monotonic() > deadline:
                    raise
            time.sleep(_RETRY_SECONDS)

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


def recorded_paths() -> list[Path]:
    """The files that this process records to."""
    return list(_recorders)


def flush(path: Path) -> None:
    if path in _recorders:
        _recorders[path].flush()


def _start_afresh() -> None:
    for inherited in _recorders.values():
        inherited._reset()


if hasattr(os, "register_at_fork"):  # The parent writes what was queued.
    os.register_at_fork(after_in_child=_start_afresh)
