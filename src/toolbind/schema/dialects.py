"""A tool's JSON Schema in the dialect that a provider accepts. Arguments are still checked against the original."""

from __future__ import annotations

import json
from typing import Literal

from toolbind.schema.inlining import flattened
from toolbind.schema.nodes import Schema, has_type, rewritten

Dialect = Literal["standard", "kimi", "gemini", "ollama"]

_RULES = ("default", "format", "pattern", "multipleOf", "uniqueItems")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_EXCLUSIVE_BOUNDS = ("exclusiveMinimum", "exclusiveMaximum")
_OLLAMA_KEYS = ("type", "description", "enum", "items", "properties", "required", "anyOf")


def in_dialect(schema: Schema, dialect: Dialect) -> Schema:
    if dialect != "standard":
        schema = flattened(schema, keep_cycles=dialect == "kimi")
    rule = {"standard": _with_items, "kimi": _kimi, "gemini": _gemini, "ollama": _ollama}[dialect]
    schema = rewritten(schema, rule)
    return {**schema, "type": "object", "properties": schema.get("properties", {})}


def limited_to(node: Schema, keys: tuple[str, ...]) -> Schema:
    """Keep only `keys`. The rules that are dropped go into the description, so that the model still knows them."""
    if "const" in node:
        node["enum"] = [node["const"]]
    if "oneOf" in node:
        node.setdefault("anyOf", node["oneOf"])
    if "prefixItems" in node and not node.get("items"):
        node["items"] = {"anyOf": node["prefixItems"]}
    dropped = [key for key in (*_RULES, *_BOUNDS, *_EXCLUSIVE_BOUNDS) if node.get(key) is not None and key not in keys]
    if dropped:
        notes = ", ".join(f"{key}: {json.dumps(node[key], ensure_ascii=False)}" for key in dropped)
        node["description"] = f"{node.get('description', '')} ({notes})".lstrip()
    return {key: value for key, value in node.items() if key in keys}


def _with_items(node: Schema) -> Schema:
    if has_type(node, "array"):
        node.setdefault("items", {})
    return node


def _kimi(node: Schema) -> Schema:
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    if "anyOf" in node and "type" in node:
        kind = node.pop("type")
        node["anyOf"] = [
            part if not isinstance(part, dict) or "$ref" in part else {"type": kind, **part} for part in node["anyOf"]
        ]
    return _with_items(node)


def _gemini(node: Schema) -> Schema:
    node = limited_to(node, (*_OLLAMA_KEYS, *_BOUNDS))
    if has_type(node, "array") and not (isinstance(node.get("items"), dict) and node["items"]):
        node["items"] = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "object")]}
    return node


def _ollama(node: Schema) -> Schema:
    return limited_to(node, _OLLAMA_KEYS)
