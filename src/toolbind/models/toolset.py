"""The tools bound to a model, with everything about them that is worked out once."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.recovery import Recovery

_PORTABLE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


class WireNames(dict[str, str]):
    """Maps any tool name to one that every provider accepts, the same way in every process."""

    def __init__(self, names: Iterable[str]) -> None:
        names = list(names)
        super().__init__({name: name for name in names if _PORTABLE.fullmatch(name)})
        self._taken = set(self)
        for name in names:
            self[name] = self[name]
            self._taken.add(self[name])

    def __missing__(self, name: str) -> str:
        if _PORTABLE.fullmatch(name):
            return name
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")
        if name.isascii() and _PORTABLE.fullmatch(plain) and plain not in self._taken:
            return plain
        stem = plain if plain[:1].isalpha() else f"tool_{plain}".rstrip("_")
        return f"{stem[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"


class Toolset:
    def __init__(self, tools: Iterable[Any], *, portable_names: bool, recovery: bool) -> None:
        tools = _listed(tools)
        self.specs = _specs(tools)
        self.injected = {tool.name: names for tool in tools if (names := getattr(tool, "_injected_arguments", ()))}
        """The arguments of each tool that only the program may give."""
        self.reads_results = any(getattr(tool, "_reads_results", False) for tool in tools)
        self.wire_names = WireNames(spec["name"] for spec in self.specs) if portable_names else None
        self.wire_specs = [self._renamed(spec) for spec in self.specs]
        self.real_names = {wire: name for name, wire in (self.wire_names or {}).items() if wire != name}
        schemas = {spec["name"]: spec["parameters"] for spec in self.wire_specs}
        self.recovery = Recovery(schemas, enabled=recovery)

    def read_choice(self, choice: Any) -> str | None:
        """Read any spelling of a tool choice as None, "none", "required" or a tool's name on the wire."""
        names = [spec["name"] for spec in self.specs]
        if isinstance(choice, Mapping):
            choice = choice.get("function", choice).get("name") or choice.get("type")
        if choice is None or choice is False or choice == "auto" or (choice == "none" and not names):
            return None
        if names and (choice is True or choice in ("any", "required")):
            return "required"
        if choice == "none":
            return "none"
        if choice in names:
            return str(self.wire_names[choice] if self.wire_names else choice)
        raise ConfigurationError(
            f"tool_choice={choice!r} cannot be met. Give auto, any, none or the name of a bound tool "
            f"({', '.join(names) or 'no tool is bound'})."
        )

    def _renamed(self, spec: dict[str, Any]) -> dict[str, Any]:
        name = spec["name"]
        if not self.wire_names or self.wire_names[name] == name:
            return spec
        renamed = {**spec, "name": self.wire_names[name]}
        if not name.isascii():  # The name carried a meaning that its stand-in has lost.
            renamed["description"] = f"{name}: {spec.get('description', '')}".rstrip(": ")
        return renamed


def _listed(tools: Iterable[Any]) -> list[Any]:
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise ConfigurationError(f"bind_tools takes a list of tools, not {tools!r:.80}. Put it in brackets.")
    return list(tools)


def _specs(tools: list[Any]) -> list[dict[str, Any]]:
    specs: dict[str, dict[str, Any]] = {}
    for tool in tools:
        from toolbind.tools import tool_spec  # A model with no tools never loads them.

        spec = tool_spec(tool)
        if spec["name"] in specs:
            raise ConfigurationError(f"Two tools are named {spec['name']!r}. Rename one of them.")
        specs[spec["name"]] = spec
    return list(specs.values())
