"""From a document to tools: which operations, under which names, at which address."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any
from urllib.parse import urljoin

from toolbind.errors import ConfigurationError, ToolDefinitionError
from toolbind.events import logger
from toolbind.integrations.openapi.client import ApiClient, read_address
from toolbind.integrations.openapi.document import is_url, read_document
from toolbind.integrations.openapi.operations import Operation, operations_of, resolved
from toolbind.integrations.openapi.schemas import reply_schema, shortened
from toolbind.integrations.openapi.serialising import write_request
from toolbind.integrations.openapi.signatures import OperationSignature, is_json
from toolbind.schema.nodes import Schema
from toolbind.tools import Tool

_DESCRIPTION_CHARS = 300
_ODD_DOCUMENT = (ToolDefinitionError, AttributeError, LookupError, TypeError, ValueError, RecursionError)


def load_openapi(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
) -> list[Tool]:
    """One tool for each operation of an OpenAPI 3.0 or 3.1 document. All but reads need approval.

    Args:
        source: The document: a path, a URL or a dict. JSON or YAML.
        base_url: The API's address, in place of the document's `servers`. Its query goes with every request.
        headers: Sent with every request, and hidden from the model.
        include: The operations to take: each an `operationId`, a tag or "GET /pets/{id}". `*` matches any text.
        exclude: Those to leave out, in the same form.
    """
    if base_url is not None:
        read_address(base_url)
    document = read_document(source, base_url, headers)
    client = ApiClient(headers, _keys(document))
    operations = operations_of(document)
    paths = list(dict.fromkeys(operation.path for operation in operations))
    chosen = operations if include is None else _matching(operations, include, "include")
    left_out = {operation.name for operation in _matching(operations, exclude or (), "exclude")}
    origin = source if isinstance(source, str) and is_url(source) else ""
    tools = []
    for operation in chosen:
        if operation.name in left_out:
            continue
        try:
            tools.append(_tool(operation, document, base_url or _server(operation, origin), client, paths))
        except _ODD_DOCUMENT as error:
            logger.warning("The operation %.80r is left out, since it cannot be read: %.300s", operation.name, error)
    if not tools:
        raise ConfigurationError("The OpenAPI document has no operation left to make a tool of.")
    return tools


def _matching(operations: list[Operation], patterns: str | Iterable[str], option: str) -> list[Operation]:
    """A misspelt `exclude` would leave its operation within reach, so each pattern must match."""
    names: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        found = [
            operation.name
            for operation in operations
            if any(label == pattern or fnmatchcase(label, str(pattern)) for label in operation.labels)
        ]
        if not found:
            some = ", ".join(operation.name for operation in operations[:10])
            raise ConfigurationError(
                f'{option}={pattern!r:.80} matches no operation. Give an operationId, a tag or "GET /path". '
                f"The operations start with: {some}."
            )
        names.update(found)
    return [operation for operation in operations if operation.name in names]


def _keys(document: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The headers, cookies and query parameters in which the API takes a key."""
    components = document.get("components")
    schemes = components.get("securitySchemes") if isinstance(components, dict) else None
    given = schemes.values() if isinstance(schemes, dict) else ()
    return [(str(each.get("in")), str(each["name"])) for each in given if isinstance(each, dict) and "name" in each]


def _server(operation: Operation, origin: str) -> str:
    """Empty if the document gives no whole address, which `lint` and `eval` can do without."""
    server = operation.servers[0] if operation.servers else {}
    url = str(server.get("url", "/"))
    for name, variable in (server.get("variables") or {}).items():
        url = url.replace(f"{{{name}}}", str(variable.get("default", "")))
    url = urljoin(origin, url)
    return url if is_url(url) else ""


def _tool(operation: Operation, document: Mapping[str, Any], server: str, client: ApiClient, paths: list[str]) -> Tool:
    signature = OperationSignature(operation, document, client.supplied(server))

    def call(**arguments: Any) -> Any:
        if not server:
            raise ConfigurationError(
                'The OpenAPI document has no address under "servers". Add one, or give load_openapi a base_url.'
            )
        return client.call(server, write_request(operation, signature, arguments, paths))

    tool = Tool(
        operation.name,
        call,
        _description(operation),
        args_schema=signature.schema,
        handle_tool_error=True,
        idempotent=operation.is_read,
        needs_approval=not operation.is_read,
        shares=[] if operation.is_read else ["openapi"],
        tags=operation.tags,
        metadata={"method": operation.method, "path": operation.path},
    )
    tool.defined_at = None
    vars(tool)["_result_schema"] = partial(_reply_of, operation, document)
    return tool


def _reply_of(operation: Operation, document: Mapping[str, Any]) -> Schema:
    with suppress(*_ODD_DOCUMENT):
        for status, reply in operation.fields["responses"].items():
            content = resolved(reply, document).get("content", {}) if str(status).startswith("2") else {}
            for media_type in filter(is_json, content):
                return reply_schema(content[media_type]["schema"], document)
    return {}


def _description(operation: Operation) -> str:
    summary = shortened(operation.fields.get("summary"), _DESCRIPTION_CHARS)
    details = shortened(operation.fields.get("description"), _DESCRIPTION_CHARS)
    if summary and not details.lower().startswith(summary.lower()):
        details = f"{re.sub(r'[.。]$', '', summary)}. {details}".strip()
    text = details or f"{operation.method} {operation.path}"
    return f"Deprecated. {text}" if operation.fields.get("deprecated") is True else text
