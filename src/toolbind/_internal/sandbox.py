"""What both users of pydantic-monty need: a process under limits, a snippet made ready, and its errors in words."""

import ast
import builtins
import math
import re
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toolbind.errors import ToolException, needs_extra

with needs_extra("python"):
    import pydantic_monty as monty

__all__ = ["monty"]

MAX_CODE_CHARS = 200_000
MAX_PRINTED_BYTES = 1_000_000
_MAX_SUSPENSIONS = 100_000
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError, IndexError)  # The sandbox will say what is wrong.


@contextmanager
def new_session(seconds: float, max_memory: int) -> Iterator[monty.MontySession]:
    limits = monty.ResourceLimits(
        max_feed_duration_secs=seconds,
        max_total_sleep_secs=seconds,
        max_memory=max_memory,
        max_suspensions=_MAX_SUSPENSIONS,
    )
    local_time = monty.TimeZone(offset_seconds=time.localtime().tm_gmtoff)  # Its own default is UTC.
    with (
        monty.Monty(max_processes=1, request_timeout=seconds + 10) as pool,
        pool.checkout(limits=limits, os_policy={"sleep_system_max": math.inf, "timezone": local_time}) as session,
    ):
        yield session


def read_code(code: str, *, unfence: bool = True) -> str:
    if len(code) > MAX_CODE_CHARS:
        raise ToolException(f"The code is over {MAX_CODE_CHARS} characters. Run it in parts.")
    if not unfence:
        return code
    fenced = re.fullmatch(r"`+(?:(?:python3?|py)\s*?\n|python )?(.*[^`])`+", code.strip(), re.DOTALL | re.I)
    return textwrap.dedent(fenced[1] if fenced else code)


def showing_last_expression(code: str, max_chars: int) -> str | None:
    """Rewrite the code to end in the repr of its last expression: made in the sandbox, it is under the limits."""
    try:
        last = ast.parse(code).body[-1]
    except _UNPARSABLE:
        return None
    if not (isinstance(last, ast.Expr | ast.Return) and last.value):
        return None
    lines = code.encode().splitlines(keepends=True)  # Columns count UTF-8 bytes.
    line = lines[last.lineno - 1]
    start = last.col_offset + len("return") * isinstance(last, ast.Return)
    lines[last.lineno - 1] = line[: last.col_offset] + b"_ = " + line[start:]
    return b"".join(lines).decode() + f"\nNone if _ is None else f'{{_!r}}'[:{max_chars}]"


def free_builtin_names(session: monty.MontySession, code: str) -> None:
    """In Monty 1.7, `[id for id in ids]` gives the built-in `id`, unless a global has that name. So this makes one."""
    try:
        loops = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.comprehension)]
    except _UNPARSABLE:
        return
    names = {node.id for loop in loops for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    for name in names.intersection(vars(builtins)):
        session.feed_run(f"try:\n    {name} = {name}\nexcept NameError:\n    pass")


def was_stopped(error: monty.MontyError) -> bool:
    """Whether a limit or a crash ended the code in the middle of an operation, so that its heap cannot be kept."""
    is_the_codes = isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError)
    return not is_the_codes or isinstance(error.exception(), TimeoutError | MemoryError)


def explain(error: monty.MontyError, seconds: float, max_memory: int) -> str:
    if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) or was_stopped(error):
        return (
            f"Stopped: {error}. The limits are {seconds:g} s, {max_memory // 2**20} MB of memory and "
            f"{MAX_PRINTED_BYTES // 10**6} MB printed. Do less at once."
        )
    frames = error.traceback()
    text = error.display("type-msg") + (f" (line {frames[-1].line})" if frames else "")
    if isinstance(error.exception(), ImportError | PermissionError):
        text += ". This is a subset of Python, with no third-party packages, files or network."
    elif "cannot suspend" in text:
        text += ". Call it in a loop or a comprehension, not in `key=`, `map` or `filter`."
    return text
