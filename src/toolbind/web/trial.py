"""One call from the Tools form.

It goes through the agent, with a stand-in for the model that makes exactly this call. So the form is no way around the
agent's approvals, permissions, limits or timeouts, and the call is traced like any other.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from toolbind.agent.agent import Agent
from toolbind.agent.core.pauses import Command
from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse
from toolbind.messages import ToolMessage
from toolbind.store.threads.memory import InMemorySaver
from toolbind.testing import ScriptedModel
from toolbind.tools import Tool
from toolbind.web.callers import Caller
from toolbind.web.failures import RequestError


class _StandIn(AgentMiddleware):
    """Innermost, so that no other middleware can put a real model back."""

    def __init__(self, call: dict[str, Any]) -> None:
        replies = iter([call])
        self._model = ScriptedModel(lambda messages: next(replies, "Done."))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(request.override(model=self._model, tool_choice=None, model_settings={}))


async def try_call(
    agent: Agent, caller: Caller, tool: Tool, args: dict[str, Any], *, approved: bool
) -> ToolMessage | None:
    """Return the call's result, or None if it needs an approval that was not given."""
    middleware = [*agent.middleware, _StandIn({"name": tool.name, "args": args})]
    agent = agent.with_options(middleware=middleware, checkpointer=InMemorySaver(), response_format=None)
    config = caller.new_thread("try")
    # The description is there for middleware that picks tools by the question.
    result = await agent.ainvoke(f"{tool.name}: {tool.description}", config, context=caller.context)
    if pauses := result.get("__interrupt__"):
        if "approve" not in pauses[0].value["review_configs"][0]["allowed_decisions"]:
            raise RequestError("The agent lets nobody approve this call as it is.", status=403, code="refused")
        if not approved:
            return None
        result = await agent.ainvoke(
            Command(resume={"decisions": [{"type": "approve"}]}), config, context=caller.context
        )
    for message in result["messages"]:
        if isinstance(message, ToolMessage):
            return message
    raise RequestError("The agent's middleware ended the run before the call.", status=403, code="refused")
