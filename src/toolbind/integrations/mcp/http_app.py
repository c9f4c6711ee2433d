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

from toolbind.integrations._http_guard import MAX_BODY_BYTES, replaying

PATH = "/mcp"
_NO_SESSION = (404, 503)  # It has expired, or no more can be opened. The request was not read.


def http_app(server: Server[Any]) -> Starlette:
    """It checks no host, origin or token: that is `HttpGuard`'s job."""
    endpoint = _Endpoint(server)
    return Starlette(routes=[Route(PATH, endpoint)], lifespan=endpoint.running)


class _Endpoint:
    """Before 2026-07-28, questions and cancelling need a session. A client whose session is gone, or that opens
    none, is served without them.
    """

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
        version = request.headers.get("mcp-protocol-version")
        is_current = version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS
        has_session = "mcp-session-id" in request.headers
        if request.method == "DELETE" and has_session:
            return await self._full.handle_request(scope, replaying(body, receive), send)
        is_streamed = request.method == "POST" and "text/event-stream" in request.headers.get("accept", "")
        if is_streamed and (is_current or has_session or _method(body) == "initialize"):
            reply = _PlainUnlessStreaming(send, declined=() if is_current else _NO_SESSION)
            await self._full.handle_request(scope, replaying(body, receive), reply)
            if not reply.was_declined:
                return None
        return await self._sessionless.handle_request(scope, replaying(body, receive), send)


class _PlainUnlessStreaming:
    """Clients cap the size of a streamed event, so an answer that nothing precedes goes as plain JSON."""

    def __init__(self, send: Send, declined: tuple[int, ...]) -> None:
        self._send = send
        self._declined = declined
        self.was_declined = False
        self._held_start: Message | None = None
        self._is_over = False

    async def __call__(self, message: Message) -> None:
        if message.get("status") in self._declined:
            self.was_declined = self._is_over = True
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
