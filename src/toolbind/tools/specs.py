"""`{name, description, parameters}`: all that a model is told about a tool."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from toolbind.errors import ToolDefinitionError
from toolbind.schema.inlining import parameters_schema
from toolbind.schema.nodes import copy_json, is_property_map
from toolbind.schema.strict import closed_schema
from toolbind.tools.decorator import as_tool
from toolbind.tools.define.arguments import RecordArguments
from toolbind.tools.define.docstrings import parse_docstring
from toolbind.tools.define.interface import describe_properties


def tool_spec(value: object) -> dict[str, Any]:
    """The spec of a tool, a function, a Pydantic model, a dataclass, a TypedDict or a schema dict. Do not change it."""
    if isinstance(value, Mapping):
        return _dict_spec(value)
    if isinstance(value, type) and not hasattr(value, "invoke"):
        arguments = RecordArguments(value)
        doc = parse_docstring(arguments.doc, arguments.schema["properties"])
        describe_properties(arguments.schema, doc.parameters)
        name = getattr(value, "model_config", {}).get("title") or value.__name__
        return {"name": name, "description": doc.description, "parameters": arguments.schema}
    tool = as_tool(value)
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def convert_to_openai_function(function: object, *, strict: bool | None = None) -> dict[str, Any]:
    """A tool as OpenAI's `{name, description, parameters}`. `strict=True` gives the schema for strict mode."""
    spec: dict[str, Any] = copy_json(tool_spec(function))
    if strict is not None:
        spec["strict"] = strict
    if strict:
        spec["parameters"] = closed_schema(spec["parameters"])
    return spec


def convert_to_openai_tool(tool: object, *, strict: bool | None = None) -> dict[str, Any]:
    """A tool as an entry of the `tools` list in a Chat Completions request."""
    return {"type": "function", "function": convert_to_openai_function(tool, strict=strict)}


def _dict_spec(given: Mapping[str, Any]) -> dict[str, Any]:
    """Read OpenAI's, Anthropic's or MCP's form of a tool, or a JSON Schema with a title."""
    if isinstance(given.get("function"), Mapping):
        given = given["function"]
    name = given.get("name") or given.get("title")
    keys = [key for key in ("parameters", "input_schema", "inputSchema") if key in given]
    if keys or "properties" not in given:
        schema = (given[keys[0]] if keys else None) or {}
    else:
        schema = {key: value for key, value in given.items() if key not in ("name", "strict")}
    if not isinstance(name, str) or not isinstance(schema, dict):
        raise ToolDefinitionError(
            f"{given!r:.80} is not a tool. Give a dict with a name, a description and a JSON Schema as its parameters, "
            'or a JSON Schema with a "title".'
        )
    schema = parameters_schema({"properties": schema} if is_property_map(schema) else schema)
    strict = {"strict": given["strict"]} if isinstance(given.get("strict"), bool) else {}
    return {"name": name, "description": given.get("description") or "", "parameters": schema, **strict}
