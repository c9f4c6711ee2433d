"""The one HTTP helper of the network tools: a deadline, a cap on the reply, and failures as messages."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from toolbind.errors import ToolException

if TYPE_CHECKING:
    import ssl

    import httpx2

DEFAULT_TIMEOUT = 10.0
MAX_REPLY_BYTES = 2_000_000
USER_AGENT = "toolbind/0.1 (Python tool-calling library)"

_MAX_REDIRECTS = 3
_MAX_RETRY_WAIT = 3


def setting(value: str | None, variable: str, default: str = "") -> str:
    """An option given in code, else in the environment, else its default."""
    return (value or os.environ.get(variable) or default).strip()


@contextmanager
def reading_reply(service: str) -> Iterator[None]:
    """Wrap the code that picks a reply apart, so that one of another shape becomes a message."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ToolException(f"{service} sent a reply that cannot be read. Try again later.") from error


@dataclass(frozen=True)
class OutsideService:
    name: str
    base_url: str = field(repr=False)
    timeout: float
    api_key: str = field(default="", repr=False)
    user_agent: str = USER_AGENT
    advice: Mapping[int, str] = field(default_factory=dict)
    """What to do about an HTTP status that has a special meaning for this service."""

    def json(self, path: str, params: Mapping[str, Any] | None = None, *, body: Any = None) -> Any:
        content = self.read(path, params, body=body)
        with reading_reply(self.name):
            return json.loads(content)

    def read(self, path: str, params: Mapping[str, Any] | None = None, *, body: Any = None) -> bytes:
        """GET, or POST if there is a JSON `body`."""
        import httpx2

        deadline = time.monotonic() + self.timeout
        method = "GET" if body is None else "POST"
        headers = {"User-Agent": self.user_agent}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        try:
            url = httpx2.URL(self.base_url.rstrip("/") + path)
            with _client(url) as client:
                request = client.build_request(method, url, params=params, json=body, headers=headers)
                response, content = self._exchange(client, request, deadline)
                wait = _retry_after(response)
                if wait is not None and wait <= min(_MAX_RETRY_WAIT, (deadline - time.monotonic()) / 2):
                    time.sleep(wait)
                    response, content = self._exchange(client, request, deadline)
        # The library's own text is left out: it can quote the URL or a header, and so a secret.
        except (httpx2.TimeoutException, TimeoutError):
            raise ToolException(f"{self.name} timed out after {self.timeout:g} s. Try again later.") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeError):
            raise ToolException(
                f"No request to {self.name} can be made. Check its base URL and key, or send shorter, plain text."
            ) from None
        except httpx2.HTTPError as error:
            kind = type(error).__name__
            raise ToolException(f"{self.name} cannot be reached ({kind}). Try again later.") from None
        if not response.is_success:
            raise self._refusal(response, content)
        return content

    def _exchange(
        self, client: httpx2.Client, request: httpx2.Request, deadline: float
    ) -> tuple[httpx2.Response, bytes]:
        import httpx2

        for _ in range(_MAX_REDIRECTS + 1):  # Followed here, since the client would read their bodies without a cap.
            request.extensions["timeout"] = httpx2.Timeout(max(deadline - time.monotonic(), 0.001)).as_dict()
            with closing(client.send(request, stream=True)) as response:
                if response.next_request is None:
                    return response, self._content(response, deadline)
                request = response.next_request
        raise ToolException(f"{self.name} keeps redirecting. Check its base URL.")

    def _content(self, response: httpx2.Response, deadline: float) -> bytes:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise ToolException(f"{self.name} sent more than {MAX_REPLY_BYTES // 10**6} MB. Ask for less.")
            if time.monotonic() > deadline:
                raise TimeoutError
        return bytes(content)

    def _refusal(self, response: httpx2.Response, content: bytes) -> ToolException:
        status, wait = response.status_code, _retry_after(response)
        reason = _reason(content)
        if self.api_key:
            reason = reason.replace(self.api_key, "[key]")
        said = f"HTTP {status}: {reason[:200]}" if reason else f"HTTP {status}"
        later = "Try again later." if wait is None else f"Try again in {wait} s."
        if status == 429:
            return ToolException(f"{self.name}'s rate limit is reached ({said}). {later}")
        advice = self.advice.get(status, later if status >= 500 else "Do not repeat the same call.")
        return ToolException(f"{self.name} failed ({said}). {advice}")


def _client(url: httpx2.URL) -> httpx2.Client:
    import httpx2

    from toolbind.models.remote.endpoint import is_loopback

    try:  # A proxy, often set for the whole desktop, cannot reach a server on this machine.
        return httpx2.Client(verify=_certificates(), trust_env=not is_loopback(url.host))
    except (ImportError, ValueError):
        raise ToolException(
            "The proxy in HTTPS_PROXY or ALL_PROXY cannot be used. "
            "It must start with http://, or with socks5:// after: pip install socksio"
        ) from None


@cache
def _certificates() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _retry_after(response: httpx2.Response) -> int | None:
    seconds = response.headers.get("Retry-After", "")
    return int(seconds[:9]) if response.status_code in (429, 503) and seconds.isdecimal() else None


def _reason(content: bytes) -> str:
    """The service's own words, from wherever in a JSON error it keeps them."""
    try:
        found = json.loads(content)
    except (ValueError, RecursionError):
        return ""
    while isinstance(found, dict):
        found = next(
            (found[key] for key in ("reason", "message", "description", "detail", "error") if key in found), ""
        )
    return " ".join(found.split()) if isinstance(found, str) else ""
