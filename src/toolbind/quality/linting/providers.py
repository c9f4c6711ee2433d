"""Rules about names and schemas that a provider answers with HTTP 400."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from toolbind.quality.linting.definition import Flaw, LintedTool

_PORTABLE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_PYTHON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
_PYTHON_TYPES |= dict.fromkeys(("list", "tuple", "set"), "array")


def check_portability(tool: LintedTool) -> Iterator[Flaw]:
    if not _PORTABLE_NAME.fullmatch(tool.name):
        portable = re.sub(r"[^A-Za-z0-9_-]+", "_", tool.name).lstrip("0123456789_-").rstrip("_")[:64]
        yield Flaw(
            "invalid-name",
            "Providers take a name of up to 64 ASCII letters, digits, _ and -, and some need a letter first.",
            f"Rename it to {portable}." if portable else "Name it in English, such as get_weather.",
        )
    for message, fix in list(_known_refusals(tool.schema)) or _standard_faults(tool.schema):
        yield Flaw("invalid-schema", message, fix)


def _known_refusals(root: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(root, Mapping) or root.get("type") not in ("object", "dict"):
        yield "The parameters are not an object schema.", 'Write {"type": "object", "properties": {...}}.'
        return
    for keyword in sorted({"anyOf", "oneOf", "allOf"} & root.keys()):
        yield f"OpenAI and Anthropic refuse {keyword} at the top of a schema.", "List every parameter in properties."
    for place, schema in _subschemas(root):
        kinds = schema.get("type", [])
        for kind in kinds if isinstance(kinds, list) else [kinds]:
            if kind not in _JSON_TYPES:
                right = _PYTHON_TYPES.get(str(kind).lower(), str(kind).lower())
                fix = f'Write "{right}".' if right in _JSON_TYPES else f"Use one of: {', '.join(_JSON_TYPES)}."
                yield f'The type "{kind}" of {place} is not a JSON Schema type.', fix
        if kinds == "array" and "items" not in schema and "prefixItems" not in schema:
            yield f'Gemini refuses {place}: an array with no "items".', "Give the items a type, as in list[str]."
        if kinds and schema is not root and ("anyOf" in schema or "$ref" in schema):
            yield f'Kimi refuses {place}: "type" beside "anyOf" or "$ref".', 'Move "type" into each alternative.'
        if not str(schema.get("$ref", "#/$defs/")).startswith("#/$defs/"):
            yield f'Kimi refuses {place}: a "$ref" outside #/$defs/.', "Write the schema in place."
        if isinstance(required := schema.get("required"), list) and isinstance(schema.get("properties"), Mapping):
            for name in required:
                if isinstance(name, str) and name not in schema["properties"]:
                    yield f"{name} is required, but is not among the properties.", "Define it, or do not require it."


def _standard_faults(schema: Any) -> list[tuple[str, str]]:
    from toolbind.schema.validation import standard_fault

    if fault := standard_fault(schema):
        place, reason = fault
        return [(f"This is not valid JSON Schema at {place}: {reason:.160}", f"Correct the value at {place}.")]
    return []


def _subschemas(root: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    pending: list[tuple[str, Any]] = [("", root)]
    while pending:
        place, schema = pending.pop(0)
        if not isinstance(schema, Mapping):
            continue
        yield place or "the parameters", schema
        for keyword in ("properties", "$defs"):
            if isinstance(named := schema.get(keyword), Mapping):
                pending += [(f"{place}.{name}".lstrip("."), part) for name, part in named.items()]
        for keyword in ("anyOf", "oneOf", "allOf"):
            if isinstance(parts := schema.get(keyword), list):
                pending += [(place, part) for part in parts]
        pending.append((f"{place}[]", schema.get("items")))
