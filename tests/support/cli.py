"""Running the command line, inside the test's process or in one of its own."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from toolbind.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def toolbind(*arguments, stdin="", terminal=False):
    """Run one command here. With `terminal`, its input looks like a person's."""
    out, err = io.StringIO(), io.StringIO()
    if isinstance(stdin, bytes):
        typed = io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8")
    else:
        typed = (_Terminal if terminal else io.StringIO)(stdin)
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", typed), patch.dict(os.environ):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Result(stop.code or 0, out.getvalue(), err.getvalue())


def start_toolbind(*arguments, env=None, **options):
    """Start one command in a process, with UTF-8 pipes to it."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "toolbind", *map(str, arguments)]
    return subprocess.Popen(command, env={**os.environ, **(env or {})}, encoding="utf-8", **{**pipes, **options})
