"""Tools as an MCP server, on any of the SDK's transports."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from toolbind._internal.as_text import json_text
from toolbind.agent.core.context import copy_context
from toolbind.errors import needs_extra
from toolbind.messages import BaseMessage, new_call_id
from toolbind.models.toolset import WireNames
from toolbind.tools import Tool, ToolRuntime, as_tools, result_text
from toolbind.tools.run.executor import aexecute

with needs_extra("mcp"):
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server

    from toolbind.integrations.mcp.content import write_content

_VALID_NAME = re.compile(r"[A-Za-z0-9._-]{1,128}")


def create_server(tools: Iterable[Any], *, name: str = "toolbind", context: Any = None) -> Server[Any]:
    """The MCP SDK's `Server` for these tools. `context` reaches them as `runtime.context`."""
    served = _Served(as_tools(tools), {} if context is None else context)
    return Server(name, version=version("toolbind"), on_list_tools=served.list_tools, on_call_tool=served.call_tool)


class _Served:
    def __init__(self, tools: list[Tool], context: Any) -> None:
        stand_ins = WireNames(tool.name for tool in tools)
        listed = {tool.name if _VALID_NAME.fullmatch(tool.name) else stand_ins[tool.name]: tool for tool in tools}
        self._listing = [_describe(name, tool) for name, tool in listed.items()]
        self._tools = {tool.name: tool for tool in tools} | listed
        self._context = context
        self._conversation_id = os.urandom(8).hex()

    async def list_tools(self, request: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._listing)

    async def call_tool(self, request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := self._tools.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {params.name!r:.140}.")
        call = {"type": "tool_call", "name": tool.name, "args": params.arguments or {}, "id": new_call_id()}
        key = os.urandom(16).hex()
        # Stdio has one client. HTTP has many and no sessions, so there no two calls share a tool's memory.
        conversation_id = self._conversation_id if request.request is None else key
        context = copy_context(self._context)
        runtime = ToolRuntime(context=context, tool_call_id=str(call["id"]), conversation_id=conversation_id)
        runtime.idempotency_key = key
        outcome = await aexecute(tool, call, runtime)
        message, value = outcome.message(call), outcome.value
        result = types.CallToolResult(content=write_content(message.content), is_error=message.status == "error")
        if not result.is_error and isinstance(message.content, str) and (structured := _structured(value)) is not None:
            result.structured_content = structured
        return result


def _describe(name: str, tool: Tool) -> types.Tool:
    renamed = name != tool.name
    given = tool._given_schema()
    names_its_draft = isinstance(given, dict) and "$schema" in given and given.get("type") == "object"
    # Clients of the first revisions read a title only among the hints.
    hints = types.ToolAnnotations(title=tool.name if renamed else None, idempotent_hint=tool.idempotent or None)
    return types.Tool(
        name=name,
        title=tool.name if renamed else None,
        description=f"{tool.name}: {tool.description}" if renamed else tool.description,
        input_schema=given if names_its_draft else tool.parameters,
        annotations=hints if renamed or tool.idempotent else None,
    )


def _structured(value: Any) -> dict[str, Any] | None:
    """Older clients take only an object, so another value is wrapped as the SDK's own server wraps it."""
    if isinstance(value, str | bytes | BaseMessage | None):
        return None
    try:
        data = json.loads(result_text(json_text(value, non_finite=lambda word: None)))
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else {"result": data}
