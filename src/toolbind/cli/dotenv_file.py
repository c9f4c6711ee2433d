"""The `.env` file. Only this folder's is read: one further up may belong to another project."""

import io
import logging
import re
from pathlib import Path

from toolbind._internal.user_files import read_text
from toolbind.cli.display.terminal import say

_QUOTED_PATH = re.compile(r"""(?<==)[ \t]*(["'])(?:[A-Za-z]:|\.{1,2}|~|%\w+%|\\)\\[^"'\r\n]*\1""")


def load_variables() -> None:
    """Variables that are already set win."""
    path = Path(".env")
    if not path.is_file():
        return
    from dotenv import load_dotenv
    from dotenv.parser import parse_stream

    text = _QUOTED_PATH.sub(_as_typed, read_text(path))
    for entry in parse_stream(io.StringIO(text, newline=None)):
        if entry.error or (entry.key and (entry.value is None or not re.fullmatch(r"[\w.-]+", entry.key))):
            written = entry.original.string  # It starts with the empty lines above it. It may hold a key.
            line = entry.original.line + written.count("\n", 0, len(written) - len(written.lstrip()))
            say(f".env, line {line} has no effect. Write NAME=value, with an ASCII = and any quote closed.", "yellow")
    logging.getLogger("dotenv").addHandler(logging.NullHandler())  # Its own warning does not name the file.
    load_dotenv(stream=io.StringIO(text, newline=None))


def _as_typed(path: re.Match[str]) -> str:
    r"""A Windows path in quotes has no escapes: C:\new holds no line break. One whose every \ is doubled has."""
    is_escaped = "\\" not in path[0].replace("\\\\", "")
    return path[0] if is_escaped else path[0].replace("\\", "\\\\")
