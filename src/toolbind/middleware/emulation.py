"""Trying an agent out with tool results that a model makes up."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from toolbind.agent.definition import as_model
from toolbind.agent.protocol import ToolCallRequest
from toolbind.errors import ToolArgumentError
from toolbind.messages import HumanMessage
from toolbind.middleware.stepwise import AroundTool, Inner, Waits, asking
from toolbind.models.base import ChatModel
from toolbind.models.long_results import READER
from toolbind.tools import error_message
from toolbind.tools.run.results import ToolResult, result_text

_PROMPT = """This is a test, in which you stand in for a program's function.

Function: {name}
What it does: {description}
Called with: {args}

Make up a plausible result for this call, and reply with that result alone."""


class LLMToolEmulator(AroundTool):
    """Has `model` (by default the agent's) make up the results of `tools` (by default all), which then never run."""

    def __init__(self, *, tools: Iterable[Any] | None = None, model: ChatModel | str | None = None) -> None:
        self._choose_tools(tools)
        self._model = None if model is None else as_model(model)

    def _around_tool(self, request: ToolCallRequest, inner: Inner) -> Waits[Any]:
        call, tool = request.tool_call, request.tool
        if tool is None or tool.name == READER:  # That one only pages through an earlier result.
            return (yield inner(request))
        try:
            tool.checked_kwargs(call["args"])
        except ToolArgumentError as error:  # A test must not pass with a call that the real tool would refuse.
            return error_message(call, error)
        args = json.dumps(call["args"], ensure_ascii=False, default=str)
        prompt = _PROMPT.format(name=tool.name, description=tool.description, args=args)
        reply = yield asking((self._model or request.runtime._model).bind_tools([]), [HumanMessage(prompt)])
        message = ToolResult(result_text(reply.text)).message(call)
        message.response_metadata["emulated"] = True
        return message
