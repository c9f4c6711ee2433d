"""Strict mode: every property is required, so an optional one is sent as nullable, and its null is removed again."""

from __future__ import annotations

from typing import Any

from toolbind.schema.dialects import inlined, limited_to, rewritten
from toolbind.schema.nodes import Schema, closed, has_type, is_nullable

_KEYS = (
    "type",
    "description",
    "enum",
    "items",
    "properties",
    "required",
    "anyOf",
    "$ref",
    "$defs",
    "additionalProperties",
)


class _NotStrict(Exception):
    pass


def strict_schema(schema: Schema) -> Schema | None:
    """None if strict mode cannot express the schema, as with a free-form dict or an untyped list."""
    try:
        result: Schema = rewritten(inlined({"type": "object", "properties": {}, **schema}, keep_cycles=True), _strict)
    except _NotStrict:
        return None
    return result


def without_added_nulls(args: Any, schema: Schema) -> Any:
    """Leave out the nulls that only stand for "not given", so that the defaults apply."""
    root = inlined(schema, keep_cycles=True)

    def options(node: Any) -> list[Schema]:
        if not isinstance(node, dict):
            return []
        if "$ref" in node:
            node = root["$defs"][node["$ref"].rpartition("/")[2]]
        return [node, *(option for part in node.get("anyOf", node.get("oneOf", ())) for option in options(part))]

    def pruned(value: Any, node: Any) -> Any:
        if isinstance(value, list):
            items = next((option["items"] for option in options(node) if "items" in option), None)
            return [pruned(item, items) for item in value]
        if not isinstance(value, dict):
            return value
        shape = next((o for o in options(node) if value.keys() <= o.get("properties", {}).keys()), {})
        properties = shape.get("properties", {})
        added = {
            name for name in properties if name not in shape.get("required", ()) and not is_nullable(properties[name])
        }
        return {k: pruned(v, properties.get(k)) for k, v in value.items() if v is not None or k not in added}

    return pruned(args, root)


def _strict(node: Schema) -> Schema:
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    node = limited_to(node, _KEYS)
    if has_type(node, "object"):
        if "properties" not in node or node.get("additionalProperties"):
            raise _NotStrict
        node = closed(node)
    if (has_type(node, "array") and not node.get("items")) or not node.keys() & {"type", "anyOf", "enum"}:
        raise _NotStrict
    return node
