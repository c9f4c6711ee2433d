"""Reading what a person types, or what is piped in."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from toolbind._internal.threads import WAKE_SECONDS
from toolbind.cli.display.terminal import say, show_status, stdout_is_original
from toolbind.errors import ConfigurationError


def has_person() -> bool:
    """Piped input is no person: a stray "y" in it must approve nothing."""
    return sys.stdin is not None and sys.stdin.isatty()


def piped_lines() -> Iterator[str]:
    try:
        for line in sys.stdin or ():
            yield line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        advice = "Save it again as that, or name its encoding, as in PYTHONIOENCODING=gbk."
        raise ConfigurationError(f"The input is not {error.encoding} text. {advice}") from error


def ask(prompt: str) -> str | None:
    """One typed line, or None at the end of input."""
    show_status("")
    try:
        with _hearing_ctrl_c():
            if sys.stdout.isatty() and stdout_is_original():  # Only then can `input` edit the line.
                return input(prompt).strip()
            say(prompt, end="")
            return input().strip()
    except EOFError:
        return None


@contextmanager
def _hearing_ctrl_c() -> Iterator[None]:
    """Wake `input` now and then: a Ctrl-C that lands between its prompt and its read would wait for Enter."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGALRM, lambda *_: None)
    timer = signal.setitimer(signal.ITIMER_REAL, WAKE_SECONDS, WAKE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
