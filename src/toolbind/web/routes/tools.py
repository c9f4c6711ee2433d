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
from toolbind.web.chat.content import content_of, media_view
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
            "tools": [{"name": tool.name, "description": tool.description} for tool in service.tools.values()],
        }
    )


async def list_tools(service: Service, caller: Caller, request: Request) -> Response:
    tools = list(service.tools.values())
    findings: dict[str, list[Any]] = defaultdict(list)
    for finding in await in_thread(lambda: lint(tools)):
        findings[finding.tool].append({"rule": finding.rule, "message": finding.message, "fix": finding.fix})
    views = [
        {**tool_spec(tool), "needs_approval": bool(tool.needs_approval), "findings": findings[tool.name]}
        for tool in tools
    ]
    return json_response({"tools": views})


async def try_tool(service: Service, caller: Caller, request: Request) -> Response:
    tool = service.tools.get(request.path_params["name"])
    if not (tool and service.local):
        raise not_found("such tool")
    body = await read_object(request)
    args, approved = body.get("args"), body.get("approved") is True
    if not isinstance(args, dict):
        raise RequestError("'args' must be a JSON object of the tool's arguments.", param="args")
    if tool.needs_approval and "approve" not in tool._approval_rule.allowed_decisions:
        raise RequestError("The agent lets nobody approve this call as it is.", status=403, code="refused")
    if tool.needs_approval and not approved and await in_thread(lambda: _fits(tool, args)):
        return json_response({"needs_approval": True, "result": None})  # Asking is no run.
    direct = DirectCall({"name": tool.name, "args": args, "id": new_call_id()}, approved)
    result = await _result_of(service.local, caller, direct)
    text, media = content_of(result)
    files = [{**media_view(each), "base64": each.base64} for each in media]
    return json_response({"needs_approval": False, "result": {**message_view(result), "text": text, "media": files}})


def _fits(tool: Tool, args: dict[str, Any]) -> bool:
    """Nobody is asked about a call that could not run anyway. The run says what is wrong with it."""
    try:
        tool.checked_kwargs(args)
    except Exception:  # A validator of the user's may raise anything.
        return False
    return True


async def _result_of(agent: Agent, caller: Caller, direct: DirectCall) -> ToolMessage:
    outcome = await agent._call_directly(direct, caller.new_thread("try"), caller.context)
    if outcome.get("__interrupt__"):
        message = "The tool stopped to ask a person, which it can do only in a conversation."
        raise RequestError(message, status=409, code="needs_conversation")
    for result in outcome["messages"]:
        if isinstance(result, ToolMessage):
            return result
    raise RequestError("The agent's middleware ended the run before the call.", status=403, code="refused")
