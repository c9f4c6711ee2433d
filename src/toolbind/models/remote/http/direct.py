"""One connection straight to a server, on a socket or on asyncio's streams. llhttp parses what comes back.

A request costs a fraction of what it does through httpx2; docs/performance.md has the figures.
"""

from __future__ import annotations

import select
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from httptools import HttpParserCallbackError, HttpParserError, HttpParserUpgrade, HttpResponseParser

from toolbind.models.remote.endpoint import is_loopback
from toolbind.models.remote.http.exchange import Broken, Exchange
from toolbind.models.remote.http.targets import Target, tls_context

if TYPE_CHECKING:
    import asyncio

_READ_BYTES = 1 << 16
_MAX_HEAD_BYTES = 1 << 20
_NEXT_ADDRESS_SECONDS = 0.25


class SocketTransport:
    """Each wait on the socket gets only the time that is left, so no server can stretch the deadline."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._parser = _ResponseParser()

    @property
    def is_reusable(self) -> bool:
        return self._parser.keeps_alive and self._socket is not None and not _is_readable(self._socket)

    def post(self, target: Target, exchange: Exchange) -> None:
        self._parser.begin()
        connection = self._socket = self._socket or _connect(target, exchange.connect_seconds)
        unsent = memoryview(_request(target, exchange))
        with suppress(OSError):  # A server may refuse, and close, before it has read everything.
            while unsent:
                connection.settimeout(exchange.seconds_left())
                unsent = unsent[connection.send(unsent) :]
        while not self._parser.is_done:
            try:
                connection.settimeout(exchange.seconds_left())
                data = connection.recv(_READ_BYTES)
            except OSError as error:
                raise Broken(error) from None
            self._parser.feed(data, exchange)

    def close(self) -> None:
        if self._socket:
            self._socket.close()


class StreamTransport:
    """The driver puts one deadline around all of its waits."""

    def __init__(self) -> None:
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._parser = _ResponseParser()

    @property
    def is_reusable(self) -> bool:
        if not (self._parser.keeps_alive and self._streams):
            return False
        reader, writer = self._streams
        # A busy or stopped loop has not noticed yet that the server has closed it, so the socket is asked too.
        return not (writer.is_closing() or reader.at_eof() or _is_readable(writer.get_extra_info("socket")))

    async def apost(self, target: Target, exchange: Exchange) -> None:
        self._parser.begin()
        reader, writer = self._streams = self._streams or await _open_streams(target, exchange.connect_seconds)
        writer.write(_request(target, exchange))
        while not self._parser.is_done:
            try:
                data = await reader.read(_READ_BYTES)
            except OSError as error:
                raise Broken(error) from None
            self._parser.feed(data, exchange)

    async def aclose(self) -> None:
        import asyncio

        if self._streams:
            self._streams[1].transport.abort()
            await asyncio.sleep(0)  # The socket is closed on the loop's next round.


class _ResponseParser:
    """Gives an exchange the head and the body of its response. llhttp calls the `on_` methods."""

    def __init__(self) -> None:
        self._body: list[bytes] = []
        self.on_body = self._body.append
        self._llhttp = HttpResponseParser(self)
        self.begin()

    def begin(self) -> None:
        self.is_done = self.keeps_alive = self._has_given_head = False
        self._status = self._head_bytes = 0
        self._headers: dict[str, str] = {}

    def feed(self, data: bytes, exchange: Exchange) -> None:
        """No data means that the server has closed the connection."""
        fault = self._parse(data) if data else self._end()
        if self._status and not self._has_given_head:
            self._has_given_head = True
            exchange.take_head(self._status, self._headers)
        if self._body:
            body = b"".join(self._body)
            self._body.clear()
            exchange.take(body)
        if fault and not self.is_done:
            raise Broken(fault)

    def _parse(self, data: bytes) -> str | None:
        try:
            self._llhttp.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            cause = error.__context__ if isinstance(error, HttpParserCallbackError) else None
            if cause and not isinstance(cause, HttpParserError):  # Ctrl-C has landed in one of the methods below.
                raise cause from None
            self.keeps_alive = False
            return f"it is not valid HTTP ({error})"
        if not self._status:
            self._head_bytes += len(data)
        return "its headers do not end" if self._head_bytes > _MAX_HEAD_BYTES else None

    def _end(self) -> str:
        """A body that states no length ends with its connection."""
        self.is_done = bool(self._status) and not self._headers.keys() & {"content-length", "transfer-encoding"}
        return "the connection closed"

    def on_message_begin(self) -> None:
        if self.is_done:
            raise HttpParserError("a second response follows")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._status:
            self._headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        status = self._llhttp.get_status_code()
        if status < 200:  # Such as 102 Processing: the response is still to come.
            self._headers.clear()
        else:
            self._status = status

    def on_message_complete(self) -> None:
        if self._status:
            self.is_done = True
            self.keeps_alive = self._llhttp.should_keep_alive()


def _request(target: Target, exchange: Exchange) -> bytes:
    """Each header was checked to be one line when the model was made."""
    headers = {"Host": target.authority, **exchange.route.headers, "Content-Length": len(exchange.body)}
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
    return f"POST {target.path} HTTP/1.1\r\n{lines}\r\n".encode() + exchange.body


def _connect(target: Target, seconds: float) -> socket.socket:
    context = tls_context() if target.scheme == "https" else None
    try:
        connection = socket.create_connection((target.host, target.port), seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return context.wrap_socket(connection, server_hostname=target.host) if context else connection
    except OSError as error:
        raise Broken(error, connected=False) from None


async def _open_streams(target: Target, seconds: float) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    import asyncio

    context = tls_context() if target.scheme == "https" else None
    # A dead IPv6 route must not use up the time. uvloop lacks this option.
    races = isinstance(asyncio.get_running_loop(), asyncio.BaseEventLoop) and not is_loopback(target.host)
    options: dict[str, Any] = {"happy_eyeballs_delay": _NEXT_ADDRESS_SECONDS} if races else {}
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.open_connection(target.host, target.port, ssl=context, **options)
    except OSError as error:  # TimeoutError is one.
        raise Broken(error, connected=False) from None


def _is_readable(connection: socket.socket) -> bool:
    """An idle connection is readable when the server has closed it."""
    if not hasattr(select, "poll"):
        return bool(select.select([connection], [], [], 0)[0])
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))
