"""The event loops on which sync code has its async work done.

All work goes to the first loop, so that async clients and locks survive from call to call. The others take the work
that would otherwise wait behind a coroutine that blocks.
"""

from __future__ import annotations

import asyncio
import itertools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_STALL_SECONDS = 0.25


class _BackgroundLoop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.is_blocked = False
        threading.Thread(target=self.loop.run_forever, name="toolbind-loop", daemon=True).start()

    def offer(self, work: Callable[[], Awaitable[T]]) -> Future[T] | None:
        """Start the work here, unless the loop is too long in coming to it."""
        started = threading.Event()
        claim = threading.Lock()  # Goes to the loop or to the caller, so that the work starts in one place only.

        async def start() -> T:
            if not claim.acquire(blocking=False):
                raise asyncio.CancelledError
            started.set()
            return await work()

        future = asyncio.run_coroutine_threadsafe(start(), self.loop)
        try:
            started.wait(_STALL_SECONDS)
        except BaseException:
            future.cancel()
            raise
        if not claim.acquire(blocking=False):
            return future
        self.is_blocked = True
        self.release_when_free()
        return None

    def release_when_free(self) -> None:
        self.loop.call_soon_threadsafe(setattr, self, "is_blocked", False)


_loops: dict[int | str, _BackgroundLoop] = {}
_guard = threading.RLock()


def submit(work: Callable[[], Awaitable[T]], *, alone: bool = False) -> Future[T]:
    """Start `work` on the first loop that is not blocked. Work that is sure to block asks to be `alone` on one."""
    caller = asyncio._get_running_loop()
    for number in itertools.count(1 if alone else 0):
        with _guard:
            home = _background_loop(number)
            if home.is_blocked or home.loop is caller:
                continue
            home.is_blocked = alone
        if future := home.offer(work):
            if alone:
                home.release_when_free()
            return future
    raise AssertionError("There is always another loop.")


def own_loop(owner: str) -> asyncio.AbstractEventLoop:
    """A loop that runs none of the user's code, for work that must always be on the same one."""
    return _background_loop(owner).loop


def _background_loop(key: int | str) -> _BackgroundLoop:
    with _guard:
        if key not in _loops:
            _loops[key] = _BackgroundLoop()
        return _loops[key]


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_loops.clear)
