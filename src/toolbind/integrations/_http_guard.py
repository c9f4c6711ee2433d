"""The checks in front of every HTTP server that toolbind starts: host, origin, token and body size."""

from __future__ import annotations

import hmac
import ipaddress
import os
import re
import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolbind.errors import ConfigurationError

TOKEN_VARIABLE = "TOOLBIND_SERVE_TOKEN"
MAX_BODY_BYTES = 10_000_000


def serve_token() -> tuple[str, bool]:
    """Return the token that clients must send, and whether it was generated. Print only a generated one."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        return secrets.token_urlsafe(24), True
    if not re.fullmatch(r"[!-~]+", token):
        raise ConfigurationError(
            f"{TOKEN_VARIABLE} travels in an HTTP header, so it may hold only ASCII letters, digits and punctuation."
        )
    return token, False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


class HttpGuard:
    """ASGI middleware. `host` is the address that the server binds; `allowed_hosts` are its names behind a proxy."""

    def __init__(self, app: ASGIApp, *, token: str, host: str = "127.0.0.1", allowed_hosts: Iterable[str] = ()) -> None:
        self.app = app
        self.token = token
        self.loopback_only = is_loopback(host)
        self.allowed_hosts = {_authority(name) for name in allowed_hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close", "code": 1008})
        request = Request(scope, receive)
        try:
            outcome = self._check(request) or await self._read_body(request)
        except ClientDisconnect:
            return None
        if isinstance(outcome, Response):
            return await outcome(scope, receive, send)
        return await self.app(scope, replaying(outcome, receive), send)

    def has_token(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and same_secret(token.strip(), self.token)

    def ask_for_token(self, request: Request) -> Response:
        refusal = _refusal(
            401,
            "invalid_api_key",
            "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN', "
            f"with the token that the server printed or the one in its {TOKEN_VARIABLE}.",
        )
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _check(self, request: Request) -> Response | None:
        host = _authority(request.headers.get("host", ""))
        if not self._knows_host(host):
            return _refusal(
                403,
                "host_not_allowed",
                "This server answers to localhost only. Behind a proxy, pass --allow-host NAME.",
            )
        if not self._trusts_origin(request.headers.get("origin"), host):
            return _refusal(403, "origin_not_allowed", "Requests from the pages of another site are refused.")
        return None if self.has_token(request) else self.ask_for_token(request)

    def _knows_host(self, host: str) -> bool:
        """A site can point its own name at 127.0.0.1, but the browser still sends that name."""
        name = _hostname(host)
        return not self.loopback_only or is_loopback(name) or bool({host, name} & self.allowed_hosts)

    def _trusts_origin(self, origin: str | None, host: str) -> bool:
        if origin is None:
            return True
        scheme, separator, rest = origin.lower().partition("://")
        if separator and scheme not in ("http", "https"):  # A desktop chat client; no site has such an origin.
            return True
        return bool(rest) and (rest == host or rest in self.allowed_hosts)

    async def _read_body(self, request: Request) -> bytes | Response:
        """Read the body here, so that the limit also holds when it comes in chunks with no stated length."""
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and int(stated) > MAX_BODY_BYTES:
            return self._too_large()
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return self._too_large()
        return bytes(body)

    def _too_large(self) -> Response:
        return _refusal(413, "request_too_large", f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")


def replaying(body: bytes, receive: Receive) -> Receive:
    """For the next app, once a request's body has been read."""
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _refusal(status: int, code: str, message: str) -> Response:
    """In OpenAI's shape, which its clients show to the user."""
    return JSONResponse(
        {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}, status
    )


def _authority(address: str) -> str:
    """The `name[:port]` of a Host header or a URL."""
    return address.strip().lower().rpartition("://")[2].rstrip("/")


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
