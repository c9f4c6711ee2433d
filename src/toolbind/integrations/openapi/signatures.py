"""An operation's path, query, header, cookie and body parameters as one flat list of arguments."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from toolbind.errors import ToolDefinitionError
from toolbind.integrations.openapi.operations import Operation, resolved, unused_name
from toolbind.integrations.openapi.schemas import self_contained
from toolbind.schema.nodes import Schema

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

_PLACES = ("path", "query", "header", "cookie")
_RESERVED_HEADERS = {
    *("accept", "authorization", "connection", "content-length", "content-type", "cookie", "host"),
    *("proxy-authorization", "transfer-encoding"),
}


class OperationParameter(NamedTuple):
    place: str
    """One of `_PLACES`, "body" for a field of the body, or "whole body"."""
    name: str
    fields: Mapping[str, Any]
    """How it is written: `style`, `explode` and the like."""


class OperationSignature:
    def __init__(
        self, operation: Operation, document: Mapping[str, Any], supplied: Collection[tuple[str, str]]
    ) -> None:
        """`supplied` has the place and the lower-case name of each parameter that is not the model's."""
        self.parameters: dict[str, OperationParameter] = {}
        """By the argument's name. An argument that is not here is a further field of the body."""
        self.media_type = ""
        self.needs_body = False
        self.files: set[str] = set()
        """The fields of a multipart body that are uploads."""
        self._document = document
        self._root: Schema = {"type": "object", "properties": {}, "required": []}
        for fields in self._listed(operation):
            place, name = fields["in"], fields["name"]
            is_reserved = place == "header" and name.lower() in _RESERVED_HEADERS
            if not is_reserved and (place, name.lower()) not in supplied:
                content = next(iter((fields.get("content") or {}).values()), fields)
                schema = _described(content.get("schema", {"type": "string"}), fields.get("description"))
                self._add(
                    OperationParameter(place, name, fields), schema, place == "path" or fields.get("required") is True
                )
        if body := operation.fields.get("requestBody"):
            self._add_body(resolved(body, document))
        self.schema = self_contained(self._root, document)

    def _listed(self, operation: Operation) -> list[dict[str, Any]]:
        """Those of the path first, so that they keep their names. One that the document forgot is text."""
        in_path = PLACEHOLDER.findall(operation.path)
        listed = {("path", name): {"in": "path", "name": name} for name in in_path}
        for given in (*(operation.path_fields.get("parameters") or ()), *(operation.fields.get("parameters") or ())):
            fields = resolved(given, self._document)
            place, name = str(fields["in"]).lower(), str(fields["name"])
            if place not in _PLACES:
                raise ToolDefinitionError(f"the parameter {name!r} is in {place!r}, which OpenAPI 3 does not have.")
            if place != "path" or name in in_path:
                listed[place, name] = {**fields, "in": place, "name": name}
        return list(listed.values())

    def _add(self, parameter: OperationParameter, schema: Any, is_required: bool) -> None:
        name = parameter.name
        if name in self.parameters:
            prefix = parameter.place.replace("whole body", "request")
            name = unused_name(f"{prefix}_{name}", self.parameters)
        self.parameters[name] = parameter
        self._root["properties"][name] = schema
        if is_required:
            self._root["required"].append(name)

    def _add_body(self, body: dict[str, Any]) -> None:
        if not (content := body.get("content")):
            return
        given_type = min(content, key=_preference)
        media = content[given_type] or {}
        self.media_type = given_type
        if "*" in given_type:
            self.media_type = "application/json" if is_json(given_type) else "application/octet-stream"
        self.needs_body = body.get("required") is True
        schema = media.get("schema", {})
        if not (is_json(self.media_type) or self.media_type.startswith((FORM, MULTIPART))):
            schema = {"type": "string", "description": f"The body, as {self.media_type}."}
        whole = self._merged(schema, ())
        if not (whole and whole["properties"]):
            self._add(
                OperationParameter("whole body", "body", {}),
                _described(schema, body.get("description")),
                self.needs_body,
            )
            return
        for name, inner in whole["properties"].items():
            facts = self._facts(inner)
            if facts.get("readOnly") is True:
                continue
            if self._is_file(facts):
                self.files.add(name)
            parameter = OperationParameter("body", name, (media.get("encoding") or {}).get(name) or {})
            self._add(parameter, inner, self.needs_body and name in whole["required"])
        if whole["additionalProperties"]:
            self._root["additionalProperties"] = whole["additionalProperties"]

    def _merged(self, schema: Any, within: tuple[object, ...]) -> Schema | None:
        """An object's fields, with those that it inherits. None if it is no object, or a choice of several."""
        if not isinstance(schema, dict) or schema.get("$ref", 0) in within:
            return None
        within = (*within, schema.get("$ref"))
        node = self._facts(schema)
        if node.get("type", "object") not in ("object", ["object", "null"], ["null", "object"]):
            return None
        options = [each for each in node.get("anyOf") or node.get("oneOf") or () if each != {"type": "null"}]
        parts = [self._merged(each, within) for each in (*node.get("allOf", ()), *options)]
        if len(options) > 1:
            if any(part is None or part["properties"] for part in parts[-len(options) :]):
                return None
            del parts[-len(options) :]  # They only say which fields go together, and the server checks that.
        merged: Schema = {"properties": {}, "required": [], "additionalProperties": node.get("additionalProperties")}
        for part in (*parts, node):
            if part is None:
                return None
            for name, inner in (part.get("properties") or {}).items():
                earlier = merged["properties"].get(name)
                merged["properties"][name] = inner if earlier is None else {"allOf": [earlier, inner]}
            if isinstance(part.get("required"), list):
                merged["required"] += part["required"]
            merged["additionalProperties"] = merged["additionalProperties"] or part.get("additionalProperties")
        return merged

    def _facts(self, schema: Any) -> Schema:
        try:
            return resolved(schema, self._document) if isinstance(schema, dict) else {}
        except ToolDefinitionError:
            return {"type": "unknown"}

    def _is_file(self, schema: Schema) -> bool:
        nearby = [schema, *(self._facts(each) for each in (schema.get("items"), *(schema.get("anyOf") or ())))]
        return any(each.get("format") == "binary" or "contentMediaType" in each for each in nearby)


def is_json(media_type: str) -> bool:
    return bool(re.match(r"[^;]*([/+]json\b|(application|\*)/\*)", media_type))


def _preference(media_type: str) -> tuple[bool, ...]:
    is_plain_json = media_type.partition(";")[0] == "application/json"
    return not is_plain_json, not is_json(media_type), not media_type.startswith(FORM), MULTIPART not in media_type


def _described(schema: Any, description: object) -> Schema:
    node = schema if isinstance(schema, dict) else {}
    return {**node, "description": description} if description else node
