"""Plain stand-ins for parameter names that a provider refuses, such as `filter[id]` or Chinese ones."""

from __future__ import annotations

import re
import zlib
from typing import Any

from toolbind.schema.nodes import Schema, follow, rewritten

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}")


class Renaming:
    """False if the schema needs none. Keys of free-form objects are never touched."""

    def __init__(self, schema: Schema) -> None:
        self._original = schema
        names: dict[str, None] = {}

        def collect(node: Schema) -> Schema:
            names.update(dict.fromkeys(node.get("properties", ())))
            return node

        rewritten(schema, collect)
        self._stand_ins: dict[str, str] = {}
        taken = set(names)
        for name in names:
            if not _PLAIN.fullmatch(name):
                self._stand_ins[name] = _stand_in(name, taken)
                taken.add(self._stand_ins[name])
        self._real_names = {stand_in: name for name, stand_in in self._stand_ins.items()}
        self.schema = rewritten(schema, self._renamed) if self else schema

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def to_wire(self, args: object) -> Any:
        return _with_keys(args, [self._original], self._original, self._stand_ins)

    def from_wire(self, args: object) -> Any:
        return _with_keys(args, [self.schema], self.schema, self._real_names)

    def _renamed(self, node: Schema) -> Schema:
        if "required" in node:
            node["required"] = [self._stand_ins.get(name, name) for name in node["required"]]
        if "properties" in node:
            node["properties"] = {
                self._stand_ins.get(name, name): _labelled(part, name) if name in self._stand_ins else part
                for name, part in node["properties"].items()
            }
        return node


def _stand_in(name: str, taken: set[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    if name.isascii() and _PLAIN.fullmatch(plain) and plain not in taken:
        return plain
    return f"p_{plain[:50]}_{zlib.crc32(name.encode(errors='replace')):08x}".replace("__", "_")


def _labelled(part: object, name: str) -> Any:
    """The name carried a meaning that its stand-in may have lost."""
    if not isinstance(part, dict):
        return part
    return {**part, "description": f"{name}: {part.get('description', '')}".removesuffix(": ")}


def _with_keys(value: object, nodes: list[Any], root: Schema, names: dict[str, str]) -> Any:
    if not isinstance(value, dict | list):
        return value
    options = _options(nodes, root)
    if isinstance(value, list):
        items = [part for option in options for part in (option.get("items"), *option.get("prefixItems", ()))]
        return [_with_keys(item, items, root, names) for item in value]
    result = {}
    for key, item in value.items():
        listed = [option["properties"][key] for option in options if key in option.get("properties", ())]
        inner = listed or [option.get("additionalProperties") for option in options]
        # Given under both names, it keeps both, and validation refuses it.
        new_key = names[key] if listed and key in names and names[key] not in value else key
        result[new_key] = _with_keys(item, inner, root, names)
    return result


def _options(nodes: list[Any], root: Schema) -> list[Schema]:
    found: dict[int, Schema] = {}
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict) and id(node) not in found:
            found[id(node)] = node
            waiting += [part for key in ("anyOf", "oneOf", "allOf") for part in node.get(key, ())]
            waiting.append(follow(node.get("$ref"), root))
    return list(found.values())
