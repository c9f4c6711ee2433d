"""Writing to a terminal. Results go to stdout and everything else to stderr; outside text passes through `plain`."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

from toolbind.errors import ToolbindError

if TYPE_CHECKING:
    from rich.console import Console

# Control characters, which start escape sequences, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def plain(text: object) -> str:
    """Text that a terminal will show and not obey. Line breaks and tabs stay."""
    return _UNSAFE.sub(_escape, str(text).replace("\r", ""))


def one_line(text: object, limit: int = 200) -> str:
    """The start of `text` on one plain line."""
    whole = str(text)
    line = plain(" ".join(whole[: limit * 8].split()))
    return line if len(line) <= limit and len(whole) <= limit * 8 else line[: limit - 1] + "…"


def console(*, stderr: bool = False) -> Console:
    """For tables and trees. Markup is off, so that outside text stays text: style with `rich.text.Text`."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200  # A pipe has no edge to fold at.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: object, style: str | None = None) -> None:
    """One plain message on stderr. `style` is bold, dim, red, green, yellow or cyan."""
    line = plain(text)
    if style and sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        console(stderr=True).print(line, style=style, soft_wrap=True)
    else:
        print(line, file=sys.stderr, flush=True)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, ToolbindError) else f"{type(error).__name__}: {error}"


def say_error(error: BaseException) -> None:
    say(f"Error: {describe(error)}", "red")


def print_json(data: Any, file: TextIO | None = None) -> None:
    """JSON that is safe in a terminal and valid in the stream's encoding."""
    file = file or sys.stdout
    is_utf8 = (file.encoding or "utf-8").lower().startswith("utf")
    text = json.dumps(data, ensure_ascii=not is_utf8, indent=2, default=str)
    print(_UNSAFE.sub(_escape, text), file=file, flush=True)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Yield the real stdout. Whatever tools print meanwhile, their child processes too, goes to stderr."""
    stdout = sys.stdout
    stdout.flush()
    with redirect_stdout(sys.stderr):
        if stdout is not sys.__stdout__:  # Already redirected, so descriptor 1 is not where results go.
            yield stdout
            return
        with os.fdopen(os.dup(1), "w", encoding=stdout.encoding, errors=stdout.errors) as reserved:
            os.dup2(2, 1)
            try:
                yield reserved
            finally:
                stdout.flush()
                os.dup2(reserved.fileno(), 1)


class _BriefHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Warning: {one_line(record.getMessage(), 500)}", "yellow")


@contextmanager
def brief_logging() -> Iterator[None]:
    """Show each of the library's warnings as one line. TOOLBIND_DEBUG=1 shows its whole log, with tracebacks."""
    logger = logging.getLogger("toolbind")
    level, propagate = logger.level, logger.propagate
    handler: logging.Handler = _BriefHandler(logging.WARNING)
    if os.environ.get("TOOLBIND_DEBUG"):
        handler = logging.StreamHandler()
        logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    logger.propagate = False  # A tools file may set up the root logger.
    show, warnings.showwarning = warnings.showwarning, _show_warning
    try:
        yield
    finally:
        warnings.showwarning = show
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    say(f"Warning: {message}", "yellow")
