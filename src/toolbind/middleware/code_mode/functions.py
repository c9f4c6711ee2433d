"""Tools as Python functions: their names, their signatures as the model reads them, their arguments and results."""

from __future__ import annotations

import builtins
import inspect
import json
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from toolbind._internal.as_text import json_text
from toolbind.schema.nodes import Schema, choices_of, follow
from toolbind.tools import Tool
from toolbind.tools.define.signatures import resolved

_MOST_ARGUMENT_CHARS = 5_000_000
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class ToolFunction:
    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        properties, required = tool.parameters["properties"], tool.parameters.get("required", ())
        self._parameters = _identifiers(sorted(properties, key=lambda name: name not in required), ())

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """As JSON data, like a model's. Raises TypeError, as a Python function would."""
        names = list(self._parameters.values())
        if len(args) > len(names):
            raise TypeError(f"{self.tool.name}() takes {len(names)} argument(s), but {len(args)} were given")
        given = dict(zip(names, args, strict=False))
        for key, value in kwargs.items():
            if (name := self._parameters.get(key, key)) in given:
                raise TypeError(f"{self.tool.name}() got multiple values for argument {key!r}")
            given[name] = value
        required = self.tool.parameters.get("required", ())
        properties = self.tool.parameters["properties"]
        for name in [name for name in names if name in given and given[name] is None and name not in required]:
            if _default_of(properties[name]) is None and "None" not in _type(properties[name], self.tool.parameters):
                del given[name]  # Its signature shows None for "left out".
        with suppress(ValueError, RecursionError):
            if _is_small(given):
                return dict(json.loads(json_text(given)))
        raise TypeError(f"{self.tool.name}() takes plain data, of at most {_MOST_ARGUMENT_CHARS:,} characters")

    def result(self, text: str, returned: object) -> Any:
        """From the text that middleware has seen, and may have changed. Many tools return their JSON as text."""
        if self._annotation() is not str:
            with suppress(ValueError, RecursionError):
                data = json.loads(text)
                if not isinstance(returned, str) or isinstance(data, dict | list):
                    return data
        return returned if isinstance(returned, str) and not returned.strip() else text

    def stub(self, name: str) -> str:
        root = self.tool.parameters
        parameters, notes = [], []
        for identifier, own_name in self._parameters.items():
            schema = root["properties"][own_name]
            default = "" if own_name in root.get("required", ()) else f" = {_default_of(schema)!r}"
            parameters.append(f"{identifier}: {_type(schema, root)}{default}")
            notes += _notes(identifier, schema)
        result = self._result_schema()
        doc = "\n".join([self.tool.description, *notes]).replace("\n", "\n    ")
        doc += " " * doc.endswith('"')
        return f'def {name}({", ".join(parameters)}) -> {_type(result, result)}:\n    """{doc}"""'

    def _annotation(self) -> Any:
        if self.tool.response_format != "content":
            return Any
        with suppress(Exception):  # An annotation is any expression.
            body = inspect.unwrap(self.tool._any_body())
            annotation = inspect.signature(body).return_annotation
            if annotation is not inspect.Signature.empty:
                return resolved(annotation, getattr(body, "__globals__", {}), self.tool._interface.signature.namespace)
        return Any

    def _result_schema(self) -> Schema:
        if declared := vars(self.tool).get("_result_schema"):
            return dict(declared())
        if (annotation := self._annotation()) is Any:
            return {}
        from toolbind.schema.python_types import type_adapter

        try:
            adapter = type_adapter(annotation, self.tool._interface.signature.namespace)
            return adapter.json_schema(mode="serialization", by_alias=False)
        except Exception:  # Pydantic raises many kinds for a class that has no schema.
            return {}


def functions_of(tools: Iterable[Tool]) -> dict[str, ToolFunction]:
    """By the name that code calls each by. A built-in's name would never reach the host."""
    by_name = {tool.name: tool for tool in tools}
    return {
        identifier: ToolFunction(by_name[name]) for identifier, name in _identifiers(by_name, vars(builtins)).items()
    }


def stubs(functions: Mapping[str, ToolFunction]) -> str:
    return "\n".join(function.stub(name) for name, function in functions.items())


def _identifiers(names: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """Each name, under one that Python allows."""
    names, reserved = list(names), {*reserved, *keyword.kwlist}
    found: dict[str, str] = {}
    for name in names:
        identifier = re.sub(r"^(?=\d)|\W", "_", name)
        while identifier in reserved or identifier in found or (identifier != name and identifier in names):
            identifier += "_"
        found[identifier] = name
    return found


def _is_small(value: object) -> bool:
    """A list that holds another many times is small in the sandbox, and may be vast as JSON."""
    waiting, size = [value], 0
    while waiting and size <= _MOST_ARGUMENT_CHARS:
        item = waiting.pop()
        item = getattr(item, "attributes", item)
        if isinstance(item, dict):
            item = [*item, *item.values()]
        if isinstance(item, list | tuple | set | frozenset):
            waiting += item
            size += 10 * len(item)
        elif isinstance(item, str | bytes):
            size += len(item)
    return size <= _MOST_ARGUMENT_CHARS


def _default_of(schema: Any) -> Any:
    return schema.get("default") if isinstance(schema, dict) else None


def _notes(path: str, schema: Any) -> list[str]:
    """The descriptions of a parameter and of its fields."""
    if not isinstance(schema, dict):
        return []
    notes = [f"{path}: {schema['description']}"] if schema.get("description") else []
    for name, inner in schema.get("properties", {}).items():
        notes += _notes(f"{path}.{name}", inner)
    return notes + _notes(f"{path}[]", schema.get("items"))


def _type(schema: Any, root: Schema, within: tuple[str, ...] = ()) -> str:
    """A dict with known keys is written as one, which is shorter than a TypedDict and shows how to read it."""
    if not isinstance(schema, dict):
        return "Any"
    if reference := schema.get("$ref"):
        return "dict" if reference in within else _type(follow(reference, root), root, (*within, reference))
    if choices := choices_of(schema):
        return f"Literal{choices!r}"
    kind = schema.get("type", "object" if "properties" in schema else None)
    options = None if kind else schema.get("anyOf") or schema.get("oneOf")
    if isinstance(kind, list):
        options = [{**schema, "type": each} for each in kind]
    if options:
        return " | ".join(dict.fromkeys(_type(option, root, within) for option in options))
    if kind == "array":
        return f"list[{_type(schema.get('items'), root, within)}]".removesuffix("[Any]")
    fields: Schema = {}
    for part in (*schema.get("allOf", ()), schema):
        fields.update((follow(part.get("$ref"), root) or part).get("properties", {}) if isinstance(part, dict) else {})
    if fields:
        return "{" + ", ".join(f"{name!r}: {_type(inner, root, within)}" for name, inner in fields.items()) + "}"
    if kind == "object":
        return f"dict[str, {_type(schema.get('additionalProperties'), root, within)}]".removesuffix("[str, Any]")
    return _TYPES.get(str(kind), "Any")
