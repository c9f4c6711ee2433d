"""Sending through an httpx2 client: the user's own, or one that chooses a proxy."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Self, TypeVar

import httpx2

from toolbind._internal.threads import call_within
from toolbind.errors import ConfigurationError
from toolbind.models.remote.http.exchange import Broken, Exchange
from toolbind.models.remote.http.targets import Target, tls_context

T = TypeVar("T")


class ClientTransport:
    """A client's timeout starts again with each byte that arrives, so another thread does its waiting."""

    is_reusable = True

    def __init__(self, client: httpx2.Client) -> None:
        self._client = client

    @classmethod
    def proxied(cls) -> Self:
        return cls(_proxied(httpx2.Client))

    def post(self, target: Target, exchange: Exchange) -> None:
        def in_time(wait: Callable[[], T]) -> T:
            with _network_errors():
                return call_within(wait, exchange.seconds_left(), lambda: Broken("timed out"))

        def send() -> httpx2.Response:
            response = self._client.send(request, stream=True, follow_redirects=False)
            if is_over.is_set():  # Or the client would keep its connection for good.
                response.close()
            return response

        request, is_over = _request(self._client, target, exchange), threading.Event()
        try:
            with closing(in_time(send)) as response:
                _give_head(response, exchange)
                body = response.iter_bytes()
                while (data := in_time(lambda: next(body, None))) is not None:
                    exchange.take(data)
        finally:
            is_over.set()

    def close(self) -> None:
        self._client.close()


class AsyncClientTransport:
    is_reusable = True

    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    @classmethod
    def proxied(cls) -> Self:
        return cls(_proxied(httpx2.AsyncClient))

    async def apost(self, target: Target, exchange: Exchange) -> None:
        request = _request(self._client, target, exchange)
        with _network_errors():
            async with aclosing(await self._client.send(request, stream=True, follow_redirects=False)) as response:
                _give_head(response, exchange)
                async for data in response.aiter_bytes():
                    exchange.take(data)

    async def aclose(self) -> None:
        await self._client.aclose()


def _proxied(kind: Callable[..., T]) -> T:
    """A client of this class, which reads the proxy variables itself."""
    try:
        return kind(verify=tls_context())
    except ImportError:
        advice = "Run: pip install socksio"
    except (ValueError, httpx2.InvalidURL):
        advice = "It must start with http:// or socks5://."
    raise ConfigurationError(f"The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. {advice}")


def _request(client: httpx2.Client | httpx2.AsyncClient, target: Target, exchange: Exchange) -> httpx2.Request:
    timeout = httpx2.Timeout(exchange.seconds_left(), connect=exchange.connect_seconds)
    url, headers = target.server + target.path, exchange.route.headers
    return client.build_request("POST", url, headers=headers, content=exchange.body, timeout=timeout)


def _give_head(response: httpx2.Response, exchange: Exchange) -> None:
    headers = {name: value for name, value in response.headers.items() if name != "content-encoding"}  # Undone.
    exchange.take_head(response.status_code, headers)


@contextmanager
def _network_errors() -> Iterator[None]:
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise Broken(error, connected=False) from None
    except httpx2.RequestError as error:
        raise Broken(error) from None
