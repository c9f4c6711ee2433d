"""The page's files, and how a browser gets in.

The link carries the token once. The page then keeps it in its own storage and sends it as a header, which no other site
can do. A cookie admits the browser to the static files and to nothing else, since cookies also go to other ports.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from toolbind.integrations._http_guard import HttpGuard, same_secret
from toolbind.web.failures import not_found

# Not `mimetypes`: on Windows it asks the registry, which may call a script text/plain.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_PAGE_POLICY = (
    f"{_POLICY}; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"strict-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-dns-prefetch-control", b"off"),
]
_COOKIE_SECONDS = 30 * 24 * 3600


async def static_file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    if name not in _files():
        raise not_found("such file")
    return Response(_files()[name], 200, {"content-security-policy": _PAGE_POLICY}, _MEDIA_TYPES[Path(name).suffix])


class PageGuard(HttpGuard):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                if scope["path"] == "/" and message["status"] == 200:
                    name, value = self._cookie(Request(scope))
                    cookie = f"{name}={value}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Strict"
                    message["headers"].append((b"set-cookie", cookie.encode()))
            await send(message)

        await super().__call__(scope, receive, send_with_headers)

    def has_token(self, request: Request) -> bool:
        if super().has_token(request):
            return True
        path = request.scope["path"]
        if path == "/" and "token" in request.query_params:
            return same_secret(request.query_params["token"].strip(), self.token)
        name, value = self._cookie(request)
        return (path == "/" or path.startswith("/static/")) and same_secret(request.cookies.get(name, ""), value)

    def ask_for_token(self, request: Request) -> Response:
        if request.scope["path"] != "/":
            return super().ask_for_token(request)
        page = _files()["sign-in.html"]
        if "token" in request.query_params:
            page = page.replace(b'role="alert" hidden', b'role="alert"')
        style = re.split(rb"</?style>", page)[1]
        digest = base64.b64encode(hashlib.sha256(style.replace(b"\r\n", b"\n")).digest()).decode()
        policy = f"{_POLICY}; style-src 'sha256-{digest}'; img-src data:"
        return Response(page, 401, {"content-security-policy": policy}, "text/html")

    def _cookie(self, request: Request) -> tuple[str, str]:
        """Named after the port, for two servers on one host. Its value does not reveal the token."""
        port = (request.scope.get("server") or ("", ""))[1]
        return f"toolbind-{port}", hmac.new(self.token.encode(), b"toolbind page", "sha256").hexdigest()


@cache
def _files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("static")
    paths = [path for path in folder.rglob("*") if path.suffix in _MEDIA_TYPES]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
