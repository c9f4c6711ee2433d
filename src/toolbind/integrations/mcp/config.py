"""Where servers are: a command, a URL, or the entries of an `mcpServers` file."""

from __future__ import annotations

import io
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit

from dotenv import dotenv_values

from toolbind._internal.redaction import bare_url
from toolbind._internal.user_files import json_values, read_dotenv, read_json
from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.integrations.mcp.config_file import (
    EXAMPLE,
    Variables,
    enabled_entries,
    has_servers,
    is_entry,
    plain_json,
    plain_keys,
)

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server
    from mcp.server.mcpserver import MCPServer

ServerTarget: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Server[Any] | MCPServer"

JSON_ENDINGS = (".json", ".jsonc")
_TRANSPORTS = {
    **dict.fromkeys(("stdio", "local"), "stdio"),
    **dict.fromkeys(("http", "streamablehttp", "streamable", "remote"), "http"),
    "sse": "sse",
}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)


@dataclass(frozen=True)
class ToolSwitches:
    """Which of a server's tools its entry switches on, and which need approval."""

    only: list[str] | None = None
    disabled: list[str] = field(default_factory=list)
    guarded: list[str] = field(default_factory=list)

    def offers(self, *names: str | None) -> bool:
        if any(name in self.disabled for name in names):
            return False
        return self.only is None or any(name in self.only for name in (*names, "*"))


@dataclass(frozen=True, repr=False)  # It may hold keys.
class ServerConfig:
    name: str | None
    transport: str
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    server: Any = None
    """The SDK's `Server` or `MCPServer`, for one in this process."""
    tools: ToolSwitches = field(default_factory=ToolSwitches)

    @property
    def label(self) -> str:
        """What messages call the server: never its arguments or its URL's query, where keys go."""
        return self.name or (bare_url(self.url) if self.url else Path(self.command[0]).name)


