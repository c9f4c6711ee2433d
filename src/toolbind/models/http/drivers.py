"""Carrying out an exchange. This is the only code that is written twice, sync and async."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any

import httpx2

from toolbind._threads import start_thread
from toolbind.errors import ConfigurationError
from toolbind.models.http.connections import ClientTransport, idle, loop_connections, new_transport
from toolbind.models.http.exchange import Exchange, Failed
from toolbind.models.http.failures import Failure
from toolbind.models.request import Reply

_CONNECT_SECONDS = 10
_LONGEST_WAIT = 1e6  # A socket cannot wait for infinity.


def send(exchange: Exchange, client: Any = None) -> Reply:
    while True:
        exchange.begin()
        try:
            with _unless_complete(exchange):
                _attempt(exchange, client)
            return exchange.reply()
        except (Failed, httpx2.RequestError) as error:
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
        except (Failed, httpx2.RequestError) as error:
            failure = _failure(exchange, error)
        await asyncio.sleep(exchange.delay_after(failure))


def _attempt(exchange: Exchange, client: Any) -> None:
    url, server = _parsed(exchange.route.url)
    transport = ClientTransport(client) if client else idle.take(server)
    transport = transport or new_transport(url, httpx2.HTTPTransport, httpx2.Client)
    try:
        response = transport.handle_request(_request(exchange, url, min(exchange.remaining, _LONGEST_WAIT)))
        try:
            exchange.take_head(response.status_code, response.headers)
            is_short = int(response.headers.get("content-length", 1 << 30)) < 1 << 16
            with nullcontext() if is_short else _cut_at_deadline(response, exchange):
                for data in response.iter_bytes():
                    exchange.take(data)
                    if exchange.remaining <= 0:
                        break
        finally:
            response.close()
    finally:
        for stale in () if client else idle.put(server, transport):
            stale.close()


async def _aattempt(exchange: Exchange, client: Any) -> None:
    import asyncio

    loop = asyncio.get_running_loop()
    connections = await loop_connections(loop)
    url, server = _parsed(exchange.route.url)
    async with connections.turns:
        transport = ClientTransport(client) if client else connections.idle.take(server)
        transport = transport or new_transport(url, httpx2.AsyncHTTPTransport, httpx2.AsyncClient)
        timer = asyncio.timeout(min(exchange.remaining, _LONGEST_WAIT))
        try:
            async with timer:
                response = await transport.handle_async_request(_request(exchange, url, None))
                try:
                    exchange.take_head(response.status_code, response.headers)
                    async for data in response.aiter_bytes():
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
            for stale in () if client else connections.idle.put(server, transport):
                await stale.aclose()


@contextmanager
def _unless_complete(exchange: Exchange) -> Iterator[None]:
    """A connection that breaks after the end of the reply has lost nothing."""
    try:
        yield
    except httpx2.RequestError:
        if not exchange.complete:
            raise


@contextmanager
def _cut_at_deadline(response: httpx2.Response, exchange: Exchange) -> Iterator[None]:
    """A blocking read cannot be told of a deadline, and each keep-alive restarts its timeout. So a thread watches."""
    stream = response.extensions.get("network_stream")
    connection = stream and stream.get_extra_info("socket")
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


def _request(exchange: Exchange, url: httpx2.URL, wait: float | None) -> httpx2.Request:
    if exchange.remaining <= 0:
        raise Failed(exchange.timed_out())
    timeout = {"connect": min(_CONNECT_SECONDS, exchange.remaining), "read": wait, "write": wait, "pool": wait}
    return httpx2.Request(
        "POST", url, headers=exchange.route.headers, content=exchange.body, extensions={"timeout": timeout}
    )


@lru_cache(maxsize=256)
def _parsed(address: str) -> tuple[httpx2.URL, str]:
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL as error:
        raise ConfigurationError(f"base_url is not a valid address: {error}") from None
    return url, f"{url.scheme}://{url.host}:{url.port}"


def _failure(exchange: Exchange, error: Exception) -> Failure:
    if isinstance(error, Failed):
        return error.failure
    unreached = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
    return exchange.broken(error, connected=not unreached)
