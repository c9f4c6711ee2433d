"""Where servers are: a command, a URL, or the entries of an `mcpServers` file."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolbind._internal.redaction import bare_url
from toolbind._internal.user_files import json_values, read_json, read_text
from toolbind.errors import ConfigurationError

ServerTarget = str | os.PathLike[str] | Mapping[str, Any]

_SECTIONS = ("mcpservers", "servers")
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'


@dataclass(frozen=True, repr=False)  # It may hold keys.
class ServerConfig:
    name: str | None
    transport: str
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """What messages call the server: never its arguments or its URL's query, where keys go."""
        return self.name or (bare_url(self.url) if self.url else Path(self.command[0]).name)


def read_target(target: ServerTarget) -> list[ServerConfig]:
    if isinstance(target, Mapping):
        if any(isinstance(target.get(key), str) for key in ("command", "url")):
            return [_read_entry(None, target)]
        return _read_entries(_section(target, target), "The MCP configuration")
    if not isinstance(target, str | os.PathLike):
        raise ConfigurationError(f"An MCP server is a command, a URL, a file or a dict, not a {type(target).__name__}.")
    text = os.fspath(target).strip()
    if is_url(text):
        return [_read_entry(None, {"url": text})]
    if is_file(text) and text.lower().endswith((".py", ".js")) and not find_program(text):
        raise ConfigurationError(f"{text} is a script. Give the command that runs it, with python or node in front.")
    if is_file(text) and (text.lower().endswith(".json") or not find_program(text)):
        return _read_file(Path(text).expanduser())
    words = [text] if is_file(text) else split_command(text)
    env = {}
    while words and _ASSIGNMENT.fullmatch(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise ConfigurationError('An MCP server needs a command, as in "uvx mcp-server-time".')
    if words[0].lower().endswith(".json"):
        raise ConfigurationError(f"There is no file {words[0]} (the current folder is {Path.cwd()}).")
    return [ServerConfig(None, "stdio", words, env)]


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def is_file(text: str) -> bool:
    """Unlike `Path.is_file`, this takes a command line that is too long to be a name."""
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def lists_servers(file: str) -> bool:
    """Whether a JSON file lists servers, and not schemas. Raises if it is no JSON."""
    path = Path(file).expanduser()
    values = json_values(path, read_text(path))
    return any(isinstance(value, dict) and _section(value, None) is not None for _, value in values)


def split_command(text: str) -> list[str]:
    """Quotes work as in a shell, and nothing else does: no shell runs."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""  # A backslash there separates folders.
    try:
        return list(words)
    except ValueError as error:
        raise ConfigurationError(f"The MCP server's command cannot be read: {str(error).lower()}.") from None


def starts_with_program(text: str) -> bool:
    try:
        words = [word for word in split_command(text) if not _ASSIGNMENT.fullmatch(word)]
    except ConfigurationError:  # A quote is left open: that is worth saying only of a command.
        words = text.split()
    return bool(words and find_program(words[0]))


def find_program(name: str, path: str | None = None, cwd: str | None = None) -> str | None:
    """Also looks beside this Python, where pip puts programs whether or not the environment is active."""
    name = os.path.expanduser(name)  # noqa: PTH111
    if "/" in name or os.sep in name:
        return shutil.which(str(Path(cwd or "", name).absolute()))
    return shutil.which(name, path=path) or shutil.which(name, path=str(Path(sys.executable).parent))


def _read_file(path: Path) -> list[ServerConfig]:
    content = read_json(path)
    if not isinstance(content, dict) or (entries := _section(content, None)) is None:
        raise ConfigurationError(f'{path} has no "mcpServers". Such a file looks like {_EXAMPLE}.')
    return _read_entries(entries, str(path))


def _section(content: Mapping[str, Any], default: Any) -> Any:
    keyed = _in_lower_case(content)
    return next((keyed[key] for key in _SECTIONS if key in keyed), default)


def _in_lower_case(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in settings.items()}


def _read_entries(entries: Any, source: str) -> list[ServerConfig]:
    if not isinstance(entries, Mapping) or not all(isinstance(entry, Mapping) for entry in entries.values()):
        raise ConfigurationError(f"{source} must give each server's settings under its name, as in {_EXAMPLE}.")
    enabled = {name: entry for name, entry in entries.items() if _is_enabled(_in_lower_case(entry))}
    if not enabled:
        raise ConfigurationError(f"{source} has no server that is enabled.")
    return [_read_entry(str(name), entry) for name, entry in enabled.items()]


def _is_enabled(entry: Mapping[str, Any]) -> bool:
    disabled, enabled = (str(entry.get(key)).lower() for key in ("disabled", "enabled"))
    return disabled not in ("true", "1") and enabled not in ("false", "0")


def _read_entry(name: str | None, entry: Mapping[str, Any]) -> ServerConfig:
    """Keys that are not known here are other clients', which share the file."""
    read = _EntryReader(_in_lower_case(entry), f"The MCP server {name!r}" if name else "The MCP server")
    url, command = read.text("url") or read.text("serverurl") or read.text("baseurl"), read.text("command")
    if bool(url) == bool(command):
        raise read.fault('needs either a "command" or a "url"')
    spelled = read.text("type") or read.text("transport")
    transport = _TRANSPORTS.get(re.sub("[-_]", "", spelled.lower()))
    if spelled and (transport is None or (transport == "stdio") != bool(command)):
        raise read.fault(f'has the type {spelled!r}. A "command" goes with stdio, and a "url" with http or sse')
    if command:
        args, cwd = read.texts("args"), read.text("cwd")
        cwd = cwd and str(Path(cwd).expanduser())
        words = [command] if args or find_program(command, cwd=cwd) else split_command(command)
        return ServerConfig(name, "stdio", [*words, *args], read.table("env"), cwd or None)
    try:
        address = urlsplit(url)
        is_valid = is_url(url) and address.hostname and address.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise read.fault(f"has the URL {bare_url(url)!r}. Give one like http://127.0.0.1:8000/mcp")
    headers = read.table("headers")
    for key, value in headers.items():
        if not re.fullmatch("[ -~]*", key + value):  # The HTTP library's own error would quote the value.
            raise read.fault(f"has a header {key!r} that is not plain ASCII on one line")
    transport = transport or ("sse" if address.path.rstrip("/").endswith("/sse") else "http")
    return ServerConfig(name, transport, url=url, headers={key: value.strip() for key, value in headers.items()})


@dataclass
class _EntryReader:
    entry: Mapping[str, Any]
    subject: str

    def text(self, key: str) -> str:
        return self._expanded(key, self.entry.get(key) or "").strip()

    def texts(self, key: str) -> list[str]:
        if not isinstance(values := self.entry.get(key) or [], list | tuple):
            raise self.fault(f'needs a list as its "{key}"')
        return [self._expanded(key, value) for value in values]

    def table(self, key: str) -> dict[str, str]:
        if not isinstance(values := self.entry.get(key) or {}, Mapping):
            raise self.fault(f'needs names and values as its "{key}"')
        return {str(name): self._expanded(key, value) for name, value in values.items() if value is not None}

    def fault(self, problem: str) -> ConfigurationError:
        return ConfigurationError(f"{self.subject} {problem}.")

    def _expanded(self, key: str, value: Any) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise self.fault(f'needs text in its "{key}", not a {type(value).__name__}')
        return _VARIABLE.sub(self._variable, os.fspath(value))

    def _variable(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in os.environ:
            raise self.fault(f"uses ${{{name}}}, which is not set. Set it, or write ${{{name}:-a default}}")
        return os.environ.get(name) or default or ""
