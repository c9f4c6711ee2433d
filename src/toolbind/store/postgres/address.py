"""Where a server is, from a URL or from an application's connection. No error here shows a password."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from toolbind.errors import ConfigurationError

_SCHEME = re.compile(r"^postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)  # SQLAlchemy's URLs name a driver.
_UNREADABLE = (
    "Cannot read the address of the PostgreSQL server. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with only "
    "libpq's options after a '?'. In a password, write @ as %40, / as %2F, % as %25 and a space as %20."
)


def parameters_of(given: Any, owner: str) -> dict[str, Any]:
    """libpq's parameters. A connection or a pool only names the server, and is not used."""
    if isinstance(given, str) and given.strip():
        return _parse(given.strip())
    if isinstance(given, psycopg.BaseConnection) and not given.closed:
        return {**given.info.get_parameters(), "password": given.info.password}
    if isinstance(getattr(given, "conninfo", None), str) and isinstance(given.kwargs, dict | None):
        return _parse(given.conninfo) | only_libpq(given.kwargs or {})
    kind = "an empty text" if isinstance(given, str) else f"this {type(given).__name__}"
    raise ConfigurationError(
        f'{owner} takes a URL such as "postgresql://user:password@host/database", or an open psycopg connection or '
        f"pool, not {kind}."
    )


def only_libpq(options: dict[str, Any]) -> dict[str, Any]:
    """Without psycopg's own, such as `row_factory`."""
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.parse(b"")}
    return {name: value for name, value in options.items() if name in known}


def name_of(parameters: dict[str, Any]) -> str:
    port = f":{parameters['port']}" if parameters.get("port") else ""
    return f"postgresql://{parameters.get('host', '')}{port}/{parameters.get('dbname', '')}"


def _parse(text: str) -> dict[str, Any]:
    text, is_url = _SCHEME.subn("postgresql://", text)
    with suppress(psycopg.Error, UnicodeError):  # libpq's own message would quote the text.
        parameters = conninfo_to_dict(text)
        if not is_url or not _has_stray_password(text):
            return parameters
    raise ConfigurationError(_UNREADABLE)


def _has_stray_password(url: str) -> bool:
    """After a bare @ or /, libpq takes the rest of a password for the host or the database, which errors show."""
    place = re.sub(r"^[^@/]*@", "", url.removeprefix("postgresql://"))
    hosts, _, query = place.partition("?")
    has_bad_port = re.search(r":(?!\d*(?:,|$))", re.sub(r"\[.*?\]", "", hosts.partition("/")[0]))
    return "@" in hosts or bool(has_bad_port) or bool(re.search("@[^&]*/", query))
