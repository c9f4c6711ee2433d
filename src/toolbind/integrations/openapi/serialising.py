"""Arguments as an HTTP request, in the styles that OpenAPI defines. No value can change the request's structure."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from toolbind.errors import ToolArgumentError
from toolbind.integrations.openapi.operations import Operation
from toolbind.integrations.openapi.signatures import (
    FORM,
    MULTIPART,
    PLACEHOLDER,
    OperationParameter,
    OperationSignature,
    is_json,
)

_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_RESERVED_BUT_HARMLESS = ":/?@!$'()*,"
_PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))
_escaped = partial(quote, safe="", errors="replace")


class ApiRequest(NamedTuple):
    method: str
    path: str
    query: list[str]
    headers: dict[str, str]
    cookies: list[str]
    body: bytes | None


def write_request(
    operation: Operation, signature: OperationSignature, arguments: Mapping[str, Any], paths: Iterable[str]
) -> ApiRequest:
    """`paths` are all those of the document."""
    segments: dict[str, str] = {}
    query: list[str] = []
    cookies: list[str] = []
    headers: dict[str, str] = {}
    in_body: list[tuple[OperationParameter, Any]] = []
    for name, value in arguments.items():
        parameter = signature.parameters.get(name) or OperationParameter("body", name, {})
        if parameter.place.endswith("body"):
            in_body.append((parameter, value))
            continue
        if value is None:
            continue
        if any(map(is_json, parameter.fields.get("content") or ())):
            value = _json(value)
        if parameter.place == "path":
            segments[parameter.name] = _in_path(parameter, value)
        elif parameter.place == "header":
            headers[parameter.name] = _in_header(parameter, value)
        else:
            (query if parameter.place == "query" else cookies).extend(_in_query(parameter, value))
    body = None
    if in_body or signature.needs_body:
        headers["Content-Type"], body = _body(signature, in_body)
    return ApiRequest(operation.method, _path(operation.path, segments, paths), query, headers, cookies, body)


def _path(template: str, segments: dict[str, str], paths: Iterable[str]) -> str:
    def filled(match: re.Match[str]) -> str:
        if not (text := segments.get(match[1])):
            raise ToolArgumentError(f"Invalid arguments: {match[1]} is part of the address, so it cannot be empty.")
        return text

    path = PLACEHOLDER.sub(filled, template.partition("#")[0])  # Some documents tell operations apart by a fragment.
    if not {".", ".."}.isdisjoint(path.split("/")):
        raise ToolArgumentError('Invalid arguments: "." and ".." cannot be sent as a part of the address.')
    decoded = unquote(path)
    if decoded.count("/") > path.count("/"):  # Many servers, FastAPI among them, decode %2F before they route.
        readings = {decoded.rstrip("/"), posixpath.normpath(decoded)}
        for other in paths:
            pattern = "[^/]+".join(map(re.escape, PLACEHOLDER.split(other.rstrip("/"))[::2]))
            if other != template and any(re.fullmatch(pattern, reading) for reading in readings):
                raise ToolArgumentError(f'Invalid arguments: with its "/", a value would lead to {other} instead.')
    return path


def _in_path(parameter: OperationParameter, value: Any) -> str:
    style, explode = parameter.fields.get("style"), parameter.fields.get("explode", False)
    parts = _parts(value, _escaped, explode)
    if style == "label":
        return "." + ("." if explode else ",").join(parts)
    if style != "matrix":
        return ",".join(parts)
    if explode and isinstance(value, dict):
        return "".join(f";{part}" for part in parts)
    return "".join(f";{_escaped(parameter.name)}={part}" for part in (parts if explode else [",".join(parts)]))


def _in_header(parameter: OperationParameter, value: Any) -> str:
    text = ",".join(_parts(value, str, parameter.fields.get("explode", False)))
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ToolArgumentError(f"Invalid arguments: {parameter.name} is a header, so it must be one line of text.")
    return quote(text.strip(), safe=_PRINTABLE_ASCII, errors="replace")


def _in_query(parameter: OperationParameter, value: Any) -> list[str]:
    """The `name=value` pairs for a query, a form or cookies."""
    name, style = _escaped(parameter.name), parameter.fields.get("style", "form")
    if style == "deepObject":
        return list(_bracketed(name, value))
    explode = parameter.fields.get("explode", style == "form")
    escape = partial(_escaped, safe=_RESERVED_BUT_HARMLESS if parameter.fields.get("allowReserved") else "")
    parts = _parts(value, escape, explode)
    if not explode:
        return [f"{name}={_SEPARATORS.get(style, ',').join(parts)}"]
    return parts if isinstance(value, dict) else [f"{name}={part}" for part in parts]


def _bracketed(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}%5B{_escaped(str(key))}%5D", item)
    elif value is not None:
        yield f"{name}={_escaped(_text(value))}"


def _parts(value: Any, escape: Callable[[str], str], explode: bool) -> list[str]:
    """A list's items, an object's keys and values, or the one value."""
    if not isinstance(value, dict):
        return [escape(_text(item)) for item in (value if isinstance(value, list) else [value]) if item is not None]
    pairs = [(escape(str(key)), escape(_text(item))) for key, item in value.items() if item is not None]
    return ["=".join(pair) for pair in pairs] if explode else [part for pair in pairs for part in pair]


def _body(signature: OperationSignature, given: list[tuple[OperationParameter, Any]]) -> tuple[str, bytes]:
    media_type = signature.media_type
    whole: Any = {parameter.name: value for parameter, value in given}
    if given and given[0][0].place == "whole body":
        whole = given[0][1]
        fields = whole.items() if isinstance(whole, dict) else ()
        given = [(OperationParameter("body", name, {}), value) for name, value in fields]
    given = [(parameter, value) for parameter, value in given if value is not None]
    if is_json(media_type):
        text = _json(whole)
    elif not isinstance(whole, dict):
        text = _text(whole)
    elif media_type.startswith(FORM):
        text = "&".join(pair for parameter, value in given for pair in _in_query(parameter, value))
    else:
        boundary = os.urandom(16).hex()
        media_type = f"{MULTIPART}; boundary={boundary}"
        parts = [part for field, value in given for part in _form_parts(field, value, field.name in signature.files)]
        text = "".join(f"--{boundary}\r\n{part}\r\n" for part in parts) + f"--{boundary}--\r\n"
    return media_type, text.encode(errors="replace")


def _form_parts(parameter: OperationParameter, value: Any, is_file: bool) -> Iterator[str]:
    """An upload is the text that the model wrote. No file of this machine is ever read."""
    name = re.sub(r'["\r\n]', lambda match: _escaped(match[0]), parameter.name)
    head = f'Content-Disposition: form-data; name="{name}"' + (f'; filename="{name}"' if is_file else "")
    for item in value if isinstance(value, list) else [value]:
        kind = "\r\nContent-Type: application/json" if isinstance(item, dict | list) else ""
        yield f"{head}{kind}\r\n\r\n{_text(item)}"


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # To a schema, 3.0 is an integer.
        value = int(value)
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
