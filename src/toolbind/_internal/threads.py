"""Crossing between sync and async code.

The threads here are daemons with no upper bound, unlike `concurrent.futures`: a hung tool must neither starve other
runs nor keep the process from exiting.
"""

from __future__ import annotations

import contextvars
import os
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
OnDone = Callable[[Any, BaseException | None], None]
_Job = tuple[contextvars.Context, Callable[[], Any], OnDone]

_IDLE_SECONDS = 30
WAKE_SECONDS = 0.25
_idle: list[SimpleQueue[_Job]] = []
_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("toolbind_callers_loop")


def start_thread(function: Callable[[], Any], done: OnDone) -> None:
    """Run `function` on a thread, with the caller's contextvars, then call `done(result, error)` there."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="toolbind-worker", daemon=True).start()
    inbox.put((contextvars.copy_context(), function, done))


def _work(inbox: SimpleQueue[_Job]) -> None:
    while True:
        try:
            _do(inbox, *inbox.get(timeout=_IDLE_SECONDS))
        except Empty:
            with suppress(ValueError):  # Already taken off the list: a job is on its way.
                _idle.remove(inbox)
                return


def _do(inbox: SimpleQueue[_Job], context: contextvars.Context, function: Callable[[], Any], done: OnDone) -> None:
    result, failure = None, None
    try:
        result = context.run(function)
    except BaseException as error:
        failure = error
    _idle.append(inbox)  # Before `done`, so that the caller's next job finds this thread.
    done(result, failure)


def next_item(queue: SimpleQueue[T], seconds: float | None = None) -> T:
    """Like `queue.get`, in short waits: on Windows a long one is deaf to Ctrl-C."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while True:
        left = WAKE_SECONDS if deadline is None else min(WAKE_SECONDS, deadline - time.monotonic())
        try:
            return queue.get(timeout=max(left, 0))
        except Empty:
            if left < WAKE_SECONDS:
                raise


def call_within(function: Callable[[], T], seconds: float | None, late: Callable[[], Exception]) -> T:
    """Call `function`, or raise `late()` after `seconds` and leave it running."""
    if seconds is None:
        return function()
    outcomes: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
    start_thread(function, lambda result, error: outcomes.put((result, error)))
    try:
        result, error = next_item(outcomes, seconds)
    except Empty:
        raise late() from None
    if error:
        raise error
    return result


async def await_within(awaitable: Awaitable[T], seconds: float | None, late: Callable[[], Exception]) -> T:
    """Await, or cancel and raise `late()` after `seconds`. Unlike `wait_for`, it does not wait for the work to stop."""
    import asyncio

    if seconds is None:
        return await awaitable
    task = asyncio.ensure_future(caught(awaitable))
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        unfinished = task.cancel()
    if unfinished:
        raise late()
    result, error = task.result()
    if error:
        raise error
    return result  # type: ignore[no-any-return]


async def caught(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except (Exception, KeyboardInterrupt, SystemExit) as error:  # Raised in a task, the last two stop the loop.
        return None, error


async def in_thread(function: Callable[[], T]) -> T:
    """Await a blocking function. Cancelling stops the wait, not the function."""
    import asyncio

    loop = asyncio.get_running_loop()
    future: asyncio.Future[tuple[T, BaseException | None]] = loop.create_future()

    def settle(outcome: tuple[T, BaseException | None]) -> None:
        if not future.done():
            future.set_result(outcome)

    def done(result: T, error: BaseException | None) -> None:
        with suppress(RuntimeError):  # The loop closed while the function ran.
            loop.call_soon_threadsafe(settle, (result, error))

    def work() -> T:
        _callers_loop.set(loop)
        return function()

    start_thread(work, done)
    result, error = await future
    if isinstance(error, StopIteration):  # A coroutine cannot raise it.
        raise RuntimeError("StopIteration") from error
    if error:
        raise error
    return result


def run_for_caller(awaitable: Awaitable[T]) -> T:
    """`run_blocking`, but under `in_thread` on the loop that waits, which the work's clients may belong to."""
    import asyncio

    loop = _callers_loop.get(None)
    is_free = loop and loop.is_running() and loop is not asyncio._get_running_loop()
    return run_blocking(awaitable, loop=loop if is_free else None)


def run_blocking(
    awaitable: Awaitable[T],
    *,
    timeout: float | None = None,
    late: Callable[[], Exception] = TimeoutError,
    loop: asyncio.AbstractEventLoop | None = None,
    alone: bool = False,
) -> T:
    """Wait for async work from sync code, also inside a running loop. A timeout or Ctrl-C cancels the work.

    It runs on `loop`, or else on one of the background loops, which `event_loops.submit` chooses.
    """
    import asyncio

    from toolbind._internal.event_loops import submit

    if loop is None:
        future = submit(partial(caught, awaitable), alone=alone)
    else:
        future = asyncio.run_coroutine_threadsafe(caught(awaitable), loop)
    finished: SimpleQueue[object] = SimpleQueue()
    future.add_done_callback(finished.put)
    try:
        next_item(finished, timeout)
    except Empty:
        raise late() from None
    finally:
        future.cancel()
    result, error = future.result()
    if error:
        raise error
    return result  # type: ignore[no-any-return]


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_idle.clear)
