"""Carries a run's steps out on threads."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn

from toolbind._internal.threads import next_item, start_thread
from toolbind.agent.core.steps import CallStep, Step
from toolbind.agent.drivers.run import POLL_SECONDS, Run
from toolbind.agent.handle import CallSuspended, Streamed
from toolbind.messages import AIMessageChunk

_Finished = tuple[Step, Any, BaseException | None]


def drive(run: Run) -> Generator[Any, None, None]:
    loop, presenter = run.loop, run.presenter
    inbox: SimpleQueue[_Finished | AIMessageChunk | Streamed] = SimpleQueue()
    run.stream_into(inbox.put)
    under_way = 0

    def finished(step: Step, outcome: Any, error: BaseException | None) -> None:
        inbox.put((step, outcome, error))

    if run.starts_too_late():
        run.close(None)
        _suspend_outer_step(run)
    try:
        run.hold_thread()
        run.begin(run.load())
        run.store()
        yield from presenter.opening(loop)
        while (steps := loop.next_steps()) or under_way:
            run.store()
            for step in steps:
                work = run.work(step)
                if len(steps) == 1 and not under_way and not run.streams_during(step):
                    finished(step, run.contextvars.copy().run(work.run), None)  # Nothing to do meanwhile.
                else:
                    run.contextvars.run(start_thread, work.run, partial(finished, step))
            while isinstance(item := next_item(inbox) if inbox.empty() else inbox.get(), (AIMessageChunk, Streamed)):
                yield from presenter.live(loop, item)
            under_way += len(steps) - 1
            step, outcome, error = item
            if error is not None:
                raise error
            loop.take(step, outcome)
            run.store()
            if not loop.over:
                yield from presenter.drain(loop)
        run.store()
        run.close(None)
    except BaseException as error:
        while not inbox.empty():  # A call that has finished keeps its result.
            item = inbox.get()
            if isinstance(item, tuple) and isinstance(item[0], CallStep) and item[2] is None:
                run.keep(item[0], item[1])
        try:
            run.stop(error)
        finally:
            run.close(error)
        raise
    items = run.closing_items()
    if run.suspends_outer_step():
        _suspend_outer_step(run)
    yield from items


def _suspend_outer_step(run: Run) -> NoReturn:
    while run.waits_for_others(threading.get_ident()):
        time.sleep(POLL_SECONDS)
    raise CallSuspended
