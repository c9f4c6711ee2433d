"""Reading and copying a JSON Schema. It may come from a stranger, so no part is taken to be well formed."""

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


def copy_json(value: object) -> Any:
    """Copy lists and dicts all the way down. Other objects stay themselves."""
    if type(value) is dict:
        return {key: copy_json(item) for key, item in value.items()}
    if type(value) is list:
        return [copy_json(item) for item in value]
    return value


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Copy a schema, changing those directly inside it. Parameter names and default values are never taken for one."""

    def apply(value: object) -> Any:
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


def rewritten(schema: Schema, rule: Callable[[Schema], Schema]) -> Schema:
    """Apply `rule` to a copy of every schema inside `schema`, innermost first."""
    return rule(map_subschemas(schema, lambda part: rewritten(part, rule)))


def is_property_map(schema: Schema) -> bool:
    """Whether this is a bare `{"city": {"type": "string"}}` and not a whole schema."""
    inner = schema.get("properties")
    if isinstance(inner, dict) and all(isinstance(value, dict | bool) for value in inner.values()):
        return False
    return all(isinstance(value, dict) for value in schema.values())


def has_type(node: Schema, name: str) -> bool:
    kind = node.get("type")
    return kind == name or (isinstance(kind, list) and name in kind)


def is_nullable(node: object) -> bool:
    return not isinstance(node, dict) or has_type(node, "null") or any(map(is_nullable, node.get("anyOf", ())))


def follow(reference: object, root: Schema) -> Schema | None:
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
    if target is True:
        return {}
    return target if isinstance(target, dict) else None


def options_of(schema: object, root: Schema) -> list[Schema]:
    """The alternatives that a schema offers, with references followed. An empty one allows anything."""
    options: list[Schema] = []
    waiting, seen = [schema], set()
    while waiting:
        option = waiting.pop()
        if not isinstance(option, dict):
            options.append({})
        elif id(option) not in seen:
            seen.add(id(option))
            if branches := _branches(option, root):
                waiting += reversed(branches)
            else:
                options.append(option)
    return options


def _branches(node: Schema, root: Schema) -> list[object]:
    if "$ref" in node:
        return [follow(node["$ref"], root)]
    if "type" in node or "properties" in node:
        return []
    if isinstance(alternatives := node.get("anyOf") or node.get("oneOf"), list):
        return alternatives
    parts = node.get("allOf")
    return parts if isinstance(parts, list) and len(parts) == 1 else []


def types_of(options: list[Schema]) -> set[str] | None:
    """The JSON types that these alternatives allow; None if any value will do."""
    types: set[str] = set()
    for option in options:
        if declared := option.get("type"):
            types.update(map(str, declared) if isinstance(declared, list) else [str(declared)])
        elif "properties" in option:
            types.add("object")
        elif choices := choices_of(option):
            types.update(JSON_TYPES.get(type(choice), "") for choice in choices)
        else:
            return None
    return types or None


def choices_of(option: Schema) -> list[Any]:
    if "const" in option:
        return [option["const"]]
    choices = option.get("enum")
    return list(choices) if isinstance(choices, list | tuple) else []


def allows_type(schema: object, root: Schema, name: str) -> bool:
    """Whether one of the schema's alternatives names this type."""
    return any(name in (types_of([option]) or ()) for option in options_of(schema, root))
