"""Reading an OpenAPI document from a file, a URL or a dict."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolbind._internal.redaction import bare_url
from toolbind._internal.user_files import decode, read_text
from toolbind.errors import ConfigurationError, ToolException


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def read_document(source: object, base_url: str | None, headers: Mapping[str, str] | None) -> dict[str, Any]:
    if isinstance(source, Mapping):
        return _checked(dict(source), "The dict")
    if not isinstance(source, str | os.PathLike):
        raise ConfigurationError(f"An OpenAPI document is a path, a URL or a dict, not a {type(source).__name__}.")
    place = str(os.fspath(source))
    if is_url(place):
        text, place = _download(place, base_url, headers), bare_url(place)
    else:
        text = read_text(Path(place).expanduser())
    return _checked(_parsed(text, place), place)


def _download(url: str, base_url: str | None, headers: Mapping[str, str] | None) -> str:
    """A document often lies on another host than its API, so the headers go only to a host that asks for them."""
    from toolbind.integrations.openapi.client import ApiClient, HttpError, is_same_server, read_address

    try:
        try:
            return decode(ApiClient(None).download(url))
        except HttpError as error:
            is_the_api = base_url is None or is_same_server(read_address(base_url), read_address(url))
            if error.status not in (401, 403) or not (headers and is_the_api):
                raise
        return decode(ApiClient(headers).download(url))
    except (ToolException, UnicodeError) as error:
        raise ConfigurationError(f"Cannot read the OpenAPI document at {bare_url(url)}. {error!s:.300}") from None


def _parsed(text: str, place: str) -> Any:
    if text.lstrip().startswith("<"):
        raise ConfigurationError(f"{place} is a web page. Give the document that it shows, often at /openapi.json.")
    if not text.lstrip().startswith("{"):
        from toolbind.integrations.openapi.yaml_text import parse_yaml

        return parse_yaml(text, place)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ConfigurationError(f"{place}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise ConfigurationError(f"{place}: a value is nested too deeply or is too long.") from None


def _checked(document: Any, place: str) -> dict[str, Any]:
    if isinstance(document, dict) and "swagger" in document:
        raise ConfigurationError(f"{place} is Swagger 2.0. Convert it to OpenAPI 3, as with: npx swagger2openapi FILE")
    if not isinstance(document, dict) or not str(document.get("openapi")).startswith("3"):
        raise ConfigurationError(f'{place} is not an OpenAPI 3 document, which has a line such as "openapi": "3.1.0".')
    if not isinstance(document.get("paths"), dict):
        raise ConfigurationError(f'{place} has no "paths", and so no operation.')
    return document
