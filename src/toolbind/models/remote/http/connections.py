"""Open connections, shared by every model in the process.

A pool looks at all of its connections on each request, which is quadratic under load. So each request borrows a
transport of its own, holding one connection, from a stack of idle ones. That is a bare httpcore2 pool, the layer
beneath httpx2, unless a proxy is set: a client would add to the cost of every request and to the start of a program.
"""

from __future__ import annotations

import atexit
import os
import ssl
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import httpcore2

from toolbind.errors import ConfigurationError
from toolbind.models.remote.endpoint import is_loopback

if TYPE_CHECKING:
    import asyncio

_KEEP_SECONDS = 30


class Idle:
    """Idle transports by server. Threads need no lock, since each step is one operation on a deque."""

    def __init__(self) -> None:
        self._stacks: defaultdict[str, deque[tuple[float, Any]]] = defaultdict(deque)
        self._next_sweep = 0.0

    def take(self, server: str) -> Any:
        try:
            return self._stacks[server].pop()[1]
        except IndexError:
            return None

    def put(self, server: str, transport: Any) -> list[Any]:
        """Returns the transports that have been idle for too long, for the caller to close."""
        now = time.monotonic()
        self._stacks[server].append((now, transport))
        if now < self._next_sweep:
            return []
        self._next_sweep = now + 1
        return self.drain(before=now - _KEEP_SECONDS)

    def drain(self, before: float = float("inf")) -> list[Any]:
        drained = []
        for stack in list(self._stacks.values()):
            with suppress(IndexError):
                while stack[0][0] < before:
                    drained.append(stack.popleft()[1])
        return drained


class LoopConnections:
    """An async connection works only on the loop that opened it."""

    def __init__(self) -> None:
        import asyncio

        self.idle = Idle()
        # Past the limit on open files, requests take turns rather than fail.
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
        self.turns = asyncio.Semaphore(open_files * 3 // 4 if open_files > 0 else 8192)
        self.keeper = self._keep()

    async def _keep(self) -> AsyncGenerator[None]:
        """`asyncio.run` ends every async generator before it closes the loop; no other hook runs that late."""
        try:
            yield
        finally:
            for loop in [loop for loop, connections in list(_by_loop.items()) if connections is self]:
                del _by_loop[loop]
            for transport in self.idle.drain():
                await transport.aclose()


idle = Idle()
_by_loop: dict[asyncio.AbstractEventLoop, LoopConnections] = {}


async def loop_connections(loop: asyncio.AbstractEventLoop) -> LoopConnections:
    if loop not in _by_loop:
        for closed in [other for other in list(_by_loop) if other.is_closed()]:
            _by_loop.pop(closed, None)
        _by_loop[loop] = LoopConnections()
        await anext(_by_loop[loop].keeper)
    return _by_loop[loop]


def new_transport(url: httpcore2.URL, *, is_async: bool) -> Any:
    context = _tls_context() if url.scheme == b"https" else _unused_context()
    # A proxy, often set for the whole desktop, cannot reach a server on this machine.
    if not is_loopback(url.host.decode()):
        from urllib.request import getproxies

        if getproxies().keys() & {url.scheme.decode(), "all"}:
            from toolbind.models.remote.http.clients import proxied

            return proxied(context, is_async=is_async)
    if not is_async:
        return httpcore2.ConnectionPool(context, max_connections=1, keepalive_expiry=_KEEP_SECONDS)
    from toolbind.models.remote.http.streams import AsyncioBackend

    return httpcore2.AsyncConnectionPool(
        context, max_connections=1, keepalive_expiry=_KEEP_SECONDS, network_backend=AsyncioBackend()
    )


@cache
def _tls_context() -> ssl.SSLContext:
    try:
        return httpcore2.default_ssl_context()
    except OSError as error:
        raise ConfigurationError(f"The certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None


@cache
def _unused_context() -> ssl.SSLContext:
    """Trusts nobody, and so loads no certificates: that would add a tenth to the start of a program."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@atexit.register
def _close_idle() -> None:
    for transport in idle.drain():
        transport.close()


def _forget_connections() -> None:
    idle.drain()
    _by_loop.clear()


if hasattr(os, "register_at_fork"):  # A forked child must not read its parent's replies.
    os.register_at_fork(after_in_child=_forget_connections)
