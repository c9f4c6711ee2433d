"""Tools as an MCP server, on any of the SDK's transports."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from toolbind._internal.as_text import json_text
from toolbind.errors import needs_extra
from toolbind.messages import BaseMessage
from toolbind.models.toolset import WireNames
from toolbind.tools import Tool, as_tools, result_text
from toolbind.tools.run.results import ToolResult

with needs_extra("mcp"):
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

    from toolbind.integrations.mcp.content import write_content
    from toolbind.integrations.mcp.progress import reporting
    from toolbind.integrations.mcp.served_call import ServedCall

_MOST_KEPT = 1000
_VALID_NAME = re.compile(r"[A-Za-z0-9._-]{1,128}")


def create_server(tools: Iterable[Any], *, name: str = "toolbind", context: Any = None) -> Server[Any]:
    """The MCP SDK's `Server` for these tools. `context` reaches them as `runtime.context`."""
    served = _Served(as_tools(tools), {} if context is None else context)
    server = Server(name, version=version("toolbind"), on_list_tools=served.list_tools, on_call_tool=served.call_tool)
    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, served.set_level)
    return server


class _Served:
    def __init__(self, tools: list[Tool], context: Any) -> None:
        stand_ins = WireNames(tool.name for tool in tools)
        listed = {tool.name if _VALID_NAME.fullmatch(tool.name) else stand_ins[tool.name]: tool for tool in tools}
        self._listing = [_describe(name, tool) for name, tool in listed.items()]
        self._tools = {tool.name: tool for tool in tools} | listed
        self._context = context
        self._conversation_id = os.urandom(8).hex()
        self._waiting: dict[str, ServedCall] = {}
        """Calls that wait for their client's answers. Each key works once, so that no approval is used twice."""
        self._wants_log: dict[str, bool] = {}

    async def list_tools(self, request: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._listing)

    async def set_level(self, request: Any, params: types.SetLevelRequestParams) -> types.EmptyResult:
        _keep(self._wants_log, _session_of(request), params.level in ("debug", "info"))
        return types.EmptyResult()

    async def call_tool(
        self, request: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call, session = self._call_for(request, params), request.session
        is_current = request.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS
        asking = session.client_capabilities and session.client_capabilities.elicitation
        can_ask = bool(asking and (asking.form is not None or asking.url is None))
        can_ask = can_ask and (is_current or session.can_send_request)
        async with reporting(request, wants_log=self._wants_log.get(_session_of(request), False)) as write:
            result = call.take(params.input_responses or {})
            while result is None:
                if not (forms := call.forms()):
                    result = await call.attempt(write, can_ask=can_ask)
                elif is_current:
                    _keep(self._waiting, token := os.urandom(16).hex(), call)
                    requests: Any = {key: types.ElicitRequest(params=form) for key, form in forms.items()}
                    return types.InputRequiredResult(input_requests=requests, request_state=token)
                else:
                    key, form = forms.popitem()
                    answer = await session.elicit_form(form.message, form.requested_schema, request.request_id)
                    result = call.take({key: answer})
        return _written(result)

    def _call_for(self, request: Any, params: types.CallToolRequestParams) -> ServedCall:
        if (tool := self._tools.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {params.name!r:.140}.")
        args = params.arguments or {}
        if params.request_state is None:
            # Stdio has one client. HTTP has many, so there no two calls share a tool's memory.
            return ServedCall(tool, args, self._context, self._conversation_id if request.request is None else None)
        call = self._waiting.pop(params.request_state, None)
        if call is None or call.tool is not tool or call.call["args"] != args:
            raise MCPError(types.INVALID_PARAMS, "No call waits for these answers. Call the tool again without them.")
        return call


def _session_of(request: Any) -> str:
    return "" if request.request is None else str(request.request.headers.get("mcp-session-id"))


def _keep(kept: dict[str, Any], key: str, value: Any) -> None:
    """A client may never come back, so the oldest entries go."""
    kept[key] = value
    if len(kept) > _MOST_KEPT:
        del kept[next(iter(kept))]


def _written(result: ToolResult) -> types.CallToolResult:
    written = types.CallToolResult(content=write_content(result.content), is_error=result.status != "success")
    if not written.is_error and isinstance(result.content, str) and (data := _structured(result.value)) is not None:
        written.structured_content = data
    return written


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
