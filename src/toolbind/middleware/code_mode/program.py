"""Code in the sandbox, run from one call of a tool to the next. Between two, it can be stored and taken up again."""

from __future__ import annotations

import reprlib
import threading
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

from toolbind._internal.sandbox import (
    MAX_PRINTED_BYTES,
    explain,
    free_builtin_names,
    monty,
    new_session,
    showing_last_expression,
)
from toolbind._internal.threads import start_thread
from toolbind.errors import ToolException


class FunctionCall(NamedTuple):
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Program:
    """Its methods block. Each gives the next call, or None at the end, or raises `ToolException`."""

    def __init__(self, names: Iterable[str], seconds: float, max_memory: int) -> None:
        self._functions = dict.fromkeys(names, _called_by_the_host)
        self._limits = seconds, max_memory
        self._printed = monty.CollectString(max_bytes=MAX_PRINTED_BYTES)
        self._printed_before = self._last_expression = ""
        self._ends_in_repr = False
        self._snapshot: Any = None
        self._exits = ExitStack()
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def output(self) -> str:
        printed = (self._printed_before + self._printed.output).removesuffix("\n")
        return "\n".join(filter(None, (printed, self._last_expression)))

    def start(self, code: str) -> FunctionCall | None:
        shown = showing_last_expression(code, MAX_PRINTED_BYTES)
        self._ends_in_repr = shown is not None

        def begin() -> object:
            session = self._session()
            free_builtin_names(session, code)
            return session.feed_start(shown or code, **self._host())

        return self._go(begin)

    def restore(self, saved: dict[str, Any]) -> FunctionCall | None:
        """Gives the call at which it was stored."""
        self._printed_before, self._ends_in_repr = saved["printed"], saved["ends_in_repr"]
        state = zlib.decompress(b64decode(saved["state"]))
        return self._go(lambda: self._session().load_snapshot(state, **self._host()))

    def answer(self, result: Any) -> FunctionCall | None:
        """An exception is raised in the code."""
        settled = {"exception": result} if isinstance(result, Exception) else {"return_value": result}
        call = self._snapshot
        if call.allow_eager_await:  # Models write `await` out of habit.
            call_id = call.call_id
            return self._go(lambda: call.resume({"future": ...}).resume({call_id: settled}))
        return self._go(lambda: call.resume(settled))

    def saved(self) -> dict[str, Any]:
        with self._lock:
            state = b64encode(zlib.compress(self._snapshot.dump(), 1)).decode()
        printed = self._printed_before + self._printed.output
        return {"state": state, "printed": printed[:MAX_PRINTED_BYTES], "ends_in_repr": self._ends_in_repr}

    def close(self) -> None:
        """On a thread, since the code may be busy, and the caller may be an event loop."""
        self._is_closed = True

        def close() -> None:
            with self._lock:
                self._exits.close()

        start_thread(close, lambda result, error: None)

    def _session(self) -> monty.MontySession:
        return self._exits.enter_context(new_session(*self._limits))

    def _host(self) -> dict[str, Any]:
        return {"external_lookup": self._functions, "print_callback": self._printed}

    def _go(self, resume: Callable[[], Any]) -> FunctionCall | None:
        with self._lock:
            try:
                snapshot = None if self._is_closed else resume()
                while not isinstance(snapshot, monty.MontyComplete | None):
                    if self._is_a_tools(snapshot):
                        self._snapshot = snapshot
                        return FunctionCall(snapshot.function_name, snapshot.args, snapshot.kwargs)
                    snapshot = snapshot.resume_auto()
            except monty.MontyError as error:
                raise ToolException(explain(error, *self._limits)) from None
        if snapshot and (value := snapshot.output) is not None:
            self._last_expression = value if self._ends_in_repr and isinstance(value, str) else _BRIEF.repr(value)
        return None

    def _is_a_tools(self, snapshot: object) -> bool:
        is_a_call = isinstance(snapshot, monty.FunctionSnapshot) and not snapshot.is_os_function
        return is_a_call and getattr(snapshot, "function_name", "") in self._functions


def _called_by_the_host() -> None:
    """It only tells the sandbox that a name is a function's."""


_BRIEF = reprlib.Repr()
"""For what a `return` before the last line gives, which may hold one list a million times over."""
vars(_BRIEF).update(dict.fromkeys(("maxlist", "maxtuple", "maxdict", "maxset"), 100), maxstring=1000, maxlevel=3)
