"""The operations that a document lists, each under a name of its own."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from toolbind.errors import ToolDefinitionError
from toolbind.events import logger
from toolbind.schema.nodes import follow

_READS = ("GET", "HEAD", "OPTIONS")
_METHODS = (*_READS, "POST", "PUT", "PATCH", "DELETE")
_MOST_HOPS = 20


class Operation(NamedTuple):
    name: str
    method: str
    path: str
    fields: dict[str, Any]
    """The operation, as the document has it."""
    path_fields: dict[str, Any]
    """What it shares with the other operations of its path."""
    servers: list[dict[str, Any]]

    @property
    def is_read(self) -> bool:
        return self.method in _READS

    @property
    def tags(self) -> list[str]:
        tags = self.fields.get("tags")
        return list(map(str, tags)) if isinstance(tags, list) else []

    @property
    def labels(self) -> list[str]:
        """What `include` and `exclude` may call it."""
        given_id = str(self.fields.get("operationId") or self.name)
        return [self.name, given_id, self.method, self.path, f"{self.method} {self.path}", *self.tags]


def operations_of(document: Mapping[str, Any]) -> list[Operation]:
    operations: dict[str, Operation] = {}
    for path, given in document["paths"].items():
        if str(path).startswith("x-") or not isinstance(given, dict):
            continue
        try:
            item = resolved(given, document)
        except ToolDefinitionError as error:
            logger.warning("The path %.80r is left out, since it cannot be read: %s", path, error)
            continue
        for key, fields in item.items():
            if (method := str(key).upper()) in _METHODS and isinstance(fields, dict):
                name = _plain_name(fields.get("operationId")) or _plain_name(f"{method.lower()} {path}")
                name = unused_name(name, operations)
                servers = fields.get("servers") or item.get("servers") or document.get("servers") or []
                operations[name] = Operation(name, method, str(path), fields, item, servers)
    return list(operations.values())


def resolved(node: dict[str, Any], document: Mapping[str, Any]) -> dict[str, Any]:
    """What a `$ref` names, with the fields that stand beside it."""
    for _ in range(_MOST_HOPS):
        if "$ref" not in node:
            return node
        target = follow(node["$ref"], cast("dict[str, Any]", document))
        if target is None:
            raise ToolDefinitionError(f"{node['$ref']!r:.100} is not in the document, and nothing outside is fetched.")
        node = {**target, **{key: value for key, value in node.items() if key != "$ref"}}
    raise ToolDefinitionError(f"{node.get('$ref')!r:.100} refers to itself.")


def unused_name(name: str, taken: Mapping[str, object]) -> str:
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused


def _plain_name(text: object) -> str:
    """MCP allows no other signs in a name."""
    return "_".join(re.findall(r"[\w.-]+", str(text or "")))
