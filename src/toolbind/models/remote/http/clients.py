"""Sending through a whole httpx2 client: the user's own, or one that chooses a proxy."""

from __future__ import annotations

import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import httpcore2
import httpx2

from toolbind.errors import ConfigurationError


class ClientTransport:
    """Gives a client the interface of an httpcore2 pool."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def handle_request(self, request: httpcore2.Request) -> httpcore2.Response:
        with _core_errors():
            return _core_response(self._client.send(self._built(request), stream=True, follow_redirects=False))

    async def handle_async_request(self, request: httpcore2.Request) -> httpcore2.Response:
        with _core_errors():
            return _core_response(await self._client.send(self._built(request), stream=True, follow_redirects=False))

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        await self._client.aclose()

    def _built(self, request: Any) -> Any:
        url = f"{request.url.scheme.decode()}://{request.headers[0][1].decode()}{request.url.target.decode()}"
        body = b"".join(request.stream)
        return self._client.build_request(
            "POST", url, headers=request.headers, content=body, extensions=request.extensions
        )


def proxied(context: ssl.SSLContext, *, is_async: bool) -> ClientTransport:
    try:
        return ClientTransport((httpx2.AsyncClient if is_async else httpx2.Client)(verify=context))
    except ImportError:
        advice = "Run: pip install socksio"
    except (ValueError, httpx2.InvalidURL):
        advice = "It must start with http:// or socks5://."
    raise ConfigurationError(f"The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. {advice}")


class _Body:
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self.close, self.aclose = response.close, response.aclose

    def __iter__(self) -> Iterator[bytes]:
        with _core_errors():
            yield from self._response.iter_bytes()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _core_errors():
            async for data in self._response.aiter_bytes():
                yield data


def _core_response(response: httpx2.Response) -> httpcore2.Response:
    headers = [header for header in response.headers.raw if header[0].lower() != b"content-encoding"]  # Undone.
    return httpcore2.Response(
        response.status_code, headers=headers, content=_Body(response), extensions=response.extensions
    )


@contextmanager
def _core_errors() -> Iterator[None]:
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise httpcore2.ConnectError(str(error) or type(error).__name__) from None
    except httpx2.RequestError as error:
        raise httpcore2.ReadError(str(error) or type(error).__name__) from None
