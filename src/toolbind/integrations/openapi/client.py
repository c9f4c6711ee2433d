"""Sending an API's requests. The user's credentials go to that API's server alone, and are struck from its replies."""

from __future__ import annotations

import json
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, unquote
from urllib.request import getproxies, proxy_bypass

import httpx2

from toolbind._internal.redaction import HIDDEN, bare_url
from toolbind._internal.user_files import MAX_FILE_BYTES, decode
from toolbind.errors import ConfigurationError, ToolException
from toolbind.models.remote.endpoint import is_loopback
from toolbind.tools.run.results import ToolTimeoutError

if TYPE_CHECKING:
    from toolbind.integrations.openapi.serialising import ApiRequest

SECONDS = 100
MAX_ERROR_CHARS = 4_000
_MAX_REDIRECTS = 5
_SHORTEST_SECRET = 6
_SECRET_NAME = re.compile("auth|key|token|secret|cookie|sig|pass|cred|session", re.IGNORECASE)
_USUAL_HEADERS = {"User-Agent": "toolbind", "Accept": "application/json, */*;q=0.8", "Accept-Encoding": "gzip"}
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_READS = ("GET", "HEAD", "OPTIONS")
_FROM_A_GATEWAY = (502, 504)  # The server behind it may have done the work.
_UNKNOWN = "The outcome is unknown: check before you repeat the call."


class HttpError(ToolException):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class ApiClient:
    def __init__(self, headers: Mapping[str, Any] | None, keys: Iterable[tuple[str, str]] = ()) -> None:
        """`keys` are the parameters that the document says hold a key, each as its place and its name."""
        if not isinstance(headers, Mapping | None):
            raise ConfigurationError('headers is a dict, such as {"Authorization": "Bearer ..."}.')
        self._headers = {name.lower(): _header_value(name, value) for name, value in (headers or {}).items()}
        self._keys = {(place, name.lower()) for place, name in keys}

    def supplied(self, server: str) -> set[tuple[str, str]]:
        """The parameters that the model must not set, each as its place and its name in lower case."""
        return self._keys | {(place, name.lower()) for place, name, _ in self._own(server.partition("?")[2])}

    def call(self, server: str, request: ApiRequest) -> Any:
        """The reply as data if it is JSON, else as text, else as bytes."""
        base = read_address(server)
        path, _, fixed = request.path.partition("?")
        supplied = self.supplied(server)

        def allowed(place: str, pairs: list[str]) -> list[str]:  # An object's keys become names.
            return [pair for pair in pairs if (place, unquote(pair.partition("=")[0]).lower()) not in supplied]

        query = "&".join(filter(None, [base.query.decode(), fixed, *allowed("query", request.query)]))
        prefix = base.raw_path.decode().partition("?")[0].rstrip("/")
        target = quote(f"{prefix}/{path.removeprefix('/')}", safe="/%:@!$&'()*+,;=") + (f"?{query}" if query else "")
        headers = httpx2.Headers(self._headers)
        headers.update(request.headers)
        if cookies := allowed("cookie", request.cookies):
            headers["Cookie"] = "; ".join(filter(None, [self._headers.get("cookie"), *cookies]))
        url = base.copy_with(raw_path=quote(target, safe=bytes(range(33, 127))).encode())
        response, content = self._exchange(request.method, url, headers, request.body)
        if not content.strip():
            location = response.headers.get("Location")
            return _status(response) + (f", Location: {self._struck(location, base)}" if location else "")
        try:
            text = self._struck(_text_of(response, content), base)
        except UnicodeError:
            return content
        if "json" in response.headers.get("Content-Type", ""):
            with suppress(ValueError, RecursionError):
                return json.loads(text)
        return text

    def download(self, url: str) -> bytes:
        return self._exchange("GET", read_address(url), httpx2.Headers(self._headers), None)[1]

    def _exchange(
        self, method: str, first: httpx2.URL, headers: httpx2.Headers, body: bytes | None
    ) -> tuple[httpx2.Response, bytes]:
        if first.userinfo:
            credentials = b64encode(f"{first.username}:{first.password}".encode()).decode()
            headers.setdefault("Authorization", f"Basic {credentials}")
        url, deadline = first, time.monotonic() + SECONDS
        for _ in range(_MAX_REDIRECTS + 1):
            response, content = _send(method, url, headers, body, deadline)
            if response.is_success:
                return response, content
            following = _redirect(response, url)
            if following and response.status_code == 303:
                method, body = "GET", None
            if not (following and self._may_follow(method, response.status_code, first, following)):
                break
            if not is_same_server(first, following):
                headers, body = httpx2.Headers(), None
            url = following
        refusal = self._refusal(response, content, first)
        if response.status_code in _FROM_A_GATEWAY and method not in _READS:
            raise ToolTimeoutError(f"{refusal}\n{_UNKNOWN}")
        raise refusal

    def _may_follow(self, method: str, status: int, first: httpx2.URL, following: httpx2.URL) -> bool:
        """A write that became a GET would seem to have worked, and its body is for no other server."""
        is_read = method in ("GET", "HEAD")
        if is_same_server(first, following):
            return is_read or status in (307, 308)
        return is_read and self._struck(str(following), first) == str(following)

    def _refusal(self, response: httpx2.Response, content: bytes, url: httpx2.URL) -> HttpError:
        said = _status(response)
        if response.has_redirect_location:
            said += f", to {bare_url(response.headers['Location'])}, which was not followed"
        if wait := response.headers.get("Retry-After"):
            said += f" (Retry-After: {wait[:40]})"
        with suppress(UnicodeError):
            said = f"{said}: {_text_of(response, content).strip()}".removesuffix(": ")
        said = self._struck(said, url, is_error=True)
        return HttpError(said if len(said) <= MAX_ERROR_CHARS else said[:MAX_ERROR_CHARS] + "…", response.status_code)

    def _struck(self, text: str, url: httpx2.URL, *, is_error: bool = False) -> str:
        """In an error every header counts as a secret, since hiding too much costs less there."""
        secrets = {url.password}
        if url.userinfo:
            secrets.add(b64encode(f"{url.username}:{url.password}".encode()).decode())
        for place, name, value in self._own(url.query.decode()):
            if (place, name.lower()) in self._keys or _SECRET_NAME.search(name) or (is_error and place == "header"):
                secrets.add(value.rpartition(" ")[2])
            if value.startswith("Basic "):
                with suppress(ValueError):
                    secrets.add(b64decode(value[6:]).decode().partition(":")[2])
        for secret in sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True):
            in_json = json.dumps(secret)[1:-1]
            for spelling in {secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="")}:
                text = text.replace(spelling, HIDDEN)
        return text

    def _own(self, query: str) -> list[tuple[str, str, str]]:
        """The place, name and value of all that the user has given."""
        cookies = re.findall(r"([^=;\s]+)=([^;]*)", self._headers.get("cookie", ""))
        by_place = {"header": list(self._headers.items()), "cookie": cookies, "query": parse_qsl(query)}
        return [(place, name, value) for place, pairs in by_place.items() for name, value in pairs]


