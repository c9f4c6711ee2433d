"""Open connections, shared by every model in the process.

httpx2's pool looks at all of its connections on each request, which is quadratic under load. Here each request borrows
a transport of its own, holding one connection, from a stack of idle ones.
"""

from __future__ import annotations

import atexit
import os
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from toolbind.models.remote.endpoint import is_loopback
from toolbind.models.remote.http.direct import SocketTransport, StreamTransport
from toolbind.models.remote.http.exchange import Exchange
from toolbind.models.remote.http.targets import Target

if TYPE_CHECKING:
    import asyncio

_KEEP_SECONDS = 30


class Transport(Protocol):
    @property
    def is_reusable(self) -> bool: ...

    def post(self, target: Target, exchange: Exchange) -> None:
        """Send the exchange's request, and give it the response's head and body. Raises `Broken`."""

    def close(self) -> None: ...


class AsyncTransport(Protocol):
    @property
    def is_reusable(self) -> bool: ...

    async def apost(self, target: Target, exchange: Exchange) -> None: ...

    async def aclose(self) -> None: ...


T = TypeVar("T", Transport, AsyncTransport)


class _Idle(Generic[T]):
    """Idle transports by server. Threads need no lock, since each step is one operation on a deque."""

    def __init__(self) -> None:
        self._stacks: defaultdict[str, deque[tuple[float, T]]] = defaultdict(deque)
        self._next_sweep = 0.0

    def take(self, server: str) -> tuple[T | None, list[T]]:
        """A transport that is fit for use, and those that the caller must close."""
        now, unfit = time.monotonic(), []
        if now > self._next_sweep:
            self._next_sweep = now + 1
            unfit = self.drain(before=now - _KEEP_SECONDS)
        with suppress(IndexError):
            while not (transport := self._stacks[server].pop()[1]).is_reusable:
                unfit.append(transport)
            return transport, unfit
        return None, unfit

    def put(self, server: str, transport: T) -> None:
        self._stacks[server].append((time.monotonic(), transport))

    def drain(self, before: float = float("inf")) -> list[T]:
        drained = []
        for stack in list(self._stacks.values()):
            with suppress(IndexError):
                while stack[0][0] < before:
                    drained.append(stack.popleft()[1])
        return drained


class Pool:
    def __init__(self) -> None:
        self._idle: _Idle[Transport] = _Idle()

    def post(self, target: Target, exchange: Exchange) -> None:
        transport, unfit = self._idle.take(target.server)
        for each in unfit:
            each.close()
        transport = transport or _new_transport(target)
        try:
            transport.post(target, exchange)
        except BaseException:
            transport.close()
            raise
        self._idle.put(target.server, transport)

    def close(self) -> None:
        for transport in self._idle.drain():
            transport.close()


class LoopPool:
    """An async connection works only on the loop that opened it."""

    def __init__(self) -> None:
        import asyncio

        self._idle: _Idle[AsyncTransport] = _Idle()
        # Past the limit on open files, requests take turns rather than fail.
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
        self._turns = asyncio.Semaphore(open_files * 3 // 4 if open_files > 0 else 8192)
        self.keeper = self._keep()

    async def apost(self, target: Target, exchange: Exchange) -> None:
        async with self._turns:
            transport, unfit = self._idle.take(target.server)
            transport = transport or _new_async_transport(target)
            try:
                for each in unfit:
                    await each.aclose()
                await transport.apost(target, exchange)
            except BaseException:
                await transport.aclose()
                raise
            self._idle.put(target.server, transport)

    async def _keep(self) -> AsyncGenerator[None]:
        """`asyncio.run` ends every async generator before it closes the loop; no other hook runs that late."""
        try:
            yield
        finally:
            for loop in [loop for loop, pool in list(_by_loop.items()) if pool is self]:
                del _by_loop[loop]
            for transport in self._idle.drain():
                await transport.aclose()


pool = Pool()
_by_loop: dict[asyncio.AbstractEventLoop, LoopPool] = {}


async def loop_pool(loop: asyncio.AbstractEventLoop) -> LoopPool:
    if loop not in _by_loop:
        for closed in [other for other in list(_by_loop) if other.is_closed()]:
            _by_loop.pop(closed, None)
        _by_loop[loop] = LoopPool()
        await anext(_by_loop[loop].keeper)
    return _by_loop[loop]


def _new_transport(target: Target) -> Transport:
    if not _has_proxy(target):
        return SocketTransport()
    from toolbind.models.remote.http.clients import ClientTransport

    return ClientTransport.proxied()


def _new_async_transport(target: Target) -> AsyncTransport:
    if not _has_proxy(target):
        return StreamTransport()
    from toolbind.models.remote.http.clients import AsyncClientTransport

    return AsyncClientTransport.proxied()


def _has_proxy(target: Target) -> bool:
    if is_loopback(target.host):  # A proxy, often set for the whole desktop, cannot reach a server on this machine.
        return False
    from urllib.request import getproxies

    return bool(getproxies().keys() & {target.scheme, "all"})


def _forget_connections() -> None:
    pool._idle.drain()
    _by_loop.clear()


atexit.register(pool.close)
if hasattr(os, "register_at_fork"):  # A forked child must not read its parent's replies.
    os.register_at_fork(after_in_child=_forget_connections)
