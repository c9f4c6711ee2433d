"""A tool's JSON Schema in the dialect that a provider accepts. Arguments are still checked against the original."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, Literal

from toolbind.schema.nodes import Schema, follow, has_type, map_subschemas

Dialect = Literal["standard", "kimi", "gemini", "ollama"]

_MAX_INLINED = 500  # References can multiply: a few lines may stand for millions.
_RULES = ("default", "format", "pattern", "multipleOf", "uniqueItems")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_EXCLUSIVE_BOUNDS = ("exclusiveMinimum", "exclusiveMaximum")
_OLLAMA_KEYS = ("type", "description", "enum", "items", "properties", "required", "anyOf")


def in_dialect(schema: Schema, dialect: Dialect) -> Schema:
    if dialect != "standard":
        schema = inlined(schema, keep_cycles=dialect == "kimi")
    rule = {"standard": _with_items, "kimi": _kimi, "gemini": _gemini, "ollama": _ollama}[dialect]
    schema = rewritten(schema, rule)
    return {**schema, "type": "object", "properties": schema.get("properties", {})}


def rewritten(schema: Schema, rule: Callable[[Schema], Schema]) -> Schema:
    """Apply `rule` to a copy of every schema inside `schema`, innermost first."""
    return rule(map_subschemas(schema, lambda part: rewritten(part, rule)))


def inlined(schema: Schema, *, keep_cycles: bool) -> Schema:
    """Replace references by what they point to. A cycle stays under `$defs`, or becomes a free-form object."""
    kept: dict[str, str] = {}
    expansions = 0

    def expand(node: Any, path: tuple[str, ...]) -> Any:
        nonlocal expansions
        rest = {key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions")}
        rest = map_subschemas(rest, lambda part: expand(part, path))
        if len(rest.get("allOf", ())) == 1 and isinstance(rest["allOf"][0], dict):
            rest = {**rest.pop("allOf")[0], **rest}
        reference = node.get("$ref")
        target = follow(reference, schema)
        if target is None:
            return rest
        expansions += 1
        if reference not in path and expansions <= _MAX_INLINED:
            return {**expand(target, (*path, str(reference))), **rest}
        if keep_cycles:
            return {"$ref": "#/$defs/" + kept.setdefault(str(reference), f"shape{len(kept) + 1}")}
        return {"type": target.get("type", "object"), **rest}

    result: Schema = expand(schema, ("#",))
    definitions: Schema = {}
    while missing := [(reference, name) for reference, name in kept.items() if name not in definitions]:
        definitions.update({name: expand(follow(ref, schema), tuple(kept)) for ref, name in missing})
    return {**result, "$defs": definitions} if definitions else result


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
