"""Tools that exist only as JSON: OpenAI's, Anthropic's, MCP's and BFCL's shapes."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from toolbind._internal.user_files import json_values, read_text
from toolbind.errors import ConfigurationError

_NAME = re.compile(r'"name"\s*:\s*("(?:[^"\\]|\\.)*")')
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


class FileSchema(dict[str, Any]):
    """A tool's schema that knows its file and line."""

    defined_at: tuple[str, int]


def read_schemas(path: Path) -> list[FileSchema]:
    text = read_text(path)
    values = json_values(path, text)
    lines = _lines_of_names(text)
    schemas = []
    for line, value in values:
        for entry in _entries(value):
            schema = FileSchema(unwrap(entry)) if isinstance(entry, Mapping) else FileSchema(name="")
            if not schema["name"]:
                shown = f"the object with {list(entry)}" if isinstance(entry, Mapping) else repr(entry)
                raise ConfigurationError(  # No values: it may be another program's settings, with their keys.
                    f'{path}: {shown:.80} is not a tool. Give a list of {{"name", "description", "parameters"}}.'
                )
            if key := _misplaced_parameters(entry):
                raise ConfigurationError(
                    f'{path}: the parameters of {schema["name"]} belong in "parameters", not "{key}".'
                )
            found = lines[json.dumps(schema["name"])]
            schema.defined_at = (str(path), found.popleft() if found else line)
            schemas.append(schema)
    if not schemas:
        raise ConfigurationError(f"{path} holds no tools.")
    return schemas


def unwrap(schema: Mapping[str, Any]) -> dict[str, Any]:
    """`{name, description, parameters}`, unchecked."""
    if isinstance(schema.get("function"), Mapping):
        schema = schema["function"]
    parameters = next((schema[key] for key in _SCHEMA_KEYS if schema.get(key)), {"type": "object", "properties": {}})
    return {"name": schema.get("name") or "", "description": schema.get("description") or "", "parameters": parameters}


def _misplaced_parameters(entry: Mapping[str, Any]) -> str | None:
    """Else the tool would pass for one that takes none."""
    if isinstance(entry.get("function"), Mapping):
        entry = entry["function"]
    if entry.keys() & _SCHEMA_KEYS:
        return None
    schemas = (key for key, value in entry.items() if isinstance(value, Mapping) and "properties" in value)
    return "properties" if "properties" in entry else next(schemas, None)


def _entries(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        lists = [value[key] for key in ("tools", "functions", "function") if isinstance(value.get(key), list)]
        value = lists[0] if lists else value
    yield from value if isinstance(value, list) else [value]


def _lines_of_names(text: str) -> dict[str, deque[int]]:
    lines: dict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(text.split("\n"), 1):
        for name in _NAME.findall(line):
            lines[json.dumps(json.loads(name))].append(number)
    return lines
