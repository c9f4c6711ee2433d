"""A tool as the linter sees it. Nothing is refused here: what is wrong with a definition is a finding."""

import inspect
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from toolbind.errors import ConfigurationError
from toolbind.quality.linting.schema_files import FileSchema, unwrap
from toolbind.schema.inlining import parameters_schema
from toolbind.tools import as_tool, tool_spec
from toolbind.tools.search.words import IDEOGRAPH


class Flaw(NamedTuple):
    rule: str
    message: str
    fix: str


@dataclass(frozen=True)
class LintedTool:
    name: str
    description: str
    schema: Any
    source: tuple[str, int] | None = None
    documented: tuple[str, ...] = ()
    signature: inspect.Signature | None = None

    @cached_property
    def sent(self) -> Any:
        """The schema as a model gets it: with references written out, and without unused definitions."""
        return parameters_schema(dict(self.schema)) if isinstance(self.schema, Mapping) else self.schema

    @cached_property
    def parameters(self) -> dict[str, Mapping[str, Any]]:
        properties = self.sent.get("properties") if isinstance(self.sent, Mapping) else None
        if not isinstance(properties, Mapping):
            return {}
        return {name: part if isinstance(part, Mapping) else {} for name, part in properties.items()}

    def declares(self, parameter: str, *keywords: str) -> Any:
        """The first of these keywords' values in a parameter's schema, or in one of its alternatives."""
        schema = self.parameters[parameter]
        alternatives = schema["anyOf"] if isinstance(schema.get("anyOf"), list) else []
        parts = [part for part in (schema, *alternatives) if isinstance(part, Mapping)]
        return next((part[keyword] for part in parts for keyword in keywords if part.get(keyword)), None)

    @cached_property
    def tokens(self) -> int:
        spec = {"name": self.name, "description": self.description, "parameters": self.sent}
        return estimate_tokens(json.dumps(spec, ensure_ascii=False, separators=(",", ":"), default=str))


def define(tool: Any) -> LintedTool:
    if isinstance(tool, Mapping) and not {"name", "function"}.isdisjoint(tool):
        spec = unwrap(tool)
        source = tool.defined_at if isinstance(tool, FileSchema) else None
        return LintedTool(str(spec["name"]), str(spec["description"]).strip(), spec["parameters"], source)
    if isinstance(tool, type | Mapping):
        spec = tool_spec(tool)
        return LintedTool(spec["name"], spec.get("description", "").strip(), spec["parameters"])
    if isinstance(tool, str):
        raise ConfigurationError(f"Give tools, functions or schemas, not the text {tool!r:.60}.")
    tool = as_tool(tool)
    try:
        signature = inspect.signature(tool.func or tool.coroutine)
    except (TypeError, ValueError):
        signature = None
    if (
        signature
        and not tool.defined_at
        and signature.parameters.keys().isdisjoint(tool.parameters.get("properties", ()))
    ):
        signature = None  # As for an MCP server's tool: the function only relays, so a fix belongs in the schema.
    documented = tuple(tool.documented_parameters)
    return LintedTool(tool.name, tool.description.strip(), tool.parameters, tool.defined_at, documented, signature)


def estimate_tokens(text: str) -> int:
    """Current tokenizers take about four English characters, or one and a half Chinese ones, for a token."""
    ideographs = len(IDEOGRAPH.findall(text))
    return math.ceil(ideographs / 1.5 + (len(text) - ideographs) / 4)
