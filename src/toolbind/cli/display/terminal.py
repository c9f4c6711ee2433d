"""Writing to a terminal. Results go to stdout and everything else to stderr; outside text passes through `plain`."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from toolbind._internal.redaction import without_url_password
from toolbind.errors import ToolbindError

if TYPE_CHECKING:
    from rich.console import Console

# Control characters, which start escape sequences, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_writing = threading.RLock()
_status_width = 0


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


def call_text(name: str, args: Any, *, limit: int | None = 200) -> str:
    """A call on one plain line, as in `get_weather(city="北京")`."""
    if isinstance(args, dict):
        inside = ", ".join(f"{key}={_json_line(value)}" for key, value in args.items())
    else:
        inside = _json_line(args)
    text = f"{name}({inside})"
    return one_line(text, limit) if limit else _UNSAFE.sub(_escape, text).replace("\n", "\\n")


def _json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s"


def console(*, stderr: bool = False) -> Console:
    """For tables and trees. Markup is off, so that outside text stays text: style with `rich.text.Text`."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200  # A pipe has no edge to fold at.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: object, style: str | None = None, *, end: str = "\n") -> None:
    """One plain message on stderr. `style` is one of rich's, such as "dim" or "red"."""
    with _writing:
        show_status("")
        if style and sys.stderr.isatty():
            console(stderr=True).print(plain(text), style=style, soft_wrap=True, end=end)
        else:
            print(plain(text), file=sys.stderr, flush=True, end=end)


def show_status(text: str) -> None:
    """A passing line on a terminal's stderr. The next one, or the next message, replaces it."""
    global _status_width
    with _writing:
        if (text or _status_width) and sys.stderr.isatty():
            from rich.text import Text

            line = Text(one_line(text))
            line.truncate(console(stderr=True).width - 1)
            print(f"\r{' ' * _status_width}\r{line.plain}", end="", file=sys.stderr, flush=True)
            _status_width = line.cell_len


def say_error(error: Exception) -> None:
    """A line or two. TOOLBIND_DEBUG=1 adds the traceback."""
    if os.environ.get("TOOLBIND_DEBUG"):
        say("".join(traceback.format_exception(error)).rstrip(), "dim")
    if isinstance(error, ToolbindError):
        say(f"Error: {without_url_password(str(error))}", "red")
        return
    say(f"Error: {type(error).__name__}: {one_line(error, 500)}", "red")
    if error.__traceback__ and not os.environ.get("TOOLBIND_DEBUG"):
        say(f"Raised in {where_raised(error)}. TOOLBIND_DEBUG=1 shows the traceback.", "dim")


def where_raised(error: BaseException) -> str:
    """The last line of the user's own code in the traceback, or else its last line."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([frame for frame in frames if is_users_code(frame.filename)] or frames)[-1]
    return f"{frame.filename}, line {frame.lineno}"


def is_users_code(filename: str) -> bool:
    installed = (sys.prefix + os.sep + "lib", sys.base_prefix + os.sep + "lib", str(Path(__file__).parents[2]), "<")
    return not filename.lower().startswith(tuple(map(str.lower, installed)))


def print_json(data: Any, file: TextIO | None = None, *, indent: int | None = 2) -> None:
    """JSON that is safe in a terminal and valid in the stream's encoding."""
    file = file or sys.stdout
    is_utf8 = (file.encoding or "utf-8").lower().startswith("utf")
    text = json.dumps(data, ensure_ascii=not is_utf8, indent=indent, default=str)
    print(_UNSAFE.sub(_escape, text), file=file, flush=True)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Yield the real stdout. Whatever tools print meanwhile, their child processes too, goes to stderr."""
    stdout, is_original = sys.stdout, stdout_is_original()
    stdout.flush()
    with redirect_stdout(sys.stderr):
        if not is_original:  # Already redirected, so descriptor 1 is not where results go.
            yield stdout
            return
        with os.fdopen(os.dup(1), "w", encoding=stdout.encoding, errors=stdout.errors) as reserved:
            os.dup2(2, 1)
            try:
                yield reserved
            finally:
                stdout.flush()
                os.dup2(reserved.fileno(), 1)


def stdout_is_original() -> bool:
    return sys.stdout is sys.__stdout__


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
