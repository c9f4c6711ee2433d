"""Strict mode: every property is required, so an optional one is sent as nullable, and its null is removed again."""

from __future__ import annotations

from typing import Any

from toolbind.schema.dialects import in_dialect, limited_to, with_plain_root
from toolbind.schema.inlining import flattened
from toolbind.schema.nodes import Schema, has_type, is_nullable, options_of, rewritten

_KEYS = (
    *("type", "description", "enum", "items", "properties", "required", "anyOf"),
    *("$ref", "$defs", "additionalProperties"),
)


class _NotStrict(Exception):
    pass


def strict_schema(schema: Schema) -> Schema | None:
    """None if strict mode cannot express the schema, as with a free-form dict or an untyped list."""
    try:
        return rewritten(flattened(_closable(schema), keep_cycles=True), _strict)
    except _NotStrict:
        return None


def closed_schema(schema: Schema) -> Schema:
    """As `convert_to_openai_tool(strict=True)` gives it: every keyword but `default` is kept."""

    def close(node: Schema) -> Schema:
        node.pop("default", None)
        return _closed(node) if "properties" in node else node

    return rewritten(schema, close)


def grammar_schema(schema: Schema) -> Schema:
    """For holding a model's reply to it: where an object lists its keys, no others can be invented."""

    def close(node: Schema) -> Schema:
        return {"additionalProperties": False, **node} if "properties" in node else node

    return rewritten(in_dialect(schema, "standard"), close)


def without_added_nulls(args: object, schema: Schema) -> Any:
    """Leave out the nulls that only stand for "not given", so that the defaults apply."""
    root = with_plain_root(schema)

    def pruned(value: object, node: object) -> Any:
        if not isinstance(value, list | dict):
            return value
        options = options_of(node, root)
        if isinstance(value, list):
            items = next((option["items"] for option in options if "items" in option), None)
            return [pruned(item, items) for item in value]
        shape = next((option for option in options if value.keys() <= option.get("properties", {}).keys()), {})
        properties = shape.get("properties", {})
        optional = properties.keys() - set(shape.get("required", ()))
        return {
            name: pruned(item, properties.get(name))
            for name, item in value.items()
            if item is not None or name not in optional or is_nullable(properties[name])
        }

    return pruned(args, root)


def _closable(schema: Schema) -> Schema:
    """A root with no properties takes no arguments, while an inner object with none takes any keys."""
    root = with_plain_root(schema)
    return root if root["properties"] else {"additionalProperties": False, **root}


def _strict(node: Schema) -> Schema:
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    if node.keys() & {"patternProperties", "allOf"}:
        raise _NotStrict
    node = limited_to(node, _KEYS)
    if has_type(node, "object"):
        if node.get("additionalProperties", not node.get("properties")) is not False:
            raise _NotStrict
        node = _closed({"properties": {}, **node})
    if (has_type(node, "array") and not node.get("items")) or not node.keys() & {"type", "anyOf", "enum"}:
        raise _NotStrict
    return node


def _closed(schema: Schema) -> Schema:
    """An object that takes no other properties, and in which what was optional is required but may be null."""
    required = schema.get("required", ())
    properties = {
        name: part if name in required or is_nullable(part) else _or_null(part)
        for name, part in schema["properties"].items()
    }
    return {**schema, "properties": properties, "required": list(properties), "additionalProperties": False}


def _or_null(node: Schema) -> Schema:
    description = node.pop("description", None)
    options = node["anyOf"] if node.keys() == {"anyOf"} else [node]
    nullable: Schema = {"anyOf": [*options, {"type": "null"}]}
    if description is not None:
        nullable["description"] = description
    return nullable
