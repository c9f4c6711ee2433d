"""Notices and a progress bar: as events for the command line to show, and else on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from toolbind.events import emit, global_sinks, logger


def tell(text: str) -> None:
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)  # It quotes file names.
    emit("notice", text=text)
    if not global_sinks:
        logger.warning("%s", text)


@contextmanager
def progress(task: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes how much is done."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(file=sys.stderr)
    is_drawn = not global_sinks and (console.is_terminal or console.is_jupyter)
    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True, redirect_stdout=False
    )
    row = bar.add_task(task, total=total)

    def advance(done: int) -> None:
        if is_drawn:
            bar.start()
            bar.update(row, completed=done)
        emit("progress", task=task, done=done, total=total)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
