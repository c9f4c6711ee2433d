"""Where a request goes: the address in ASCII, and the certificates that are trusted."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urlsplit

from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    import ssl

_USUAL_PORTS = {"http": 80, "https": 443}


class Target(NamedTuple):
    scheme: str
    host: str
    port: int
    authority: str
    """As the Host header has it."""
    path: str
    """With its query."""

    @property
    def server(self) -> str:
        return f"{self.scheme}://{self.authority}"


@lru_cache(maxsize=256)
def target_of(url: str) -> Target:
    parts = urlsplit(url)
    try:
        host = (parts.hostname or "").encode("idna").decode()
    except UnicodeError:
        raise ConfigurationError(f"{parts.hostname!r}, in base_url, is not a valid host name.") from None
    authority = f"[{host}]" if ":" in host else host
    if parts.port:
        authority += f":{parts.port}"
    path = quote(f"{parts.path or '/'}?{parts.query}".rstrip("?"), safe="/?%:@!$&'()*+,;=")
    return Target(parts.scheme, host, parts.port or _USUAL_PORTS[parts.scheme], authority, path)


@cache
def tls_context() -> ssl.SSLContext:
    """The system's certificates, or those in SSL_CERT_FILE or SSL_CERT_DIR, exactly as httpx2 finds them."""
    from httpcore2 import default_ssl_context

    try:
        return default_ssl_context()
    except OSError as error:
        raise ConfigurationError(f"The certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None
