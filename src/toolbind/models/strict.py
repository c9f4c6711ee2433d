"""Strict mode: every property is required, so an optional one is sent as nullable, and its null is removed again."""

from __future__ import annotations

from typing import Any

from toolbind.models.dialects import Schema, has_type, inlined, limited_to, rewritten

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
            name for name in properties if name not in shape.get("required", ()) and not _nullable(properties[name])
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
        required = node.get("required", ())
        node["properties"] = {
            name: part if name in required or _nullable(part) else _or_null(part)
            for name, part in node["properties"].items()
        }
        node.update(required=list(node["properties"]), additionalProperties=False)
    if (has_type(node, "array") and not node.get("items")) or not node.keys() & {"type", "anyOf", "enum"}:
        raise _NotStrict
    return node


def _nullable(node: Any) -> bool:
    return not isinstance(node, dict) or has_type(node, "null") or any(map(_nullable, node.get("anyOf", ())))


def _or_null(node: Schema) -> Schema:
    described = {"description": node.pop("description")} if "description" in node else {}
    return {"anyOf": [*(node["anyOf"] if node.keys() == {"anyOf"} else [node]), {"type": "null"}], **described}