def read_address(text: object) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, TypeError, UnicodeError):
        url = httpx2.URL(text)  # type: ignore[arg-type]
        if url.scheme in ("http", "https") and url.host:
            return url
    shown = bare_url(text).rpartition("@")[2]
    raise ConfigurationError(f'{shown!r:.100} is not the address of an API, such as "https://api.example.com/v1".')


def is_same_server(first: httpx2.URL, second: httpx2.URL) -> bool:
    """A move from HTTP to HTTPS stays on the server."""
    return (first.host, first.port) == (second.host, second.port) and second.scheme in (first.scheme, "https")


def _header_value(name: object, value: Any) -> str:
    if hasattr(value, "get_secret_value"):
        value = value.get_secret_value()
    if not (isinstance(name, str) and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)):
        raise ConfigurationError("A header's name is one word in ASCII, such as X-API-Key, with no colon.")
    if not (isinstance(value, str) and re.fullmatch(r"[ -~]*", value.strip())):
        raise ConfigurationError(f"The header {name} must be one line of ASCII text. Is it unset, or badly copied?")
    return value.strip()


def _send(
    method: str, url: httpx2.URL, given: httpx2.Headers, body: bytes | None, deadline: float
) -> tuple[httpx2.Response, bytes]:
    """Through a bare transport: a client would log each address, and keep one user's cookies for the next."""
    headers = httpx2.Headers(_USUAL_HEADERS)
    headers.update(given)
    timeout = httpx2.Timeout(max(deadline - time.monotonic(), 0.001), connect=10).as_dict()
    request = httpx2.Request(method, url, headers=headers, content=body, extensions={"timeout": timeout})
    content = bytearray()
    try:
        with closing(_transport(_proxy_for(url)).handle_request(request)) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise ToolException(
                        f"{_status(response)}, with more than {MAX_FILE_BYTES // 10**6} MB. Ask for less."
                    )
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("")
    # The library's own text is left out: it can quote the URL or a header, and so a secret.
    except _NEVER_SENT as error:
        raise ToolException(f"{url.netloc.decode()} cannot be reached ({type(error).__name__}).") from None
    except httpx2.HTTPError as error:
        failed = f"{url.netloc.decode()} gave no whole reply ({type(error).__name__})."
        if method in _READS:
            raise ToolException(failed) from None
        raise ToolTimeoutError(f"{failed} {_UNKNOWN}") from None
    return response, bytes(content)


def _proxy_for(url: httpx2.URL) -> str | None:
    """A proxy, often set for the whole desktop, cannot reach a server on this machine."""
    if is_loopback(url.host) or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    return proxies.get(url.scheme) or proxies.get("all")


@cache
def _transport(proxy: str | None) -> httpx2.HTTPTransport:
    try:
        return httpx2.HTTPTransport(proxy=proxy if not proxy or "://" in proxy else f"http://{proxy}")
    except (ImportError, ValueError):
        raise ConfigurationError(
            "HTTPS_PROXY or ALL_PROXY must start with http://, or with socks5:// after: pip install socksio"
        ) from None


def _redirect(response: httpx2.Response, url: httpx2.URL) -> httpx2.URL | None:
    with suppress(httpx2.InvalidURL, ValueError):
        following = url.join(response.headers["Location"]) if response.has_redirect_location else None
        if following and following.scheme in ("http", "https"):
            return following
    return None


def _status(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()


def _text_of(response: httpx2.Response, content: bytes) -> str:
    """Raises UnicodeError for what is no text."""
    if re.match(r"image/(?!svg)|audio/|video/|application/pdf", response.headers.get("Content-Type", "")):
        raise UnicodeError
    with suppress(LookupError, UnicodeError):
        return decode(content, response.charset_encoding or "utf-8")
    return decode(content)
