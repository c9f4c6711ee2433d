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
from toolbind.tools import Tool, ToolRuntime, tool_spec
from toolbind.tools.approval import asks_approval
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
    direct = DirectCall({"name": tool.name, "args": args, "id": new_call_id()}, approved)
    result = None
    if not await in_thread(lambda: _must_wait(tool, direct, caller)):  # Asking is no run.
        result = await _result_of(service.local, caller, direct)
    if result is None:
        return json_response({"needs_approval": True, "result": None})
    text, media = content_of(result)
    files = [{**media_view(each), "base64": each.base64} for each in media]
    return json_response({"needs_approval": False, "result": {**message_view(result), "text": text, "media": files}})


def _must_wait(tool: Tool, direct: DirectCall, caller: Caller) -> bool:
    try:
        tool.checked_kwargs(direct.call["args"])
    except Exception:  # Nobody is asked about a call that could not run anyway. The run says what is wrong with it.
        return False
    if not asks_approval(tool, direct.call, ToolRuntime(context=caller.context or {})):
        return False
    if "approve" not in tool._approval_rule.allowed_decisions:
        raise RequestError("The agent lets nobody approve this call as it is.", status=403, code="refused")
    return not direct.approved


async def _result_of(agent: Agent, caller: Caller, direct: DirectCall) -> ToolMessage | None:
    """None if the run finds that the call needs an approval after all."""
    outcome = await agent._call_directly(direct, caller.new_thread("try"), caller.context)
    if pauses := outcome.get("__interrupt__"):
        if not direct.approved and any(request["id"] == direct.call["id"] for request in pauses[0].requests):
            return None
        message = "The tool stopped to ask a person, which it can do only in a conversation."
        raise RequestError(message, status=409, code="needs_conversation")
    for result in outcome["messages"]:
        if isinstance(result, ToolMessage) and result.tool_call_id == direct.call["id"]:
            return result
    raise RequestError("The agent's middleware ended the run before the call.", status=403, code="refused")
