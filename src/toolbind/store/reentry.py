"""Keeping one call of a store from starting in the middle of another, on the same thread.

The collector can close an abandoned stream at any moment, and that stream's run then stores its end and frees its
thread. Such work waits until the call that it landed in is over.

These are functions, since Ctrl-C can land between a context manager's `__enter__` and its block.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from toolbind.errors import StoreError
from toolbind.events import logger

T = TypeVar("T")


class _Activity(threading.local):
    def __init__(self) -> None:
        self.is_busy = False
        self.postponed: list[Callable[[], object]] = []


_activity = _Activity()


def undisturbed(work: Callable[[], T]) -> T:
    """Do `work`, and after it whatever was postponed meanwhile."""
    if _activity.is_busy:
        raise StoreError("A store was used in the middle of another call of one, from a finalizer or a signal handler.")
    try:
        _activity.is_busy = True
        return work()
    finally:
        _activity.is_busy = False
        if _activity.postponed:
            _catch_up()


def when_free(work: Callable[[], object]) -> None:
    """Do `work` now, or after the call of a store that this thread is in."""
    if _activity.is_busy:
        _activity.postponed.append(work)
    else:
        work()


def _catch_up() -> None:
    postponed, _activity.postponed = _activity.postponed, []
    for work in postponed:
        try:
            work()
        except StoreError as error:  # Whoever asked for it is gone.
            logger.warning("The end of an abandoned run was not stored: %s", error)
