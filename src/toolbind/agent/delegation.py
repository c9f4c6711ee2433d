"""An agent as another agent's tool."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from toolbind.errors import ToolDefinitionError, ToolException
from toolbind.tools import Tool

if TYPE_CHECKING:
    from toolbind.agent.agent import Agent


def agent_tool(agent: Agent, name: str | None, description: str | None, options: dict[str, Any]) -> Tool:
    name = name or agent.name
    if not name or not description:
        raise ToolDefinitionError('A model picks a tool by its name and description: as_tool("name", "It is for...").')

    def delegate(task: str) -> Any:
        """Hand over a task.

        Args:
            task: The whole task, with every name, number and date that it needs.
        """
        return _answer(agent.invoke(task))

    async def adelegate(task: str) -> Any:
        return _answer(await agent.ainvoke(task))

    options = {"timeout": math.inf, **options}  # Its own model and tools have their time limits.
    return Tool.from_function(delegate, adelegate, name, description, **options)


def _answer(result: dict[str, Any]) -> Any:
    if "__interrupt__" in result or getattr(result["messages"][-1], "tool_calls", None):
        raise ToolException("The agent stopped to wait for a person, and nobody can be asked here.")
    structured = result.get("structured_response")
    return result["messages"][-1].text if structured is None else structured
