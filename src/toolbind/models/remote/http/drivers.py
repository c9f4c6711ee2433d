"""Carrying out an exchange. This is the only code that is written twice, sync and async."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

import httpcore2

from toolbind._internal.threads import start_thread
from toolbind.errors import ConfigurationError
from toolbind.models.remote.http.connections import idle, loop_connections, new_transport
from toolbind.models.remote.http.exchange import Exchange, Failed
from toolbind.models.remote.http.failures import Failure
from toolbind.models.request import Reply

_CONNECT_SECONDS = 10
_LONGEST_WAIT = 1e6  # A socket cannot wait for infinity.
_NETWORK_ERRORS = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException)


def send(exchange: Exchange, client: Any = None) -> Reply:
    while True:
        exchange.begin()
        try:
            with _unless_complete(exchange):
                _attempt(exchange, client)
            return exchange.reply()
        except (Failed, *_NETWORK_ERRORS) as error:
            failure = _failure(exchange, error)
        time.sleep(exchange.delay_after(failure))


async def asend(exchange: Exchange, client: Any = None) -> Reply:
    import asyncio

    while True:
        exchange.begin()
        try:
            with _unless_complete(exchange):
                await _aattempt(exchange, client)
            return exchange.reply()
        except (Failed, *_NETWORK_ERRORS) as error:
            failure = _failure(exchange, error)
        await asyncio.sleep(exchange.delay_after(failure))


def _attempt(exchange: Exchange, client: Any) -> None:
    url, host, server = _parsed(exchange.route.url)
    transport = client or idle.take(server) or new_transport(url, is_async=False)
    response = None
    try:
        request = _request(exchange, url, host, min(exchange.remaining, _LONGEST_WAIT))
        response = transport.handle_request(request)
        try:
            exchange.take_head(response.status, response.headers)
            # Saves a thread for most plain replies. The wait for the head has used up some of the time.
            is_short = int(exchange.headers.get("content-length", 1 << 30)) < 1 << 16
            request.extensions["timeout"]["read"] = min(max(exchange.remaining, 0.001), _LONGEST_WAIT)
            with nullcontext() if is_short else _cut_at_deadline(response, exchange):
                for data in response.stream:
                    exchange.take(data)
                    if exchange.remaining <= 0:
                        break
        finally:
            response.close()
    finally:
        # One that got no answer is not kept, so that a proxy which is set afterwards counts.
        for stale in () if client else idle.put(server, transport) if response else [transport]:
            stale.close()


async def _aattempt(exchange: Exchange, client: Any) -> None:
    import asyncio

    loop = asyncio.get_running_loop()
    connections = await loop_connections(loop)
    url, host, server = _parsed(exchange.route.url)
    async with connections.turns:
        transport = client or connections.idle.take(server) or new_transport(url, is_async=True)
        response = None
        timer = asyncio.timeout(min(exchange.remaining, _LONGEST_WAIT))
        try:
            async with timer:
                response = await transport.handle_async_request(_request(exchange, url, host, None))
                try:
                    exchange.take_head(response.status, response.headers)
                    async for data in response.stream:
                        exchange.take(data)
                        if exchange.complete and not timer.expired():
                            timer.reschedule(loop.time() + exchange.remaining)
                finally:
                    await response.aclose()
        except TimeoutError:
            if not timer.expired():
                raise
            if not exchange.complete:
                raise Failed(exchange.timed_out()) from None
        finally:
            for stale in () if client else connections.idle.put(server, transport) if response else [transport]:
                await stale.aclose()


@contextmanager
def _unless_complete(exchange: Exchange) -> Iterator[None]:
    """A connection that breaks after the end of the reply has lost nothing."""
    try:
        yield
    except _NETWORK_ERRORS:
        if not exchange.complete:
            raise


@contextmanager
def _cut_at_deadline(response: httpcore2.Response, exchange: Exchange) -> Iterator[None]:
    """A blocking read cannot be told of a deadline, and each keep-alive restarts its timeout. So a thread watches."""
    stream = response.extensions.get("network_stream")
    connection: Any = stream and stream.get_extra_info("socket")
    finished, lock = threading.Event(), threading.Lock()

    def watch() -> None:
        while not finished.wait(min(exchange.remaining, 0.5)):
            with lock, suppress(OSError):
                if exchange.remaining <= 0:
                    if not finished.is_set():
                        socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Beneath TLS, which the reader is in.
                    finished.set()

    if connection:
        start_thread(watch, lambda result, error: None)
    try:
        yield
    finally:
        with lock:
            finished.set()


def _request(exchange: Exchange, url: httpcore2.URL, host: str, wait: float | None) -> httpcore2.Request:
    if exchange.remaining <= 0:
        raise Failed(exchange.timed_out())
    timeout = {"connect": min(_CONNECT_SECONDS, exchange.remaining), "read": wait, "write": wait, "pool": wait}
    headers = [("Host", host), ("Content-Length", str(len(exchange.body))), *exchange.route.headers.items()]
    return httpcore2.Request(b"POST", url, headers=headers, content=exchange.body, extensions={"timeout": timeout})


@lru_cache(maxsize=256)
def _parsed(address: str) -> tuple[httpcore2.URL, str, str]:
    """The address in ASCII, its Host header, and a name for its server."""
    parts = urlsplit(address)
    try:
        host = (parts.hostname or "").encode("idna").decode()
    except UnicodeError:
        raise ConfigurationError(f"{parts.hostname!r}, in base_url, is not a valid host name.") from None
    target = quote(f"{parts.path}?{parts.query}".rstrip("?"), safe="/?%:@!$&'()*+,;=")
    header = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    url = httpcore2.URL(scheme=parts.scheme, host=host, port=parts.port, target=target)
    return url, header, f"{parts.scheme}://{header}"


def _failure(exchange: Exchange, error: Exception) -> Failure:
    if isinstance(error, Failed):
        return error.failure
    unreached = isinstance(error, httpcore2.ConnectError | httpcore2.ConnectTimeout)
    return exchange.broken(error, connected=not unreached)
