"""A tool's JSON Schema in the dialect that a provider accepts. Arguments are still checked against the original."""

from __future__ import annotations

import json
import re
from typing import Literal

from toolbind.schema.inlining import flattened
from toolbind.schema.mending import mended
from toolbind.schema.nodes import JSON_TYPES, Schema, has_type, rewritten

Dialect = Literal["standard", "kimi", "gemini", "ollama"]

_RULES = ("default", "format", "pattern", "multipleOf", "uniqueItems")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_EXCLUSIVE_BOUNDS = ("exclusiveMinimum", "exclusiveMaximum")
_CHOICES = ("anyOf", "oneOf", "allOf")
# Regular expressions differ between languages in these: classes of Unicode, anchors, groups, a bracket in a class.
_UNPORTABLE = re.compile(r"\\[pPAZzhkK0-9]|\\[ux]\{|\(\?(?!:)|[*+?}]\+|\[(?:[^\]\\]|\\.)*\[")
_OLLAMA_KEYS = ("type", "description", "enum", "items", "properties", "required", "anyOf")


def in_dialect(schema: Schema, dialect: Dialect) -> Schema:
    schema = with_plain_root(schema)
    if dialect != "standard":
        schema = flattened(schema, keep_cycles=dialect == "kimi")
    rule = {"standard": _with_items, "kimi": _kimi, "gemini": _gemini, "ollama": _ollama}[dialect]
    schema = rewritten(schema, lambda node: rule(_with_portable_patterns(node)))
    return {**schema, "type": "object", "properties": schema.get("properties", {})}


def with_plain_root(schema: Schema) -> Schema:
    """Providers want one object at the root, so the alternatives of a choice there pool their properties."""
    schema = mended(schema)
    if not schema.keys() & {*_CHOICES, "$ref", "not", "enum", "if"}:
        return schema
    schema = flattened({key: value for key, value in schema.items() if value != {}}, keep_cycles=True)
    root = {key: value for key, value in _pooled(schema).items() if key not in ("not", "enum", "if", "then", "else")}
    return {"properties": {}, **root}


def _pooled(node: Schema) -> Schema:
    pooled = {key: value for key, value in node.items() if key not in _CHOICES}
    variants = {name: [part] for name, part in node.get("properties", {}).items()}
    required = list(node.get("required", ()))
    for key in _CHOICES:
        options = [_pooled(part) for part in node.get(key, ()) if isinstance(part, dict)]
        for option in options:
            for name, part in option["properties"].items():
                if name not in node.get("properties", ()) and part not in variants.setdefault(name, []):
                    variants[name].append(part)
        lists = [option["required"] for option in options]
        needed = [name for names in lists for name in names if key == "allOf" or all(name in each for each in lists)]
        required += needed
        if any(set(names) - set(needed) for names in lists):
            ways = "; or ".join(", ".join(names) or "none of these" for names in lists)
            pooled["description"] = f"{pooled.get('description', '')} (Give {ways}.)".lstrip()
    properties = {name: parts[0] if len(parts) == 1 else {"anyOf": parts} for name, parts in variants.items()}
    return {**pooled, "properties": properties, "required": list(dict.fromkeys(required))}


def limited_to(node: Schema, keys: tuple[str, ...]) -> Schema:
    """Keep only `keys`. The rules that are dropped go into the description, so that the model still knows them."""
    if "const" in node:
        node["enum"] = [node["const"]]
    if "oneOf" in node:
        node.setdefault("anyOf", node["oneOf"])
    if "prefixItems" in node and not node.get("items"):
        node["items"] = {"anyOf": node["prefixItems"]}
    dropped = [key for key in (*_RULES, *_BOUNDS, *_EXCLUSIVE_BOUNDS) if node.get(key) is not None and key not in keys]
    _move_to_description(node, dropped)
    return {key: value for key, value in node.items() if key in keys}


def _move_to_description(node: Schema, keys: list[str]) -> None:
    if keys:
        notes = ", ".join(f"{key}: {json.dumps(node.pop(key), ensure_ascii=False)}" for key in keys)
        node["description"] = f"{node.get('description', '')} ({notes})".lstrip()


def _with_portable_patterns(node: Schema) -> Schema:
    if _UNPORTABLE.search(node.get("pattern", "")):
        _move_to_description(node, ["pattern"])
    if any(map(_UNPORTABLE.search, node.get("patternProperties", ()))):
        del node["patternProperties"]
        node["additionalProperties"] = True
    return node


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
    if not all(isinstance(value, str) and value for value in node.get("enum", ())):
        kinds = list(dict.fromkeys(JSON_TYPES.get(type(value), "string") for value in node["enum"]))
        node.setdefault("type", kinds[0] if len(kinds) == 1 else kinds)
        _move_to_description(node, ["enum"])
    if "required" in node:
        node["required"] = [name for name in node["required"] if name in node.get("properties", ())]
    if has_type(node, "array") and not (isinstance(node.get("items"), dict) and node["items"]):
        node["items"] = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "object")]}
    return node


def _ollama(node: Schema) -> Schema:
    return limited_to(node, _OLLAMA_KEYS)