def read_target(target: ServerTarget) -> list[ServerConfig]:
    if isinstance(target, Mapping):
        if is_entry(target):
            return [_EntryReader(None, plain_keys(target), Variables()).read()]
        return _read_entries(target, "The MCP configuration", Variables(inputs=target.get("inputs")))
    server = getattr(target, "_mcp_server", target)  # A FastMCP holds one of the SDK's.
    if any(cls.__module__.startswith("mcp.server.") for cls in type(server).__mro__):
        return [ServerConfig(getattr(server, "name", None) or "mcp", "object", server=server)]
    if not isinstance(target, str | os.PathLike):
        raise ConfigurationError(f"An MCP server is a command, a URL, a file or a dict, not a {type(target).__name__}.")
    text = os.fspath(target).strip()
    if is_url(text):
        return read_target({"url": text})
    if is_file(text) and text.lower().endswith((".py", ".js")) and not find_program(text):
        raise ConfigurationError(f"{text} is a script. Give the command that runs it, with python or node in front.")
    if is_file(text) and (text.lower().endswith(JSON_ENDINGS) or not find_program(text)):
        return _read_file(Path(text).expanduser())
    words = [text] if is_file(text) else split_command(text)
    env = {}
    while words and _ASSIGNMENT.fullmatch(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise ConfigurationError('An MCP server needs a command, as in "uvx mcp-server-time".')
    if words[0].lower().endswith(JSON_ENDINGS):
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
    return any(has_servers(value) for _, value in json_values(path, plain_json(path)))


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
    content = read_json(path, plain_json(path))
    if not has_servers(content):
        raise ConfigurationError(f'{path} has no "mcpServers". Such a file looks like {EXAMPLE}.')
    return _read_entries(content, str(path), Variables.of_file(path, content))


def _read_entries(content: Mapping[str, Any], source: str, variables: Variables) -> list[ServerConfig]:
    """An entry that cannot be used, such as one that is built into another client, leaves the others."""
    configs, problems = [], []
    for name, entry in enabled_entries(content, source):
        try:
            configs.append(_EntryReader(name, entry, variables).read())
        except ConfigurationError as error:
            problems.append(str(error))
    if not configs:
        raise ConfigurationError(" ".join(problems))
    for problem in problems:
        logger.warning("%s Going on without it.", problem)
    return configs


class _EntryReader:
    """Keys that are not known here are other clients', which share the file."""

    def __init__(self, name: str | None, entry: dict[str, Any], variables: Variables) -> None:
        self._name = name
        self._variables = variables
        self._entry = entry
        if isinstance(entry.get("transport"), Mapping):
            self._entry = {**entry, "transport": None, **plain_keys(entry["transport"])}

    def read(self) -> ServerConfig:
        spelled = self._text("type", "transport", "transporttype")
        if spelled.lower() == "inmemory":
            raise self._fault("is built into Cherry Studio, and runs only there")
        transport = _TRANSPORTS.get(re.sub("[-_ ]", "", spelled.lower()))
        has_command = bool(self._entry.get("command"))
        url = "" if has_command and transport == "stdio" else self._text("url", "serverurl", "baseurl", "httpurl")
        if bool(url) == has_command and not (url and transport):
            raise self._fault('needs either a "command" or a "url"')
        if spelled and (transport is None or (transport == "stdio") == bool(url)):
            raise self._fault(f'has the type {spelled!r}. A "command" goes with stdio, and a "url" with http or sse')
        return self._remote(url, transport) if url else self._process()

    def _process(self) -> ServerConfig:
        args, cwd = self._texts("args"), self._text("cwd")
        cwd = cwd and str(Path(cwd).expanduser())
        if isinstance(self._entry["command"], list):
            words = self._texts("command")
        else:
            command = self._text("command")
            is_one_word = find_program(command, cwd=cwd) or (args and re.search(r"[/\\]", command))
            words = [command] if is_one_word else split_command(command)
        words += args
        if sys.platform != "win32" and [word.lower() for word in words[:2]] == ["cmd", "/c"]:
            words = split_command(words[2]) if len(words) == 3 else words[2:]  # Windows needs it to start npx.
        if not words:
            raise self._fault('has an empty "command"')
        env = self._env_file() | self._table("environment") | self._table("env")
        return ServerConfig(self._name, "stdio", words, env, cwd or None, tools=self._tools())

    def _env_file(self) -> dict[str, str]:
        if not (name := self._text("envfile")):
            return {}
        try:
            text = read_dotenv(self._variables.workspace / Path(name).expanduser())
        except ConfigurationError as error:
            raise self._fault(f'cannot use its "envFile". {str(error).removesuffix(".")}') from None
        values = dotenv_values(stream=io.StringIO(text, newline=None))
        return {key: value for key, value in values.items() if value is not None}

    def _remote(self, url: str, transport: str | None) -> ServerConfig:
        try:
            address = urlsplit(url)
            is_valid = is_url(url) and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise self._fault(f"has the URL {bare_url(url)!r}. Give one like http://127.0.0.1:8000/mcp")
        headers = {key: value.strip() for key, value in self._table("headers").items()}
        for key, value in headers.items():
            if not re.fullmatch("[ -~]*", key + value):  # The HTTP library's own error would quote the value.
                raise self._fault(f"has a header {key!r} that is not plain ASCII on one line")
        transport = transport or ("sse" if address.path.rstrip("/").endswith("/sse") else "http")
        return ServerConfig(self._name, transport, url=url, headers=headers, tools=self._tools())

    def _tools(self) -> ToolSwitches:
        only = [key for key in ("includetools", "enabledtools") if self._entry.get(key) is not None]
        if isinstance(tools := self._entry.get("tools"), list) and tools and all(type(each) is str for each in tools):
            only.append("tools")
        return ToolSwitches(
            self._texts(only[0]) if only else None,
            self._texts("disabledtools") + self._texts("excludetools"),
            self._texts("disabledautoapprovetools"),
        )

    def _text(self, *keys: str) -> str:
        return next((self._expanded(key, self._entry[key]).strip() for key in keys if self._entry.get(key)), "")

    def _texts(self, key: str) -> list[str]:
        if not isinstance(values := self._entry.get(key) or [], list | tuple):
            raise self._fault(f'needs a list as its "{key}"')
        return [self._expanded(key, value) for value in values]

    def _table(self, key: str) -> dict[str, str]:
        if not isinstance(values := self._entry.get(key) or {}, Mapping):
            raise self._fault(f'needs names and values as its "{key}"')
        return {str(name): self._expanded(key, value) for name, value in values.items() if value is not None}

    def _expanded(self, key: str, value: Any) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise self._fault(f'needs text in its "{key}", not a {type(value).__name__}')
        try:
            return self._variables.expand(os.fspath(value))
        except LookupError as error:
            raise self._fault(str(error)) from None

    def _fault(self, problem: str) -> ConfigurationError:
        name = f" {self._name!r}" if self._name else ""
        return ConfigurationError(f"The MCP server{name} {problem}.")
