"""A server as an ASGI app on streamable HTTP, for clients of every revision."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from toolbind.integrations._http_guard import MAX_BODY_BYTES

PATH = "/mcp"


def http_app(server: Server[Any]) -> Starlette:
    """It checks no host, origin or token: that is `HttpGuard`'s job."""
    endpoint = _Endpoint(server)
    return Starlette(routes=[Route(PATH, endpoint)], lifespan=endpoint.running)


class _Endpoint:
    """Before 2026-07-28, questions and cancelling need a session. A client that never opens one is served too."""

    def __init__(self, server: Server[Any]) -> None:
        manager = partial(StreamableHTTPSessionManager, server, max_request_body_size=MAX_BODY_BYTES)
        self._full, self._sessionless = manager(), manager(stateless=True, json_response=True)

    @asynccontextmanager
    async def running(self, app: object) -> AsyncIterator[None]:
        async with self._full.run(), self._sessionless.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body = await request.body()
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        if request.method != "POST":
            manager = self._full if "mcp-session-id" in request.headers else self._sessionless
            return await manager.handle_request(scope, replay, send)
        version = request.headers.get("mcp-protocol-version")
        is_current = version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS
        is_streamed = "text/event-stream" in request.headers.get("accept", "")
        if is_streamed and (is_current or "mcp-session-id" in request.headers or _method(body) == "initialize"):
            return await self._full.handle_request(scope, replay, _PlainUnlessStreaming(send))
        return await self._sessionless.handle_request(scope, replay, send)


class _PlainUnlessStreaming:
    """Clients cap the size of a streamed event, so an answer that nothing precedes goes as plain JSON."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._held_start: Message | None = None
        self._is_over = False

    async def __call__(self, message: Message) -> None:
        if self._is_over:
            return
        if b"text/event-stream" in dict(message.get("headers", ())).get(b"content-type", b""):
            self._held_start = message
            return
        if start := self._held_start:
            event = message.get("body", b"")
            data = event.partition(b"data:")[2].strip()
            if not data and message.get("more_body"):  # A keep-alive.
                return
            self._held_start = None
            if data and _method(data) is None:
                self._is_over = True
                headers = {**dict(start["headers"]), b"content-type": b"application/json"}
                start, message = {**start, "headers": list(headers.items())}, {"type": message["type"], "body": data}
            await self._send(start)
        await self._send(message)


def _method(message: bytes) -> Any:
    with suppress(ValueError, AttributeError, RecursionError):
        return json.loads(message).get("method")
    return None
