"""Calls that nobody waits for any more, but whose threads cannot be stopped. Each tool may have only so many."""

from __future__ import annotations

from collections.abc import Hashable

from toolbind.errors import ToolException

MAX_ABANDONED = 100

_abandoned: dict[Hashable, set[Occupancy]] = {}


class Occupancy:
    """One attempt's hold on a thread. The block that it wraps is the work on that thread."""

    __slots__ = ("_is_working", "_tool")

    def __init__(self, name: str, defined_at: Hashable) -> None:
        self._tool = name, defined_at  # A program may make the same tool anew for each request.
        self._is_working = False
        if len(_abandoned.get(self._tool, ())) >= MAX_ABANDONED:
            raise ToolException(
                f"{name} did not run, because {MAX_ABANDONED} earlier calls to it hang. It can be used when they end."
            )

    def __enter__(self) -> None:
        self._is_working = True

    def __exit__(self, *error: object) -> None:
        self._is_working = False
        if self._tool in _abandoned:
            _abandoned[self._tool].discard(self)

    def abandon(self) -> None:
        """Count the work, if it still goes on."""
        if self._is_working:
            _abandoned.setdefault(self._tool, set()).add(self)
            if not self._is_working:  # It ended meanwhile.
                _abandoned[self._tool].discard(self)
