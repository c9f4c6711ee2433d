"""JSON Schemas in the form that models read best: no titles, and references written out in place."""

from __future__ import annotations

from collections.abc import Callable
from types import NoneType
from typing import Any

Schema = dict[str, Any]

JSON_TYPES: dict[type, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    list: "array",
    dict: "object",
}

_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SCHEMA_HOLDERS = {
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "items", "prefixItems", "contains", "additionalItems"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
}
# `discriminator` points into the definitions, and only repeats what the options' own constants say.
_DROPPED = ("title", "$defs", "definitions", "$schema", "discriminator")
# References that share references grow exponentially when written out. Past this many, they stay references.
_MOST_INLINED = 500


def copy_json(value: Any) -> Any:
    """Copy lists and dicts all the way down. Other objects stay themselves."""
    if type(value) is dict:
        return {key: copy_json(item) for key, item in value.items()}
    if type(value) is list:
        return [copy_json(item) for item in value]
    return value


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Copy a schema, changing those directly inside it. Parameter names and default values are never taken for one."""

    def apply(value: Any) -> Any:
        if isinstance(value, list):
            return [apply(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    copy = {}
    for key, value in schema.items():
        if key in _SCHEMA_MAPS and isinstance(value, dict):
            copy[key] = {name: apply(item) for name, item in value.items()}
        else:
            copy[key] = apply(value) if key in _SCHEMA_HOLDERS else copy_json(value)
    return copy


def parameters_schema(root: Schema) -> Schema:
    """The schema of a tool's arguments as the model gets it. Only recursive references stay, under `$defs`."""
    kept: dict[str, str] = {}
    inlined = 0

    def tidy(schema: Schema, within: tuple[str, ...]) -> Schema:
        nonlocal inlined
        reference = schema.get("$ref", "")
        target = follow(reference, root) if reference != "#" else None
        rest = {key: value for key, value in schema.items() if key not in _DROPPED}
        rest = map_subschemas(rest, lambda inner: tidy(inner, within))
        if target is None:
            return rest
        if reference in within or inlined >= _MOST_INLINED:
            name = reference.rpartition("/")[2].replace("%", "_").replace("~", "_")  # These would be read as escapes.
            name = kept.setdefault(reference, f"{name}{len(kept)}" if name in kept.values() else name)
            return {**rest, "$ref": f"#/$defs/{name}"}
        inlined += 1
        del rest["$ref"]
        return {**tidy(target, (*within, reference)), **rest}

    schema = {"type": "object", "properties": {}, **tidy(root, ())}
    schema.pop("description", None)
    if not schema.get("required"):
        schema.pop("required", None)
    definitions: dict[str, Schema] = {}
    while waiting := [reference for reference, name in kept.items() if name not in definitions]:
        for reference in waiting:
            definitions[kept[reference]] = tidy(follow(reference, root) or {}, tuple(kept))
    return {**schema, "$defs": definitions} if definitions else schema


def is_property_map(schema: Schema) -> bool:
    """Whether this is a bare `{"city": {"type": "string"}}` and not a whole schema."""
    inner = schema.get("properties")
    if isinstance(inner, dict) and all(isinstance(value, dict | bool) for value in inner.values()):
        return False
    return all(isinstance(value, dict) for value in schema.values())


def has_type(node: Schema, name: str) -> bool:
    kind = node.get("type")
    return kind == name or (isinstance(kind, list) and name in kind)


def strict_schema(schema: Schema) -> Schema:
    """The schema for OpenAI's strict mode, with every keyword but `default` kept."""
    strict = map_subschemas(schema, strict_schema)
    strict.pop("default", None)
    return closed(strict) if "properties" in strict else strict


def closed(schema: Schema) -> Schema:
    """An object that takes no other properties, and in which what was optional is required but may be null."""
    required = schema.get("required", ())
    properties = {
        name: part if name in required or is_nullable(part) else _or_null(part)
        for name, part in schema["properties"].items()
    }
    return {**schema, "properties": properties, "required": list(properties), "additionalProperties": False}


def is_nullable(node: Any) -> bool:
    return not isinstance(node, dict) or has_type(node, "null") or any(map(is_nullable, node.get("anyOf", ())))


def _or_null(node: Schema) -> Schema:
    described = {"description": node.pop("description")} if "description" in node else {}
    return {"anyOf": [*(node["anyOf"] if node.keys() == {"anyOf"} else [node]), {"type": "null"}], **described}


def follow(reference: Any, root: Any) -> dict[str, Any] | None:
    """What a `$ref` names inside `root`. Nothing outside it is ever looked up."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    from urllib.parse import unquote

    target: Any = root
    for step in reference.split("/")[1:]:
        try:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return target if isinstance(target, dict) else {} if target is True else None
