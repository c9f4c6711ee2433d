"""Runs Python in pydantic-monty. Each run gets a new process; between runs, variables are a dump held in memory."""

import reprlib
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from toolbind._internal.sandbox import (
    MAX_PRINTED_BYTES,
    explain,
    free_builtin_names,
    monty,
    new_session,
    showing_last_expression,
    was_stopped,
)
from toolbind.errors import ToolException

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
        is_new = not (conversation.variables or notice)
        printed = monty.CollectString(max_bytes=MAX_PRINTED_BYTES)
        try:
            with conversation.lock, _processes:
                value = self._feed(code, conversation, printed)
        except monty.MontyError as error:
            reason = self._explain(error)
            if is_new and reason.startswith("NameError"):  # As after a restart, or on another worker.
                reason += ". This process holds no variables of this conversation: set any earlier ones again."
            raise ToolException(notice + self._joined(printed.output, reason)) from None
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
        with new_session(self._seconds, self._max_memory) as session:
            if conversation.variables:
                session.load_session(conversation.variables)
            free_builtin_names(session, code)
            shown = showing_last_expression(code, self._max_output_chars + 1)
            try:
                value = session.feed_run(shown or code, print_callback=printed)
            except monty.MontyRuntimeError as error:
                if not was_stopped(error):
                    conversation.variables = session.dump()
                raise
            conversation.variables = session.dump()
        if value is None:
            return ""
        return value if shown else reprlib.repr(value)

    def _explain(self, error: monty.MontyError) -> str:
        text = explain(error, self._seconds, self._max_memory)
        return f"{text} Variables are as before this call." if was_stopped(error) else text

    def _joined(self, printed: str, last: str) -> str:
        text = "\n".join(part for part in (printed.removesuffix("\n"), last) if part)
        if len(text) <= self._max_output_chars:
            return text
        half = self._max_output_chars // 2
        return f"{text[:half]}\n[Output cut here: it is over {self._max_output_chars} characters.]\n{text[-half:]}"
