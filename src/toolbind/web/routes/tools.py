"""/api/agent and /api/tools: what the agent has, and trying one tool by hand."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.threads import in_thread
from toolbind.agent.agent import Agent
from toolbind.agent.handle import DirectCall
from toolbind.messages import ToolMessage, new_call_id
from toolbind.quality import lint
from toolbind.tools import Tool, tool_spec
from toolbind.web.bodies import json_response, read_object
from toolbind.web.callers import Caller
from toolbind.web.failures import RequestError, not_found
from toolbind.web.routes.thread_views import message_view
from toolbind.web.service import Service


async def describe_agent(service: Service, caller: Caller, request: Request) -> Response:
    return json_response(
        {
            "name": service.name,
            "model": service.local.model.model_name if service.local else None,
            "user": caller.user,
            "remote": not service.local,
            "trace": service.trace,
            "tools": [{"name": tool.name, "description": tool.description} for tool in _tools(service)],
        }
    )


async def list_tools(service: Service, caller: Caller, request: Request) -> Response:
    tools = _tools(service)
    findings: dict[str, list[Any]] = defaultdict(list)
    for finding in await in_thread(lambda: lint(tools)):
        findings[finding.tool].append({"rule": finding.rule, "message": finding.message, "fix": finding.fix})
    views = [
        {**tool_spec(tool), "needs_approval": bool(tool.needs_approval), "findings": findings[tool.name]}
        for tool in tools
    ]
    return json_response({"tools": views})


async def try_tool(service: Service, caller: Caller, request: Request) -> Response:
    tool = next((tool for tool in _tools(service) if tool.name == request.path_params["name"]), None)
    if not (tool and service.local):
        raise not_found("such tool")
    body = await read_object(request)
    if not isinstance(body.get("args"), dict):
        raise RequestError("'args' must be a JSON object of the tool's arguments.", param="args")
    result = await _try_call(service.local, caller, tool, body["args"], approved=body.get("approved") is True)
    return json_response({"needs_approval": result is None, "result": result and message_view(result)})


async def _try_call(
    agent: Agent, caller: Caller, tool: Tool, args: dict[str, Any], *, approved: bool
) -> ToolMessage | None:
    """The call's result, or None if it needs an approval that was not given."""
    direct = DirectCall({"name": tool.name, "args": args, "id": new_call_id()}, approved)
    result = await agent._call_directly(direct, caller.new_thread("try"), caller.context)
    if pauses := result.get("__interrupt__"):
        if "approve" not in pauses[0].value["review_configs"][0]["allowed_decisions"]:
            raise RequestError("The agent lets nobody approve this call as it is.", status=403, code="refused")
        return None
    for message in result["messages"]:
        if isinstance(message, ToolMessage):
            return message
    raise RequestError("The agent's middleware ended the run before the call.", status=403, code="refused")


def _tools(service: Service) -> list[Tool]:
    return list(service.local.tools) if service.local else []
