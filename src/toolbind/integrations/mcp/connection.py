"""One server over time: its sessions come and go as it dies or hangs, and no call is ever sent twice."""

from __future__ import annotations

import asyncio
import os

import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from toolbind.errors import ConfigurationError, OutcomeUnknownError, ToolException
from toolbind.events import logger
from toolbind.integrations.mcp.calls import Round, ServerReply
from toolbind.integrations.mcp.config import ServerConfig
from toolbind.integrations.mcp.keeper import TOO_LONG
from toolbind.integrations.mcp.session import McpSession, reason

MAX_TOOLS = 10_000
_UNKNOWN = "Its outcome is unknown: it may have taken effect."


class Connection:
    """Its coroutines run on `session_loop`."""

    _session: McpSession | None
    _replacing: asyncio.Lock

    def __init__(self, config: ServerConfig, timeout: float) -> None:
        self.config = config
        self.name = config.name or ""
        self._timeout = timeout
        self._closed = False
        self._reset()

    async def list_tools(self) -> list[types.Tool]:
        session = await self._current()
        try:
            async with asyncio.timeout(self._timeout):
                client = await session.started()
                self.name = self.name or (client.server_info.name if client.server_info else "")
                listed = await _all_pages(client) if client.server_capabilities.tools else []
                return [tool for tool in listed if self.config.tools.offers(tool.name, tool.title)]
        except Exception as error:
            problem = await session.describe(self._explained(error))
            await session.close()
            raise ConfigurationError(f"Cannot use the MCP server {self.config.label!r}: {problem}") from None

    async def call(self, round: Round) -> ServerReply:
        try:
            return await self._call(round)
        except _NotTaken:
            return await self._call(round)

    async def close(self) -> None:
        self._closed = True
        if self._session and self._process_id == os.getpid():
            await self._session.close()

    async def _call(self, round: Round) -> ServerReply:
        subject, session = f"The MCP server {self.config.label!r}", await self._current()
        try:
            async with asyncio.timeout(self._timeout):
                client = await session.started()
        except Exception as error:
            session.stop()
            logger.warning("%s did not start again: %s", subject, await session.describe(self._explained(error)))
            raise ToolException(f"{subject} is not available, so the call did not run.") from error
        try:
            async with asyncio.timeout(self._timeout):
                return await session.calls.send(client, round)
        except asyncio.CancelledError:
            session.doubt()
            raise
        except OutcomeUnknownError:
            raise
        except TimeoutError:
            session.doubt()
            raise OutcomeUnknownError(
                f"{subject} did not answer the call within {self._timeout:g} s. {_UNKNOWN}"
            ) from None
        except SessionNotFoundError as error:
            session.stop()
            raise _NotTaken(f"{subject} has dropped its session, so the call did not run.") from error
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise ToolException(f"{subject} cannot be reached, so the call did not run.") from error
            if self.config.transport != "http":  # There each call has a connection of its own.
                session.stop()
            problem = await session.describe(error)
            if TOO_LONG in problem:
                raise OutcomeUnknownError(f"{subject} took the call, but {TOO_LONG}. Ask for less.") from error
            if not self._closed:
                logger.warning("%s stopped during a call: %s", subject, problem)
            raise OutcomeUnknownError(f"{subject} stopped during the call. {_UNKNOWN}") from error
        except Exception as error:
            if isinstance(error, MCPError):
                status = session.transport.explanation() if self.config.url else ""
                raise ToolException(f"{subject} failed the call: {reason(error)}. {status}".strip()) from error
            raise OutcomeUnknownError(f"{subject} gave no usable answer ({reason(error)}). {_UNKNOWN}") from error

    async def _current(self) -> McpSession:
        """The open session, or a new one in place of one that has died or hangs."""
        if self._process_id != os.getpid():
            self._reset()
        async with self._replacing:
            session = self._session
            if session and (await session.hangs(self._timeout) or session.is_over):
                await session.close()
                session = None
            if self._closed:
                raise ToolException(f"The connection to the MCP server {self.config.label!r} has been closed.")
            self._session = session = session or McpSession(self.config)
            return session

    def _reset(self) -> None:
        """A forked process must not share its parent's pipes."""
        self._process_id = os.getpid()
        self._session = None
        self._replacing = asyncio.Lock()

    def _explained(self, error: Exception) -> Exception:
        return TimeoutError(f"it did not answer within {self._timeout:g} s") if type(error) is TimeoutError else error


class _NotTaken(ToolException):
    """The server turned the call away unread, so it is safe to send again."""


async def _all_pages(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors:  # A cursor that comes again would lead round for ever.
        cursors.add(cursor)
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            tools.setdefault(tool.name, tool)
        if max(len(tools), len(cursors)) > MAX_TOOLS:
            raise ConfigurationError(f"it lists more than {MAX_TOOLS:,} tools or pages")
        cursor = page.next_cursor or None
    return list(tools.values())
