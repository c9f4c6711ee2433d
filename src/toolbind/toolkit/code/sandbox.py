"""Runs Python in pydantic-monty. Each run gets a new process; between runs, variables are a dump held in memory."""

import ast
import math
import reprlib
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from toolbind.errors import ToolException, needs_extra

with needs_extra("python"):
    import pydantic_monty as monty

MAX_PRINTED_BYTES = 1_000_000
MAX_KEPT_BYTES = 256 * 2**20
_MOST_DROPPED_IDS = 100_000
_DROPPED = "[This conversation's earlier variables were dropped to save memory. Set them again.]"

_processes = threading.BoundedSemaphore(8)


@dataclass
class _Conversation:
    variables: bytes = b""
    notice: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Sandbox:
    def __init__(self, *, seconds: float, max_memory: int, max_output_chars: int, max_conversations: int) -> None:
        self._seconds = seconds
        self._max_memory = max_memory
        self._max_output_chars = max_output_chars
        self._max_conversations = max_conversations
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()
        self._dropped: OrderedDict[int, None] = OrderedDict()
        self._lock = threading.Lock()

    def run(self, code: str, conversation_id: str) -> str:
        """Return what the code printed and its last expression, or raise `ToolException` with that and the error."""
        conversation = self._conversation(conversation_id)
        notice, conversation.notice = conversation.notice, ""
        printed = monty.CollectString(max_bytes=MAX_PRINTED_BYTES)
        try:
            with conversation.lock, _processes:
                value = self._feed(code, conversation, printed)
        except monty.MontyError as error:
            raise ToolException(notice + self._joined(printed.output, self._explain(error))) from None
        return notice + (self._joined(printed.output, value) or "The code ran and printed nothing.")

    def _conversation(self, key: str) -> _Conversation:
        with self._lock:
            kept = self._conversations
            conversation = kept.setdefault(key, _Conversation())
            kept.move_to_end(key)
            if hash(key) in self._dropped:
                del self._dropped[hash(key)]
                conversation.notice = f"{_DROPPED}\n"
            while len(kept) > 1 and (
                len(kept) > self._max_conversations or sum(len(c.variables) for c in kept.values()) > MAX_KEPT_BYTES
            ):
                self._dropped[hash(kept.popitem(last=False)[0])] = None
                if len(self._dropped) > _MOST_DROPPED_IDS:
                    self._dropped.popitem(last=False)
            return conversation

    def _feed(self, code: str, conversation: _Conversation, printed: monty.CollectString) -> str:
        limits = monty.ResourceLimits(
            max_feed_duration_secs=self._seconds, max_total_sleep_secs=self._seconds, max_memory=self._max_memory
        )
        local_time = monty.TimeZone(offset_seconds=time.localtime().tm_gmtoff)  # Its own default is UTC.
        with (
            monty.Monty(max_processes=1, request_timeout=self._seconds + 10) as pool,
            pool.checkout(limits=limits, os_policy={"sleep_system_max": math.inf, "timezone": local_time}) as session,
        ):
            if conversation.variables:
                session.load_session(conversation.variables)
            shown = _showing_last_expression(code, self._max_output_chars + 1)
            try:
                value = session.feed_run(shown or code, print_callback=printed)
            except monty.MontyRuntimeError as error:
                if not _hit_limit(error):  # A limit stops the interpreter mid-operation, so that heap is not kept.
                    conversation.variables = session.dump()
                raise
            conversation.variables = session.dump()
        return "" if value is None else value if shown else reprlib.repr(value)

    def _explain(self, error: monty.MontyError) -> str:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) or _hit_limit(error):
            return (
                f"Stopped: {error}. The limits are {self._seconds:g} s, {self._max_memory // 2**20} MB of memory and "
                f"{MAX_PRINTED_BYTES // 10**6} MB printed. Variables are as before this call. Do less at once."
            )
        frames = error.traceback()
        text = error.display("type-msg") + (f" (line {frames[-1].line})" if frames else "")
        if isinstance(error.exception(), ImportError | PermissionError):
            text += ". This is a subset of Python, with no third-party packages, files or network."
        return text

    def _joined(self, printed: str, last: str) -> str:
        text = "\n".join(part for part in (printed.removesuffix("\n"), last) if part)
        if len(text) <= self._max_output_chars:
            return text
        half = self._max_output_chars // 2
        return f"{text[:half]}\n[Output cut here: it is over {self._max_output_chars} characters.]\n{text[-half:]}"


def _hit_limit(error: monty.MontyError) -> bool:
    return isinstance(error.exception(), TimeoutError | MemoryError)


def _showing_last_expression(code: str, max_chars: int) -> str | None:
    """Rewrite the code to end in the repr of its last expression: made in the sandbox, it is under the limits."""
    try:
        last = ast.parse(code).body[-1]
    except (SyntaxError, ValueError, RecursionError, MemoryError, IndexError):  # The sandbox will say what is wrong.
        return None
    if not isinstance(last, ast.Expr):
        return None
    lines = code.encode().splitlines(keepends=True)  # Columns count UTF-8 bytes.
    line = lines[last.lineno - 1]
    lines[last.lineno - 1] = line[: last.col_offset] + b"_ = " + line[last.col_offset :]
    return b"".join(lines).decode() + f"\nNone if _ is None else f'{{_!r}}'[:{max_chars}]"
