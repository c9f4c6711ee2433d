"""From the command line to one subcommand, and from its errors to an exit status.

`toolbind --help` is answered here, before typer or any of the library is imported.
"""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from toolbind.cli.commands import COMMANDS, load_command, overview

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Run `toolbind` with these arguments, by default the process's own, and exit."""
    _accept_any_text()
    try:
        status = _dispatch([_as_typed(argument) for argument in (sys.argv[1:] if argv is None else argv)])
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED and argv is None:
        _exit_soon()
    sys.exit(status)


def _dispatch(arguments: list[str]) -> int | str | None:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help"):
        print(overview())
        return 0
    if name in ("-V", "--version"):
        from importlib.metadata import version

        print(f"toolbind {version('toolbind')}")
        return 0
    if name not in COMMANDS:
        from difflib import get_close_matches

        hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, COMMANDS, n=1))
        print(f"Error: toolbind has no command {name!r}.{hint} See: toolbind --help", file=sys.stderr)
        return 2
    return _run(name, arguments[1:])


def _run(name: str, arguments: list[str]) -> int | str | None:
    from typer import Abort

    from toolbind._internal.redaction import without_url_password
    from toolbind.cli.display.notices import showing_notices
    from toolbind.cli.display.terminal import brief_logging, say, say_error
    from toolbind.cli.dotenv_file import load_variables

    try:
        with brief_logging(), showing_notices():
            load_variables()
            options = {"prog_name": f"toolbind {name}", "help_option_names": ["-h", "--help"]}
            status: int | None = load_command(name).main(arguments, standalone_mode=False, **options)
    except SystemExit as stop:
        return stop.code
    except Abort as abort:  # The parser takes any EOFError for the user's, also a tool's.
        say_error(abort.__cause__ if isinstance(abort.__cause__, Exception) else abort)
        return 1
    except Exception as error:
        if hasattr(error, "format_message"):  # The parser's. Its class is click's or typer's, by typer's version.
            say(f"Error: {without_url_password(error.format_message())}\nSee: toolbind {name} --help", "red")
            return 2
        say_error(error)
        return 1
    return status or 0


def _accept_any_text() -> None:
    """Pipes and files carry UTF-8 on every system, and no output fails on a character."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        encoding = None if stream.isatty() or os.environ.get("PYTHONIOENCODING") else "utf-8"
        errors = "backslashreplace"
        if stream is sys.stdin:  # Backspace in a terminal can leave half a character; a file has no such excuse.
            errors = "replace" if stream.isatty() else "strict"
        stream.reconfigure(encoding=encoding, errors=errors)


def _as_typed(argument: str) -> str:
    """Bytes that Python could not decode are read as UTF-8. A file's name stays as the system spells it."""
    if os.path.lexists(argument):
        return argument
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def _exit_soon() -> None:
    """After Ctrl-C, clean-up gets a moment, but a thread that a tool started cannot keep the process alive."""
    import threading

    timer = threading.Timer(1.0, os._exit, [INTERRUPTED])
    timer.daemon = True
    timer.start()
