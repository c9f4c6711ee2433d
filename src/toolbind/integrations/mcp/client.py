"""Connecting to servers, from sync and from async code."""

from __future__ import annotations

import asyncio
import math
import sys
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Self

from toolbind._internal.threads import run_blocking
from toolbind.errors import ConfigurationError, needs_extra
from toolbind.events import logger
from toolbind.integrations.mcp.config import ServerConfig, ServerTarget, read_target
from toolbind.tools import Tool

with needs_extra("mcp"):
    from toolbind.integrations.mcp.connection import Connection
    from toolbind.integrations.mcp.remote_tools import Listings, remote_tools
    from toolbind.integrations.mcp.session import on_session_loop, session_loop

DEFAULT_TIMEOUT = 120


class ServerTools(list[Tool]):
    """The tools of some MCP servers. `close()`, or leaving a `with` block, stops the servers."""

    def __init__(self, tools: Iterable[Tool], connections: Iterable[Connection]) -> None:
        super().__init__(tools)
        self._connections = list(connections)

    def close(self) -> None:
        run_blocking(_close(self._connections), loop=session_loop())

    async def aclose(self) -> None:
        await on_session_loop(_close(self._connections))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def connect(*servers: ServerTarget, timeout: float | None = None, tool_name_prefix: bool = False) -> ServerTools:
    """The tools of MCP servers, each given as a command, a URL, an `mcpServers` file or its content.

    `timeout` is the seconds that a server may take to start or to answer a call. `tool_name_prefix` puts the server's
    name before each of its tools, and not only before those whose names clash.
    """
    return connect_beside((), servers, timeout=timeout, prefix=tool_name_prefix)


def connect_beside(
    taken: Collection[str], servers: Iterable[ServerTarget], *, timeout: float | None = None, prefix: bool = False
) -> ServerTools:
    """`taken` are the names of other tools, which the servers' must not have."""
    groups = [_connections(configs, timeout) for configs in _read(servers, timeout)]
    try:
        return run_blocking(_open(groups, taken, timeout, prefix), loop=session_loop())
    except KeyboardInterrupt:  # `_open` is stopping the servers, and the process must not end before it has.
        run_blocking(_close(chain(*groups)), loop=session_loop())
        raise


class MultiServerMCPClient:
    """`connect` for async code, under the name that it has in langchain-mcp-adapters."""

    def __init__(
        self, connections: ServerTarget, *, timeout: float | None = None, tool_name_prefix: bool = False
    ) -> None:
        [self._configs] = _read([connections], timeout)
        self._timeout, self._prefix = timeout, tool_name_prefix
        self._opened: dict[str | None, ServerTools] = {}

    async def get_tools(self, *, server_name: str | None = None) -> list[Tool]:
        """Connect, the first time, and give the tools of every server or of one."""
        configs = [config for config in self._configs if server_name in (None, config.name)]
        if not configs:
            names = ", ".join(config.label for config in self._configs)
            raise ConfigurationError(f"There is no MCP server {server_name!r}. The servers are: {names}.")
        if server_name not in self._opened:
            group = _connections(configs, self._timeout)
            tools = await on_session_loop(_open([group], (), self._timeout, self._prefix))
            if self._opened.setdefault(server_name, tools) is not tools:  # Another task was quicker.
                await tools.aclose()
        return list(self._opened[server_name])

    async def aclose(self) -> None:
        opened, self._opened = self._opened, {}
        await asyncio.gather(*(tools.aclose() for tools in opened.values()))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()


class MCPAdapter(MultiServerMCPClient):
    """The same, under the names that it has in `langchain.mcp`. As there, the `Path` of a script is run."""

    def __init__(self, target: ServerTarget, *, timeout: float | None = None) -> None:
        if isinstance(target, Path) and (runner := {".py": sys.executable, ".js": "node"}.get(target.suffix)):
            target = {"command": runner, "args": [target]}
        super().__init__(target, timeout=timeout)

    async def list_tools(self) -> list[Tool]:
        return await self.get_tools()

    async def __aexit__(self, *error: object) -> None:
        """Its tools are used after the block too. The server stops once they are collected, or on `aclose()`."""


def _read(servers: Iterable[ServerTarget], timeout: float | None) -> list[list[ServerConfig]]:
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout < math.inf):
        raise ConfigurationError(f"timeout must be a positive number of seconds, not {timeout!r:.80}.")
    if not (groups := list(map(read_target, servers))):
        raise ConfigurationError('Name an MCP server, as in connect("uvx mcp-server-time").')
    return groups


def _connections(configs: list[ServerConfig], timeout: float | None) -> list[Connection]:
    return [Connection(config, timeout or DEFAULT_TIMEOUT) for config in configs]


async def _open(
    groups: list[list[Connection]], taken: Collection[str], timeout: float | None, prefix: bool
) -> ServerTools:
    """One broken server of a file does not keep the others from use, but each target must give something."""
    connections = list(chain(*groups))
    try:
        answers = await asyncio.gather(*(each.list_tools() for each in connections), return_exceptions=True)
        answer_of = dict(zip(connections, answers, strict=True))
        listings: Listings = {each: answer for each, answer in answer_of.items() if isinstance(answer, list) and answer}
        for group in groups:
            failed = [connection for connection in group if connection not in listings]
            problems = [
                str(answer_of[each] or f"The MCP server {each.config.label!r} has no tools that are enabled.")
                for each in failed
            ]
            if failed == group:
                raise ConfigurationError(" ".join(problems))
            for problem in problems:
                logger.warning("%s Going on without it.", problem)
            await _close(failed)
        return ServerTools(remote_tools(listings, taken, prefix=prefix, timeout=timeout), connections)
    except BaseException:
        await _close(connections)
        raise


async def _close(connections: Iterable[Connection]) -> None:
    await asyncio.gather(*(connection.close() for connection in connections))
