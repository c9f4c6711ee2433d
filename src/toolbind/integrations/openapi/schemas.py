"""A document's schemas as JSON Schema that stands alone, and is short enough to send with every request."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, cast

from toolbind.schema.mending import mended
from toolbind.schema.nodes import Schema, follow
from toolbind.schema.validation import SchemaValidator

# `not` and `if` are left to the server: with a part of theirs cut off, they would refuse good values.
_KEPT = {
    *("type", "format", "enum", "const", "default", "required", "pattern", "multipleOf", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
}
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_SENTENCE_END = re.compile(r"[.!?](?= [A-Z])|[。！？]")
_ANY_DEPTH = 50


class _Detail(NamedTuple):
    most_chars: float
    description_chars: int
    nested_description_chars: int
    depth: int
    is_reply: bool = False


_DETAILS = (
    _Detail(2_000, 400, 200, _ANY_DEPTH),
    _Detail(2_000, 120, 80, _ANY_DEPTH),
    _Detail(8_000, 80, 0, _ANY_DEPTH),
    *(_Detail(8_000, 80, 0, depth) for depth in (5, 4, 3, 2)),
    _Detail(1_000_000, 80, 0, 1),
)
"""The first that fits is taken: descriptions get shorter, and then deep objects lose their fields."""
_REPLY_DETAILS = tuple(
    _Detail(most, 0, 0, depth, True) for most, depth in ((2_000, 4), (2_000, 3), (4_000, 2), (4_000, 1))
)


class _TooLongError(ValueError):
    pass


def self_contained(root: Schema, document: Mapping[str, Any]) -> Schema:
    for detail in _DETAILS[:-1]:
        with suppress(_TooLongError):
            return mended(_Shortener(document, detail).run(root))
    return mended(_Shortener(document, _DETAILS[-1]).run(root))


def reply_schema(root: Any, document: Mapping[str, Any]) -> Schema:
    """The outline of a reply, for code that will read it."""
    for detail in _REPLY_DETAILS:
        with suppress(_TooLongError):
            return (
                mended({"properties": {"reply": _Shortener(document, detail).run(root)}})["properties"]["reply"] or {}
            )
    return {}


def shortened(text: object, most_chars: int) -> str:
    """On one line, without links' addresses, and cut after a whole sentence if there is one."""
    if not isinstance(text, str) or not most_chars:
        return ""
    line = " ".join(_LINK.sub(r"\1", text[: most_chars * 5]).split())
    if len(line) <= most_chars:
        return line
    ends = [match.end() for match in _SENTENCE_END.finditer(line, 0, most_chars + 2)]
    return line[: ends[-1]] if ends else line[: most_chars - 1] + "…"


class _Shortener:
    def __init__(self, document: Mapping[str, Any], detail: _Detail) -> None:
        self._document = cast("Schema", document)
        self._detail = detail
        self._chars = 0
        self._recursive: dict[str, str] = {}
        """The name under `$defs` of each reference that is met inside itself."""
        self._definitions: dict[str, Schema] = {}

    def run(self, root: Schema) -> Schema:
        schema = self._written(root, 0, ())
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def _written(self, given: Any, depth: int, within: tuple[str, ...]) -> Schema:
        if not isinstance(given, dict):
            return {}
        node = {key: value for key, value in given.items() if key in _KEPT}
        if not _compiles(str(node.get("pattern", ""))):
            del node["pattern"]
        detail = self._detail
        most_chars = detail.description_chars if depth <= 1 else detail.nested_description_chars
        if description := shortened(given.get("description"), most_chars):
            node["description"] = description
        self._chars += len(str(node)) + 4
        if self._chars > detail.most_chars:
            raise _TooLongError("its schema is too large.")
        if depth < detail.depth:
            self._add_members(node, given, depth + 1, within)
        else:
            node.pop("required", None)
        # Options often overlap, with a discriminator to tell them apart, so `oneOf` would refuse good values.
        for key, parts in (("anyOf", given.get("anyOf") or given.get("oneOf")), ("allOf", given.get("allOf"))):
            if isinstance(parts, list):
                node[key] = [self._written(part, depth, within) for part in parts]
        if len(node.get("allOf", ())) == 1 and "properties" not in node:
            node = {**node.pop("allOf")[0], **node}
        if isinstance(reference := given.get("$ref"), str):
            node = {**self._target(reference, depth, within), **node}
        return _or_null(node) if given.get("nullable") is True else node

    def _add_members(self, node: Schema, given: Schema, depth: int, within: tuple[str, ...]) -> None:
        if isinstance(properties := given.get("properties"), dict):
            writable = {str(name): inner for name, inner in properties.items() if not self._is_read_only(inner)}
            self._chars += sum(map(len, writable))
            node["properties"] = {name: self._written(inner, depth, within) for name, inner in writable.items()}
            if isinstance(required := node.get("required"), list):
                node["required"] = [name for name in required if name in writable or name not in properties]
        for key in ("items", "additionalProperties"):
            if isinstance(given.get(key), dict):
                node[key] = self._written(given[key], depth, within)
            elif isinstance(given.get(key), bool) and "patternProperties" not in given:
                node[key] = given[key]
        if isinstance(given.get("prefixItems"), list):
            node["prefixItems"] = [self._written(item, depth, within) for item in given["prefixItems"]]

    def _target(self, reference: str, depth: int, within: tuple[str, ...]) -> Schema:
        """What lies outside the document allows any value."""
        if reference not in within:
            node = self._written(follow(reference, self._document), depth, (*within, reference))
            if reference not in self._recursive:
                return node
            self._definitions[self._recursive[reference]] = node
        elif self._detail.depth != _ANY_DEPTH:
            return {}
        elif reference not in self._recursive:
            name = re.sub(r"\W", "_", reference.rpartition("/")[2], flags=re.ASCII)
            self._recursive[reference] = f"{name}{len(self._recursive) or ''}"
        return {"$ref": f"#/$defs/{self._recursive[reference]}"}

    def _is_read_only(self, node: Any) -> bool:
        if self._detail.is_reply or not isinstance(node, dict):
            return False
        return node.get("readOnly", (follow(node.get("$ref"), self._document) or {}).get("readOnly")) is True


def _or_null(node: Schema) -> Schema:
    """OpenAPI 3.0's `nullable`."""
    if not isinstance(node.get("type"), str) or node.keys() & {"$ref", "anyOf", "allOf"}:
        described = {"description": node.pop("description")} if "description" in node else {}
        return {"anyOf": [node, {"type": "null"}], **described}
    if isinstance(node.get("enum"), list) and None not in node["enum"]:
        node["enum"] = [*node["enum"], None]
    return {**node, "type": [node["type"], "null"]}


@lru_cache(maxsize=1024)
def _compiles(pattern: str) -> bool:
    """Documents carry patterns in the dialect of the server's language."""
    try:
        SchemaValidator({"pattern": pattern})
    except ValueError:
        return False
    return True
