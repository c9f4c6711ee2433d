"""One run at a time on a thread.

Across processes, a thread is one byte of a lock file. The operating system frees that byte the moment its holder
dies, so there is no lease to wait out, and any number of threads cost one descriptor.
"""

from __future__ import annotations

import errno
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from toolbind.errors import StoreError, ThreadBusyError

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, offset)


def _busy(thread_id: str) -> ThreadBusyError:
    return ThreadBusyError(f"Another run is using the thread {thread_id!r}. Wait for it to end, or use another thread.")


class ThreadLocks:
    """Locks within this process."""

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._guard = threading.RLock()  # The collector may release an abandoned run's lock at any moment.

    @contextmanager
    def hold(self, thread_id: str) -> Iterator[None]:
        with self._guard:
            if thread_id in self._held:
                raise _busy(thread_id)
            self._held.add(thread_id)
        try:
            with self._across_processes(thread_id):
                yield
        finally:
            self._held.discard(thread_id)

    @contextmanager
    def _across_processes(self, thread_id: str) -> Iterator[None]:
        yield


class _FileLocks(ThreadLocks):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._descriptor = -1
        self._users = 0

    @contextmanager
    def _across_processes(self, thread_id: str) -> Iterator[None]:
        from hashlib import blake2b

        offset = int.from_bytes(blake2b(thread_id.encode(errors="replace"), digest_size=5).digest())
        with self._opened() as descriptor:
            try:
                with self._guard:
                    _set_lock(descriptor, offset, True)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    raise _busy(thread_id) from None
                raise StoreError(f"Cannot lock {self._path}: {error.strerror}. Keep it on a local disk.") from error
            try:
                yield
            finally:
                with self._guard:
                    _set_lock(descriptor, offset, False)

    @contextmanager
    def _opened(self) -> Iterator[int]:
        with self._guard:
            self._users += 1
        try:
            with self._guard:
                if self._descriptor < 0:
                    self._descriptor = self._open()
            yield self._descriptor
        finally:
            with self._guard:
                self._users -= 1
                if not self._users and self._descriptor >= 0:
                    os.close(self._descriptor)
                    self._descriptor = -1

    def _open(self) -> int:
        try:  # Whoever may write the database may lock it.
            mode = self._path.with_name(self._path.name.removesuffix("-lock")).stat().st_mode & 0o666
            return os.open(self._path, os.O_RDWR | os.O_CREAT, mode)
        except OSError as error:
            raise StoreError(f"Cannot open {self._path}: {error.strerror}. Check its folder.") from error


# Closing any descriptor of a file drops all of a process's locks on it, so savers on one file share one.
_shared: WeakValueDictionary[tuple[int, Path], _FileLocks] = WeakValueDictionary()
_shared_guard = threading.Lock()


def file_locks(database: Path) -> ThreadLocks:
    """The locks of the database at this resolved path. A forked child holds none of its parent's."""
    with _shared_guard:
        return _shared.setdefault((os.getpid(), database), _FileLocks(database.with_name(database.name + "-lock")))
