"""Schemas in the form that models read best: references written out in place, and no titles."""

from __future__ import annotations

from toolbind.schema.nodes import Schema, follow, map_subschemas, rewritten

# `discriminator` points into the definitions, and only repeats what the options' own constants say.
_NOISE = ("title", "$schema", "discriminator")
# References that share references grow exponentially when written out. Past this many, they stay references.
_MOST_INLINED = 500


def parameters_schema(root: Schema) -> Schema:
    """The schema of a tool's arguments as the model gets it. Only recursive references stay, under `$defs`."""
    schema = {"type": "object", "properties": {}, **rewritten(_Inliner(root, keep_cycles=True).run(), _without_noise)}
    schema.pop("description", None)
    if not schema.get("required"):
        schema.pop("required", None)
    return schema


def flattened(root: Schema, *, keep_cycles: bool) -> Schema:
    """For providers that know little of JSON Schema. A cycle stays under `$defs`, or becomes a free-form object."""
    return rewritten(_Inliner(root, keep_cycles=keep_cycles, keep_unknown=False).run(), _without_lone_all_of)


class _Inliner:
    def __init__(self, root: Schema, *, keep_cycles: bool, keep_unknown: bool = True) -> None:
        self._root = root
        self._keep_cycles = keep_cycles
        self._keep_unknown = keep_unknown
        self._names: dict[str, str] = {}
        """The name under `$defs` of each reference that stays."""
        self._count = 0

    def run(self) -> Schema:
        schema = self._expanded(self._root, ("#",))
        definitions: dict[str, Schema] = {}
        while waiting := [reference for reference, name in self._names.items() if name not in definitions]:
            for reference in waiting:
                target = follow(reference, self._root) or {}
                definitions[self._names[reference]] = self._expanded(target, ("#", *self._names))
        return {**schema, "$defs": definitions} if definitions else schema

    def _expanded(self, node: Schema, within: tuple[str, ...]) -> Schema:
        rest = {key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions")}
        rest = map_subschemas(rest, lambda inner: self._expanded(inner, within))
        if "$ref" not in node:
            return rest
        reference = node["$ref"]
        target = follow(reference, self._root)
        if target is None:
            return {**rest, "$ref": reference} if self._keep_unknown else rest
        if reference not in within and self._count < _MOST_INLINED:
            self._count += 1
            return {**self._expanded(target, (*within, reference)), **rest}
        if self._keep_cycles:
            return {**rest, "$ref": f"#/$defs/{self._name_of(reference)}"}
        return {"type": target.get("type", "object"), **rest}

    def _name_of(self, reference: str) -> str:
        name = reference.rpartition("/")[2].replace("%", "_").replace("~", "_")  # These would be read as escapes.
        if name == "#" or not name:
            name = "Root"
        if name in self._names.values():
            name += str(len(self._names))
        return self._names.setdefault(reference, name)


def _without_noise(node: Schema) -> Schema:
    return {key: value for key, value in node.items() if key not in _NOISE}


def _without_lone_all_of(node: Schema) -> Schema:
    match node:
        case {"allOf": [dict(only)], **rest}:
            return {**only, **rest}
    return node
