"""httpcore2 on asyncio's own streams. Its default, AnyIO, makes concurrent runs cost about a quarter more."""

from __future__ import annotations

import asyncio
import select
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpcore2

from toolbind.models.remote.endpoint import is_loopback

_NEXT_ADDRESS_SECONDS = 0.25


class AsyncioBackend(httpcore2.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, local_address: Any = None, socket_options: Any = None
    ) -> httpcore2.AsyncNetworkStream:
        delay = None if is_loopback(host) else _NEXT_ADDRESS_SECONDS  # A dead IPv6 route must not use up the time.
        async with _connecting(timeout):
            return _Stream(*await asyncio.open_connection(host, port, happy_eyeballs_delay=delay))


class _Stream(httpcore2.AsyncNetworkStream):
    """Reads and writes ignore their timeout: the driver puts one deadline around them all."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        try:
            return await self._reader.read(max_bytes)
        except OSError as error:
            raise httpcore2.ReadError(error) from None

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            if buffer:
                self._writer.write(buffer)
                await self._writer.drain()
        except OSError as error:
            raise httpcore2.WriteError(error) from None

    async def aclose(self) -> None:
        self._writer.transport.abort()
        await asyncio.sleep(0)  # The socket is closed on the loop's next round.

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.AsyncNetworkStream:
        async with _connecting(timeout):
            await self._writer.start_tls(ssl_context, server_hostname=server_hostname)
        return self

    def get_extra_info(self, info: str) -> Any:
        if info != "is_readable":  # Asked of an idle connection, to learn whether the server has closed it.
            return self._writer.get_extra_info(info)
        if self._writer.is_closing() or self._reader.at_eof():
            return True
        socket = self._writer.get_extra_info("socket")  # A busy or stopped loop has not noticed yet.
        if not hasattr(select, "poll"):
            return bool(select.select([socket], [], [], 0)[0])
        poll = select.poll()
        poll.register(socket, select.POLLIN)
        return bool(poll.poll(0))


@asynccontextmanager
async def _connecting(timeout: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout):
            yield
    except OSError as error:  # TimeoutError is one.
        raise httpcore2.ConnectError(str(error) or "timed out") from None
