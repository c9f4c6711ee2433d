"""Carries a run's steps out as tasks."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

from toolbind._internal.threads import in_thread
from toolbind.agent.core.steps import CallStep, Step
from toolbind.agent.drivers.run import POLL_SECONDS, Run
from toolbind.agent.handle import CallSuspended, Streamed
from toolbind.errors import ThreadBusyError
from toolbind.messages import AIMessageChunk

T = TypeVar("T")

# A stream that its reader walked away from is closed by the event loop, a moment later.
_GRACE_SECONDS = (0.01, 0.04, 0.15)


async def drive(run: Run) -> AsyncGenerator[Any, None]:
    loop, presenter = run.loop, run.presenter
    inbox: asyncio.Queue[asyncio.Task[Any] | AIMessageChunk | Streamed] = asyncio.Queue()
    under_way: dict[asyncio.Task[Any], Step] = {}
    run.stream_into(_from_any_thread(inbox))

    async def store() -> None:
        if run.blocking and loop.records:
            await in_thread(run.store)
        else:
            run.store()

    if run.starts_too_late():
        run.close(None)
        await _suspend_outer_step(run)
    if run.reporting:
        run.reporting.use_running_loop()
    try:
        await _hold_thread(run)
        run.begin(await _with_store(run, run.load))
        await store()
        for update in presenter.opening(loop):
            yield update
        while (steps := loop.next_steps()) or under_way:
            await store()
            for step in steps:
                task = asyncio.create_task(run.work(step).arun(), context=run.contextvars.copy())
                task.add_done_callback(inbox.put_nowait)
                under_way[task] = step
            while not isinstance(item := await inbox.get(), asyncio.Task):
                for update in presenter.live(loop, item):
                    yield update
            loop.take(under_way.pop(item), item.result())
            await store()
            for update in () if loop.over else presenter.drain(loop):
                yield update
        await store()
        await _with_store(run, partial(run.close, None))
    except BaseException as error:
        for task, step in under_way.items():  # A call that has finished keeps its result.
            if not task.cancel() and not task.cancelled() and not task.exception() and isinstance(step, CallStep):
                run.keep(step, task.result())
        run.stop(error)
        if run.blocking and asyncio._get_running_loop():  # The store may be slow, and other tasks must go on.
            await in_thread(partial(run.close, error))
        else:
            run.close(error)
        raise
    finally:
        if run.reporting and asyncio._get_running_loop():
            await run.reporting.finished()
    items = run.closing_items()
    if run.suspends_outer_step():
        await _suspend_outer_step(run)
    for update in items:
        yield update


async def _suspend_outer_step(run: Run) -> NoReturn:
    while run.waits_for_others():
        await asyncio.sleep(POLL_SECONDS)
    raise CallSuspended


async def _hold_thread(run: Run) -> None:
    for seconds in _GRACE_SECONDS:
        try:
            return await _with_store(run, run.hold_thread)
        except ThreadBusyError:
            await asyncio.sleep(seconds)
    return await _with_store(run, run.hold_thread)


async def _with_store(run: Run, function: Callable[[], T]) -> T:
    return await in_thread(function) if run.blocking else function()


def _from_any_thread(inbox: asyncio.Queue[Any]) -> Any:
    """A sync tool, and a model with no async client of its own, send from a thread."""
    home = asyncio.get_running_loop()

    def put(chunk: AIMessageChunk | Streamed) -> None:
        if asyncio._get_running_loop() is home:
            inbox.put_nowait(chunk)
        else:
            with suppress(RuntimeError):  # The run has ended, and its loop with it.
                home.call_soon_threadsafe(inbox.put_nowait, chunk)

    return put
