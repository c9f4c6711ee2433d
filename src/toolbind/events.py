"""What happened, as plain data. Traces, spans, streams and progress all listen here; see docs/architecture.md."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, Self

logger = logging.getLogger("toolbind")


class Event(NamedTuple):
    """One thing that happened inside a span. `root` is the id of the outermost span, and names the trace."""

    type: str
    span: str
    parent: str | None
    root: str
    time: float
    data: dict[str, Any]


Sink = Callable[[Event], None]

_local_sinks: ContextVar[tuple[Sink, ...]] = ContextVar("toolbind_sinks", default=())
_current_span: ContextVar[Span | None] = ContextVar("toolbind_span", default=None)
current_step_span: ContextVar[Span | None] = ContextVar("toolbind_step_span", default=None)
"""A step of a run has a span only for `Watcher`s, so it is not the parent of what happens inside it."""
global_sinks: list[Sink] = []


class Watcher:
    """A sink that is also told of each step of a run, and of each chunk of a streamed reply."""

    makes_models_stream = False
    may_raise = False

    def __call__(self, event: Event) -> None:
        raise NotImplementedError


def watchers() -> list[Watcher]:
    return [sink for sink in _local_sinks.get() if isinstance(sink, Watcher)]


@cache
def _environment_sinks() -> tuple[Sink, ...]:
    if os.environ.get("TOOLBIND_TRACE", "").strip().lower() in ("", "0", "false", "no", "off"):
        return ()
    from toolbind.store.traces import recorder

    return (recorder(),)


def active_sinks() -> tuple[Sink, ...]:
    """The sinks that an event emitted here would reach, each once. Empty is the fast path."""
    sinks = _local_sinks.get() + _environment_sinks()
    if global_sinks:
        sinks += tuple(global_sinks)
    return tuple(dict.fromkeys(sinks)) if len(sinks) > 1 else sinks


@contextmanager
def listen(*sinks: Sink) -> Iterator[None]:
    """Send the events of this block, and of the threads and tasks that toolbind starts in it, to `sinks`."""
    token = _local_sinks.set(_local_sinks.get() + sinks)
    try:
        yield
    finally:
        _local_sinks.reset(token)


class Span:
    """A run, a model call or a tool call: emits `{kind}_start` when made and `{kind}_end` once.

    As a context manager it also becomes the parent of the spans made inside it. A generator must not hold it that
    way across a `yield`; it calls `end` itself. With no sink listening it is falsy and does nothing.
    """

    __slots__ = ("_ended", "_token", "id", "kind", "parent", "root", "sinks", "started")

    def __init__(self, kind: str, /, **data: Any) -> None:
        self.kind = kind
        self.sinks = active_sinks()
        self._ended = not self.sinks
        if self.sinks:
            outer = _current_span.get()
            self.id = os.urandom(8).hex()
            self.parent: str | None = outer.id if outer else None
            self.root: str = outer.root if outer else self.id
            self.started = time.perf_counter()
            self.emit(f"{kind}_start", **data)

    def __bool__(self) -> bool:
        return bool(self.sinks)

    def emit(self, type: str, /, **data: Any) -> None:
        if self.sinks:
            _deliver(self.sinks, Event(type, self.id, self.parent, self.root, time.time(), data))

    def end(self, error: BaseException | None = None, **data: Any) -> None:
        if not self._ended:
            self._ended = True
            self.emit(f"{self.kind}_end", error=error, seconds=time.perf_counter() - self.started, **data)

    def __enter__(self) -> Self:
        self._token = _current_span.set(self) if self.sinks else None
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._token:
            _current_span.reset(self._token)
        self.end(error)


def emit(type: str, /, **data: Any) -> None:
    """Emit inside the current span, or by itself if there is none."""
    if span := _current_span.get():
        span.emit(type, **data)
    elif sinks := active_sinks():
        _deliver(sinks, Event(type, "", None, "", time.time(), data))


def _deliver(sinks: tuple[Sink, ...], event: Event) -> None:
    for sink in sinks:
        try:
            sink(event)
        except Exception:  # Watching a run must never break it, unless that is what the listener is for.
            if getattr(sink, "may_raise", False):
                raise
            logger.warning("A listener failed on the event %s", event.type, exc_info=True)
