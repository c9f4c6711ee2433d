"""Calling through a model's own tool template. llama.cpp holds a call to its schema once the model has begun one."""

from __future__ import annotations

import json

from toolbind.models.local.session import Session
from toolbind.models.prompted import neutralise
from toolbind.models.request import Reply, Request
from toolbind.schema.dialects import in_dialect


def templated_reply(session: Session, request: Request) -> Reply:
    choice = request.tool_choice
    if not request.tools or choice == "none":
        return session.chat(request.messages)
    # llama.cpp takes no tool's name as a choice.
    offered = [tool for tool in request.tools if choice in (None, "required", tool["name"])]
    specs = [{**tool, "parameters": in_dialect(tool["parameters"], "standard")} for tool in offered]
    return session.chat(
        request.messages,
        tools=[
            {"type": "function", "function": spec}
            for spec in json.loads(neutralise(json.dumps(specs, ensure_ascii=False)))
        ],
        tool_choice="required" if choice else "auto",
        parallel_tool_calls=request.options.get("parallel_tool_calls", choice in (None, "required")),
    )
