"""Schemas as sloppy servers and hand-written definitions give them, made valid without changing what they mean."""

from __future__ import annotations

from typing import Any

from toolbind.schema.nodes import JSON_TYPES, Schema, map_subschemas

_TYPE_NAMES = {
    **{name: name for name in JSON_TYPES.values()},
    **{cls.__name__.lower(): name for cls, name in JSON_TYPES.items()},
    "tuple": "array",
    "double": "number",
    "long": "integer",
    "none": "null",
}
_NUMBERS = ("minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems")
_SHAPES: dict[str, Any] = {
    **dict.fromkeys(("properties", "patternProperties", "$defs", "definitions"), dict),
    **dict.fromkeys(("anyOf", "oneOf", "allOf", "prefixItems", "enum", "required", "examples"), list),
    **dict.fromkeys(("description", "title", "pattern", "format", "$ref"), str),
    **dict.fromkeys(("additionalProperties", "items"), dict | bool),
    **dict.fromkeys((*_NUMBERS, "exclusiveMinimum", "exclusiveMaximum"), int | float),
}


def mended(schema: object) -> Schema:
    """An object's schema. A keyword that cannot be understood is left out, so that it allows more and never less."""
    root = _mended(schema) if isinstance(schema, dict) else {}
    return {**root, "type": "object", "properties": root.get("properties", {})}


def _mended(given: Schema) -> Schema:
    node = dict(given)
    if "properties" in node:
        _mend_properties(node)
    if isinstance(node.get("required"), str):  # R writes a list of one as its item.
        node["required"] = [node["required"]]
    if isinstance(node.get("items"), list):  # Draft 7's tuple, or PHP's empty object.
        items = node.pop("items")
        node.update({"prefixItems": items} if items else {})
    for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(node.get(flag), bool):  # Draft 4
            node[flag] = node.pop(bound, None) if node[flag] else None
    if "type" in node:
        _mend_type(node)
    for key, value in list(node.items()):
        is_empty_choice = value == [] and key in ("anyOf", "oneOf", "allOf", "enum")
        if is_empty_choice or not isinstance(value, _SHAPES.get(key, object)):
            del node[key]
    if "required" in node:
        node["required"] = list(dict.fromkeys(name for name in node["required"] if isinstance(name, str)))
    return map_subschemas(node, _mended)


def _mend_properties(node: Schema) -> None:
    given = node["properties"]
    if isinstance(given, list):
        named = (part for part in given if isinstance(part, dict) and isinstance(part.get("name"), str))
        given = {part["name"]: {key: value for key, value in part.items() if key != "name"} for part in named}
    elif not isinstance(given, dict):
        given = {}
    properties = {name: _property(part) for name, part in given.items()}
    marked = [name for name, part in properties.items() if isinstance(part, dict) and part.get("required") is True]
    if marked and isinstance(node.get("required"), list):
        node["required"] = [*node["required"], *marked]
    elif marked:
        node["required"] = marked
    node["properties"] = properties


def _property(part: object) -> Schema | bool:
    if isinstance(part, str):
        return {"type": part} if part.lower() in _TYPE_NAMES else {"description": part}
    return part if isinstance(part, dict) or part is False else {}


def _mend_type(node: Schema) -> None:
    given = node["type"] if isinstance(node["type"], list) else [node["type"]]
    names = list(dict.fromkeys(_TYPE_NAMES.get(str(name).lower()) for name in given))
    if None in names or not names:
        del node["type"]
    else:
        node["type"] = names if isinstance(node["type"], list) else names[0]
