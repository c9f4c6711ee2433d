"""What every command shows while it waits: notices, downloads and retries."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toolbind.cli.display.terminal import one_line, say, show_status
from toolbind.events import Event, global_sinks

_BAR_CELLS = 24
_REDRAW_SECONDS = 0.1


@contextmanager
def showing_notices() -> Iterator[None]:
    notices = _Notices()
    global_sinks.append(notices)
    try:
        yield
    finally:
        global_sinks.remove(notices)
        show_status("")


class _Notices:
    def __init__(self) -> None:
        self._drawn_at = 0.0
        self._last_step: tuple[str, int] | None = None

    def __call__(self, event: Event) -> None:
        data = event.data
        if event.type == "notice":
            say(data["text"], "yellow")
        elif event.type == "model_retry":
            say(f"Trying again in {data['delay']:.1f} s: {one_line(data['error'])}", "yellow")
        elif event.type == "progress":
            self._progress(data["task"], data["done"], data["total"])

    def _progress(self, task: str, done: int, total: int | None) -> None:
        """A bar on a terminal; in a log, a line for each tenth."""
        share = min(done / total, 1) if total else 0
        if sys.stderr.isatty() and share < 1:
            if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
                self._drawn_at = time.monotonic()
                bar = f"[{'#' * int(share * _BAR_CELLS):-<{_BAR_CELLS}}] " if total else ""
                show_status(f"{bar}{_amount(done, total)} {task}")
        elif (step := (task, int(share * 10))) != self._last_step:
            self._last_step = step
            say(f"{task}: {_amount(done, total)}", "dim")


def _amount(done: int, total: int | None) -> str:
    if (total or done) < 1_000_000:  # Only bytes run into the millions.
        return f"{done}/{total}" if total else str(done)
    return f"{done / total:.0%} of {total / 1e6:,.0f} MB" if total else f"{done / 1e6:,.0f} MB"
