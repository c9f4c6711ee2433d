"""A server's tools as toolbind's: their names, their calls and their results. Nothing in a listing is trusted."""

from __future__ import annotations

import asyncio
import math
import re
import weakref
from collections import Counter
from collections.abc import Collection
from typing import Any

from mcp import types

from toolbind.agent.handle import current_step
from toolbind.errors import OutcomeUnknownError
from toolbind.events import logger
from toolbind.integrations.mcp.calls import Round
from toolbind.integrations.mcp.connection import Connection
from toolbind.integrations.mcp.content import read_result
from toolbind.integrations.mcp.questions import Questions
from toolbind.integrations.mcp.session import on_session_loop, session_loop
from toolbind.models.toolset import WireNames
from toolbind.tools import Tool

_MOST_ROUNDS = 20
_POLL_SECONDS = 0.25

Listings = dict[Connection, list[types.Tool]]


def remote_tools(listings: Listings, taken: Collection[str], *, prefix: bool, timeout: float | None) -> list[Tool]:
    """A name that clashes gets its server's name in front, on every server that has it."""
    uses = Counter([*taken, *(_own_name(listed) for listing in listings.values() for listed in listing)])
    kept = set() if prefix else {name for name, count in uses.items() if count == 1}
    names, tools = {*taken, *kept}, []
    for connection, listing in listings.items():
        server, lease = re.sub(r"[^\w-]+", "_", connection.name)[:30].strip("_") or "mcp", _Lease(connection)
        for listed in listing:
            name = _own_name(listed)
            if name not in kept:
                name = _unused(f"{server}_{name}", names)
            names.add(name)
            try:
                tools.append(_tool(name, listed, lease, timeout))
            except Exception as error:  # A stranger's schema can be wrong in any way.
                label = connection.config.label
                logger.warning("The tool %.80r of the MCP server %r is left out. %s", listed.name, label, error)
    return tools


def _own_name(listed: types.Tool) -> str:
    """A toolbind server lists a name such as 查天气 under a stand-in, and gives the name itself as the title."""
    title = listed.title
    return title if title and not title.isascii() and WireNames(())[title] == listed.name else listed.name


def _unused(name: str, names: Collection[str]) -> str:
    unused, number = name, 1
    while unused in names:
        number += 1
        unused = f"{name}_{number}"
    return unused


class _Lease:
    """Held by a server's tools. Once the last of them is collected, the server is stopped."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        loop = session_loop()
        weakref.finalize(self, lambda: asyncio.run_coroutine_threadsafe(connection.close(), loop)).atexit = False


def _tool(name: str, listed: types.Tool, lease: _Lease, timeout: float | None) -> Tool:
    # Async only, so that a sync agent's time limit cancels the call too.
    async def call(**arguments: Any) -> tuple[Any, Any]:
        return await _call(lease.connection, name, Round(listed.name, arguments))

    hints = listed.annotations.model_dump(by_alias=True, exclude_none=True) if listed.annotations else {}
    if listed.title:
        hints["title"] = listed.title
    described = {"tool": listed.model_dump(include={"name", "title", "annotations"}, exclude_none=True)}
    tool = Tool(
        name,
        description=(listed.description or listed.title or listed.name).removeprefix(f"{_own_name(listed)}: "),
        coroutine=call,
        args_schema=listed.input_schema,
        response_format="content_and_artifact",
        needs_approval=not {listed.name, listed.title}.isdisjoint(lease.connection.config.tools.guarded),
        timeout=timeout and math.inf,  # The connection keeps a limit that was given, in place of the agent's.
        metadata={**hints, "mcp_server": lease.connection.name, "mcp_name": listed.name, "mcp": described},
    )
    tool.defined_at = None
    return tool


async def _call(connection: Connection, name: str, first: Round) -> tuple[Any, Any]:
    async def report(progress: float, total: float | None, message: str | None) -> None:
        if step:
            step.run.write_custom({"tool_name": name, "progress": progress, "total": total, "message": message})

    if step := current_step.get():
        first = first._replace(
            conversation=step.run.conversation_id, on_progress=report if step.run.on_streamed else None
        )
    questions = Questions(name, first)
    round = questions.opening()
    for _ in range(_MOST_ROUNDS):
        answer = await on_session_loop(connection.call(round))
        if isinstance(answer, types.CallToolResult):
            return read_result(answer)
        round = questions.following(answer)
        if not round.responses:  # It only says to come back.
            await asyncio.sleep(_POLL_SECONDS)
    raise OutcomeUnknownError(f"The server of {name} asked for more {_MOST_ROUNDS} times, and gave no result.")
