"""An `mcpServers` file as desktop clients and editors save it: its text, its sections and its variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolbind._internal.user_files import read_text
from toolbind.errors import ConfigurationError

EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'

_SECTIONS = ("mcpservers", "servers", "contextservers", "mcp")
_SERVERS_OFF = ("disabledmcpservers", "disabledmcpjsonservers", "excluded")
_ADDRESSES = ("command", "url", "serverurl", "baseurl", "httpurl")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")
_WINDOWS_PATH = re.compile(
    r'"(?:[\w-]+=)?(?:(?:[A-Za-z]:|\.{1,2}|~|%\w+%|\$\{\w+\})|\\\\[\w.$-]+)\\(?![\\/]|u[0-9a-fA-F]{4})'
)
_ESCAPED_PATH = re.compile(r'"(?:[\w-]+=)?[A-Za-z]:\\\\')
_BACKSLASH = re.compile(r'\\\\|\\u[0-9a-fA-F]{4}|\\["/]|(\\)')
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}")


def plain_json(path: Path) -> str:
    """The file without comments and last commas, and with Windows paths as typed. Lines keep their numbers."""
    text = _STRING_OR_COMMENT.sub(_as_json, read_text(path))
    return _STRING_OR_LAST_COMMA.sub(lambda found: found[0].removeprefix(","), text)


def _as_json(found: re.Match[str]) -> str:
    text = found[0]
    if not text.startswith('"'):
        return "\n" * text.count("\n")
    if _WINDOWS_PATH.match(text) and '"' not in text[1:-1]:
        return text.replace("\\", "\\\\")
    if _ESCAPED_PATH.match(text):  # Doubled at first, and perhaps not further on.
        return _BACKSLASH.sub(lambda escape: "\\\\" if escape[1] else escape[0], text)
    return text


def plain_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Clients spell one key as `disabledTools`, `disabled_tools` or `DisabledTools`."""
    return {re.sub("[-_.]", "", str(key).lower()): value for key, value in settings.items()}


def is_entry(settings: object) -> bool:
    if not isinstance(settings, Mapping):
        return False
    keyed = plain_keys(settings)
    return any(isinstance(keyed.get(key), str | list) for key in _ADDRESSES)


def has_servers(content: object) -> bool:
    if not isinstance(content, Mapping):
        return False
    return bool(_sections(content)) or (bool(content) and all(map(is_entry, content.values())))


def enabled_entries(content: Mapping[str, Any], source: str) -> list[tuple[str, dict[str, Any]]]:
    """Each server's name and settings, without those that are switched off."""
    settings = plain_keys(content)
    if isinstance(settings.get("mcp"), Mapping):
        settings |= plain_keys(settings["mcp"])
    off = [name for key in _SERVERS_OFF if isinstance(settings.get(key), list) for name in settings[key]]
    entries = [each for section in _sections(content) or [content] for each in _entries(section, source)]
    enabled = [(name, entry) for name, entry in entries if name not in off and _is_enabled(entry)]
    if not enabled:
        raise ConfigurationError(f"{source} has no server that is enabled.")
    return enabled


def _sections(content: Mapping[str, Any]) -> list[Any]:
    sections = []
    for key, value in content.items():
        [name] = plain_keys({key: value})
        if name not in _SECTIONS or is_entry(value):  # One of those is a server that has this name.
            continue
        if name != "mcp":
            sections.append(value)
        elif isinstance(value, Mapping):  # VS Code's settings, OpenCode's servers, or Gemini CLI's switches.
            sections += _sections(value) or [value] * any(map(is_entry, value.values()))
    return sections


def _entries(section: Any, source: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(section, list) and all(isinstance(each, Mapping) and "name" in each for each in section):
        section = {each["name"]: each for each in section}
    if not isinstance(section, Mapping) or not all(isinstance(entry, Mapping) for entry in section.values()):
        raise ConfigurationError(f"{source} must give each server's settings under its name, as in {EXAMPLE}.")
    for key, given in section.items():
        entry = plain_keys(given)
        is_keyed_by_id = "isactive" in entry and entry.get("name")  # Cherry Studio
        yield str(entry["name"] if is_keyed_by_id else key), entry


def _is_enabled(entry: Mapping[str, Any]) -> bool:
    def says(keys: tuple[str, ...], words: tuple[str, ...]) -> bool:
        return any(str(entry.get(key)).lower() in words for key in keys)

    is_disabled = says(("disabled", "disable"), ("true", "1", "yes"))
    return not is_disabled and not says(("enabled", "enable", "isactive", "active"), ("false", "0", "no"))


@dataclass(frozen=True)
class Variables:
    """What `${...}` stands for in one file."""

    workspace: Path = field(default_factory=Path.cwd)
    inputs: Any = None
    """VS Code's list of what it would ask its user for."""

    @classmethod
    def of_file(cls, path: Path, content: Mapping[str, Any]) -> Variables:
        folder = path.absolute().parent
        if folder.name.startswith("."):  # A project's .vscode or .cursor. One in the home folder serves any project.
            folder = Path.cwd() if folder.parent == Path.home() else folder.parent
        inner = content.get("mcp")
        return cls(folder, (inner if isinstance(inner, Mapping) else content).get("inputs"))

    def expand(self, text: str) -> str:
        """Raises LookupError, in words that follow the server's name, for a variable that has no value."""
        return _VARIABLE.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if name.startswith("input:"):
            return self._input(name.removeprefix("input:"))
        known = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot"), str(self.workspace)),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": str(Path.home()),
            "cwd": str(Path.cwd()),
            **os.environ,
        }
        if default is None and name not in known:
            raise LookupError(f"uses ${{{name}}}, which is not set. Set it, or write ${{{name}:-a default}}")
        return known.get(name) or default or ""

    def _input(self, input_id: str) -> str:
        # Under a prefix, so that an input called "api-key" or "path" does not get a variable meant for something else.
        variable = "MCP_INPUT_" + re.sub(r"\W", "_", input_id).upper()
        if variable in os.environ:
            return os.environ[variable]
        for each in self.inputs if isinstance(self.inputs, list) else ():
            if isinstance(each, Mapping) and each.get("id") == input_id and "default" in each:
                return str(each["default"])
        raise LookupError(f"uses ${{input:{input_id}}}, which VS Code would ask you for. Set the variable {variable}")
