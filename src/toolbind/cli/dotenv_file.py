"""The `.env` file. Only this folder's is read: one further up may belong to another project."""

import io
import logging
import re
from pathlib import Path

from toolbind._internal.user_files import read_dotenv
from toolbind.cli.display.terminal import say


def load_variables() -> None:
    """Variables that are already set win."""
    path = Path(".env")
    if not path.is_file():
        return
    from dotenv import load_dotenv
    from dotenv.parser import parse_stream

    text = read_dotenv(path)
    for entry in parse_stream(io.StringIO(text, newline=None)):
        if entry.error or (entry.key and (entry.value is None or not re.fullmatch(r"[\w.-]+", entry.key))):
            written = entry.original.string  # It starts with the empty lines above it. It may hold a key.
            line = entry.original.line + written.count("\n", 0, len(written) - len(written.lstrip()))
            say(f".env, line {line} has no effect. Write NAME=value, with an ASCII = and any quote closed.", "yellow")
    logging.getLogger("dotenv").addHandler(logging.NullHandler())  # Its own warning does not name the file.
    load_dotenv(stream=io.StringIO(text, newline=None))
