"""One life of a connection: from starting or reaching a server to its end."""

from __future__ import annotations

import asyncio
import atexit
import contextvars
import os
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from toolbind._internal.redaction import Redactor
from toolbind._internal.threads import in_thread, run_blocking
from toolbind.errors import ToolbindError
from toolbind.integrations.mcp.calls import OpenCalls
from toolbind.integrations.mcp.config import ServerConfig
from toolbind.integrations.mcp.mending import mend_replies
from toolbind.integrations.mcp.transports import transport_for

T = TypeVar("T")

_PROBE_SECONDS = 10
_loop_lock = threading.Lock()
_open_sessions: set[McpSession] = set()


def session_loop() -> asyncio.AbstractEventLoop:
    """Sessions have a loop of their own: they outlive each `asyncio.run`, and no user's code can block them."""
    with _loop_lock:
        return _loop_of(os.getpid())


async def on_session_loop(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, session_loop()))


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    _open_sessions.clear()  # After a fork, they are the parent's.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="toolbind-mcp", daemon=True).start()
    return loop


@atexit.register
def _close_at_exit() -> None:
    async def close_all() -> None:
        await asyncio.gather(*(session.close() for session in list(_open_sessions)))

    if _open_sessions:
        run_blocking(close_all(), loop=session_loop())


class McpSession:
    """Used only on `session_loop`. One task holds the SDK's client open, as it must be left where it was entered."""

    client: Client

    def __init__(self, config: ServerConfig) -> None:
        self.transport = transport_for(config)
        self.calls = OpenCalls()
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = 0.0
        self._scope = anyio.CancelScope()
        self._settled = asyncio.Event()
        self._failure: Exception | None = None
        self._task = asyncio.create_task(self._hold(), context=contextvars.Context())
        _open_sessions.add(self)

    @property
    def is_over(self) -> bool:
        return self._scope.cancel_called or self._task.done() or self.transport.is_gone

    async def started(self) -> Client:
        await self._settled.wait()
        if not hasattr(self, "client"):
            raise self._failure or ConnectionError("it was closed")
        return self.client

    def doubt(self) -> None:
        """A call was given up on: see whether the server still responds. The protocol has dropped its ping."""
        if self._probe is None or self._probe.done():
            self._probe, self._probed_at = asyncio.create_task(self._list_tools()), time.monotonic()

    async def hangs(self, seconds: float) -> bool:
        if self._probe and not self._probe.done():
            await asyncio.wait([self._probe], timeout=self._probed_at + min(seconds, _PROBE_SECONDS) - time.monotonic())
        return self._probe is not None and not self._probe.done()

    def stop(self) -> None:
        self._scope.cancel()

    async def close(self) -> None:
        self.stop()
        await asyncio.shield(self._task)

    async def describe(self, error: BaseException) -> str:
        """Why the server could not be used, for its owner and not for a model."""
        return f"{reason(error)}. {await in_thread(self.transport.explanation)}".strip()

    async def _list_tools(self) -> None:
        with suppress(Exception):  # An error is an answer too.
            await self.client.list_tools()

    async def _hold(self) -> None:
        try:
            with self._scope:
                # Checking results against the server's own schemas would run its patterns, and protects nobody.
                client = Client(
                    self.transport.open(),
                    cache=None,
                    validate_tool_results=False,
                    middleware=[mend_replies],
                    elicitation_callback=self.calls.on_question,
                    client_info=types.Implementation(name="toolbind", version=version("toolbind")),
                )
                async with client as self.client:
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._failure = error
        finally:
            if self._probe:
                self._probe.cancel()
            self._settled.set()
            _open_sessions.discard(self)


def reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        return reason(error.__cause__) if error.__cause__ else "the connection closed"
    text = str(error).partition(" for url ")[0]  # The URL's query may hold a key.
    if not isinstance(error, MCPError | ToolbindError | TimeoutError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return Redactor()(text[:2000]).rstrip(".")
