"""One run at a time on a thread.

Across processes, a thread is one byte of a lock file. The operating system frees that byte the moment its holder
dies, so there is no lease to wait out, and any number of threads cost one descriptor.
"""

from __future__ import annotations

import errno
import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from toolbind.errors import StoreError, ThreadBusyError
from toolbind.store.reentry import undisturbed, when_free

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, offset)


class _Locks(Protocol):
    def take(self, thread_id: str, owner: object) -> None: ...

    def free(self, thread_id: str, owner: object) -> None: ...


class ThreadHold:
    """Holds a thread for a `with` block. Ctrl-C can land anywhere, so freeing is safe at any stage, and repeatable."""

    _may_hold = False

    def __init__(self, locks: _Locks, thread_id: str) -> None:
        self._locks = locks
        self._thread_id = thread_id
        self._owner = object()

    def __enter__(self) -> None:
        try:
            self._may_hold = True
            self._locks.take(self._thread_id, self._owner)
        except BaseException:
            self._free()
            raise

    def __exit__(self, *error: object) -> None:
        try:
            self._free()
        except KeyboardInterrupt:
            self._free()
            raise

    def __del__(self) -> None:
        if self._may_hold:
            self._free()

    def _free(self) -> None:
        when_free(partial(self._locks.free, self._thread_id, self._owner))
        self._may_hold = False


class ThreadLocks:
    """Locks within this process."""

    def __init__(self) -> None:
        self._owners: dict[str, object] = {}

    def take(self, thread_id: str, owner: object) -> None:
        if self._owners.setdefault(thread_id, owner) is not owner:
            raise busy(thread_id)

    def free(self, thread_id: str, owner: object) -> None:
        if self._owners.get(thread_id) is owner:
            del self._owners[thread_id]


class _FileLocks(ThreadLocks):
    """The lock file is open while this process holds any thread."""

    def __init__(self, database: Path) -> None:
        super().__init__()
        self._database = database
        self._path = database.with_name(database.name + "-lock")
        self._descriptor: int | None = None
        self._guard = threading.Lock()

    def take(self, thread_id: str, owner: object) -> None:
        super().take(thread_id, owner)
        undisturbed(lambda: self._lock_byte(thread_id))

    def free(self, thread_id: str, owner: object) -> None:
        undisturbed(lambda: self._unlock_byte(thread_id, owner))

    def _lock_byte(self, thread_id: str) -> None:
        with self._guard:
            if self._descriptor is None:
                self._descriptor = self._open()
            try:
                _set_lock(self._descriptor, _offset_of(thread_id), True)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    raise busy(thread_id) from None
                raise StoreError(f"Cannot lock {self._path}: {error.strerror}. Keep it on a local disk.") from error

    def _unlock_byte(self, thread_id: str, owner: object) -> None:
        with self._guard:
            if self._descriptor is not None and self._owners.get(thread_id) is owner:
                with suppress(OSError):  # Windows refuses to unlock a byte that was never locked.
                    _set_lock(self._descriptor, _offset_of(thread_id), False)
            super().free(thread_id, owner)
            if self._descriptor is not None and not self._owners:
                descriptor, self._descriptor = self._descriptor, None
                os.close(descriptor)

    def _open(self) -> int:
        try:  # Whoever may write the database may lock it.
            return os.open(self._path, os.O_RDWR | os.O_CREAT, self._database.stat().st_mode & 0o666)
        except OSError as error:
            raise StoreError(f"Cannot open {self._path}: {error.strerror}. Check its folder.") from error


def _offset_of(thread_id: str) -> int:
    from hashlib import blake2b

    return int.from_bytes(blake2b(thread_id.encode(errors="replace"), digest_size=5).digest())


def busy(thread_id: str) -> ThreadBusyError:
    return ThreadBusyError(f"Another run is using the thread {thread_id!r}. Wait for it to end, or use another thread.")


# Closing any descriptor of a file drops all of a process's locks on it, so savers on one file share one.
_shared: WeakValueDictionary[tuple[int, Path], _FileLocks] = WeakValueDictionary()
_shared_guard = threading.Lock()


def file_locks(database: Path) -> ThreadLocks:
    """The locks of the database at this resolved path. A forked child holds none of its parent's."""
    with _shared_guard:
        return _shared.setdefault((os.getpid(), database), _FileLocks(database))
