"""The conformance test of a checkpointer. Each check's docstring is the promise that it tests."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from toolbind import Command, create_agent, tool
from toolbind._internal.threads import call_within, run_blocking, start_thread
from toolbind.agent.checkpoint import Checkpointer
from toolbind.errors import ConfigurationError, ThreadBusyError
from toolbind.testing.scripted import ScriptedModel

_RACERS = 6
_CLOCK_SKEW_SECONDS = 3600


def check_checkpointer(open_saver: Callable[[], Any], *, timeout: float = 30) -> None:
    """Raise an `AssertionError` that lists each promise of `Checkpointer` that yours breaks.

    Args:
        open_saver: Returns a checkpointer on the same storage each time, as another process would open it. For one
            that lives in memory, return the same object. The checks use threads of their own, and delete them.
        timeout: The seconds that one check may take. A lock that waits instead of raising runs into it.
    """
    if not callable(open_saver):
        raise ConfigurationError("Give a function that opens the checkpointer, such as lambda: MySaver(url).")
    first, second = (create_agent(ScriptedModel(), checkpointer=open_saver()).checkpointer for _ in range(2))
    if first is None or second is None:
        raise ConfigurationError("The function must return the checkpointer, and it returned None.")
    failures: dict[str | None, Exception] = {}
    for check in _CHECKS:
        trial = _Trial(first, second)
        try:
            call_within(partial(trial.run, check), timeout, lambda: TimeoutError(f"no result after {timeout:g} s"))
        except Exception as error:
            failures[check.__doc__ or check.__name__] = error
    if failures:
        lines = [f"- {promise} ({type(error).__name__}: {error!s:.300})" for promise, error in failures.items()]
        summary = f"{type(first).__name__} breaks {len(failures)} of {len(_CHECKS)} promises:"
        raise AssertionError("\n".join([summary, *lines])) from next(iter(failures.values()))


class _Trial:
    """Two checkpointers on one storage, and threads that nothing else uses."""

    def __init__(self, saver: Checkpointer, other: Checkpointer) -> None:
        self.saver = saver
        self.other = other
        self._prefix = f"check-{os.urandom(6).hex()}-"
        self._threads: set[str] = set()

    def run(self, check: Callable[[_Trial], None]) -> None:
        try:
            check(self)
        finally:
            for thread_id in self._threads:
                with suppress(Exception):  # Deleting has a check of its own.
                    self.saver.delete_thread(thread_id)

    def thread(self, name: str = "t", *records: dict[str, Any]) -> str:
        """The id of the thread by this name, after one run that added these records."""
        self._threads.add(thread_id := self._prefix + name)
        if records:
            with self.saver.lock(thread_id):
                for record in records:
                    self.saver.append(thread_id, json.dumps(record, ensure_ascii=False))
        return thread_id

    def listed(self) -> list[tuple[str, float]]:
        return [(name, when) for name, when in self.other.list_threads() if name.startswith(self._prefix)]


def _expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise AssertionError(f"expected {wanted!r:.120}, got {got!r:.120}")


def _at_once(function: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Any]:
    """Not on an executor, whose threads would keep the process alive if a faulty lock never returned."""
    outcomes: list[Future[Any]] = []
    for argument in arguments:
        outcomes.append(Future())
        start_thread(partial(function, argument), partial(_settle, outcomes[-1]))
    return [outcome.result() for outcome in outcomes]


def _settle(outcome: Future[Any], result: object, error: BaseException | None) -> None:
    if error:
        outcome.set_exception(error)
    else:
        outcome.set_result(result)


def _is_busy(saver: Checkpointer, thread_id: str) -> bool:
    try:
        with saver.lock(thread_id):
            return False
    except ThreadBusyError:
        return True


def _order(trial: _Trial) -> None:
    """Records come back in order, repeats included, and an unknown thread has none."""
    _expect(trial.saver.read(trial.thread()), [])
    records = [{"n": n // 2} for n in range(24)]
    trial.thread("t", *records[:12])
    _expect(trial.saver.read(trial.thread("t", *records[12:])), records)


def _content(trial: _Trial) -> None:
    """A record comes back whole and unchanged, whatever its text and size."""
    odd = {"text": "你好 😀 \0 \\ ' \" %s ?\r\n\u2028", "numbers": [2**70 + 1, 0.1, -0.5], "empty": [None, {}, ""]}
    records: list[dict[str, Any]] = [odd, {"long": "长" * 400_000}]
    _expect(trial.saver.read(trial.thread("t", *records)), records)


def _copies(trial: _Trial) -> None:
    """Changing what was read does not change what is stored."""
    records = trial.saver.read(trial.thread("t", {"n": [1]}))
    records.pop()["n"].append(2)
    _expect(trial.saver.read(trial.thread()), [{"n": [1]}])


def _ids(trial: _Trial) -> None:
    """Ids that differ in any way are different threads."""
    names = ["a", "A", "a ", "ab", "a_", "a%", "a*", "a/b", "a:b", "a';--", "小明", "小红"]
    threads = [trial.thread(name, {"name": name}) for name in names]
    _expect([trial.saver.read(thread) for thread in threads], [[{"name": name}] for name in names])


def _durability(trial: _Trial) -> None:
    """Others can read a record as soon as `append` returns, while the thread is still held."""
    thread = trial.thread()
    _expect(trial.other.read(thread), [])
    with trial.saver.lock(thread):
        trial.saver.append(thread, '{"n": 1}')
        _expect(trial.other.read(thread), [{"n": 1}])


def _exclusion(trial: _Trial) -> None:
    """A held thread raises ThreadBusyError at once, on any checkpointer, and other threads stay free."""
    with trial.saver.lock(held := trial.thread()):
        _expect([_is_busy(saver, held) for saver in (trial.saver, trial.other) * 2], [True] * 4)
        _expect([_is_busy(saver, trial.thread("free")) for saver in (trial.saver, trial.other)], [False] * 2)
        _expect(_is_busy(trial.other, held), True)


def _release(trial: _Trial) -> None:
    """A thread is free after its block, also when that raises or ends on another Python thread."""
    thread = trial.thread()
    with suppress(ZeroDivisionError), trial.saver.lock(thread):
        raise ZeroDivisionError
    _expect(_is_busy(trial.other, thread), False)
    with ExitStack() as held:
        _at_once(held.enter_context, [trial.saver.lock(thread)])
    _expect(_is_busy(trial.other, thread), False)


def _race(trial: _Trial) -> None:
    """Of runs that start on one thread at the same moment, exactly one gets it."""
    thread, together = trial.thread(), threading.Barrier(_RACERS)

    def enter(saver: Checkpointer) -> bool:
        with ExitStack() as held:
            together.wait()
            try:
                held.enter_context(saver.lock(thread))
            except ThreadBusyError:
                return False
            finally:
                together.wait()
            return True

    for _ in range(3):
        _expect(sum(_at_once(enter, [trial.saver, trial.other] * (_RACERS // 2))), 1)


def _concurrency(trial: _Trial) -> None:
    """Runs on different threads can write at the same time."""
    records = [{"n": n} for n in range(5)]
    threads = _at_once(lambda number: trial.thread(str(number), *records), range(_RACERS))
    _expect([trial.other.read(thread) for thread in threads], [records] * _RACERS)


def _listing(trial: _Trial) -> None:
    """`list_threads` gives each thread with records once, with its last change in Unix seconds, newest first."""
    with trial.saver.lock(trial.thread("empty")):
        for name in "abca":
            trial.thread(name, {"n": 1})
            time.sleep(0.02)  # Longer than a tick of Windows' clock.
    listed = trial.listed()
    _expect([name for name, _ in listed], [trial.thread(name) for name in "acb"])
    _expect([when for _, when in listed if abs(when - time.time()) > _CLOCK_SKEW_SECONDS], [])


def _deletion(trial: _Trial) -> None:
    """`delete_thread` forgets that thread alone, takes an unknown id, and leaves the id fit for use."""
    gone, kept = trial.thread("a", {"n": 1}), trial.thread("ab", {"n": 2})
    for _ in range(2):
        trial.other.delete_thread(gone)
    _expect([trial.saver.read(gone), trial.saver.read(kept)], [[], [{"n": 2}]])
    _expect([name for name, _ in trial.listed()], [kept])
    _expect(trial.other.read(trial.thread("a", {"n": 3})), [{"n": 3}])


def _deletion_of_held(trial: _Trial) -> None:
    """`delete_thread` raises ThreadBusyError while the thread is held."""
    with trial.saver.lock(thread := trial.thread("t", {"n": 1})):
        try:
            trial.other.delete_thread(thread)
        except ThreadBusyError:
            _expect(trial.saver.read(thread), [{"n": 1}])
        else:
            raise AssertionError("it raised nothing")


def _approval(trial: _Trial) -> None:
    """A run that paused on one checkpointer is approved on another, asynchronously, and its call runs once."""
    paid: list[int] = []

    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "已付"

    config = {"configurable": {"thread_id": trial.thread()}}
    model = ScriptedModel([{"name": "pay", "args": {"amount": 5}}, "好了"])
    create_agent(model, [pay], checkpointer=trial.saver, trace=False).invoke("付款", config)
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    result = run_blocking(create_agent(model, [pay], checkpointer=trial.other, trace=False).ainvoke(approval, config))
    _expect(([message.text for message in result["messages"]], paid), (["付款", "", "已付", "好了"], [5]))


_CHECKS = (
    _order,
    _content,
    _copies,
    _ids,
    _durability,
    _exclusion,
    _release,
    _race,
    _concurrency,
    _listing,
    _deletion,
    _deletion_of_held,
    _approval,
)
