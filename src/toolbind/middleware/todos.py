"""A list of steps that the model keeps for itself, in the state's `todos`."""

import json
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from toolbind.agent.core.state import last_reply
from toolbind.agent.protocol import AgentState, ModelRequest, ModelResponse, Runtime, Update
from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from toolbind.middleware.stepwise import AroundModel, Inner, Waits
from toolbind.tools import InjectedToolCallId, error_message, tool
from toolbind.tools.command import Command

_PROMPT = (
    "For a job of three or more steps, first list them with write_todos, and update the list as you start and finish "
    "each one. Do a shorter job with no list. The list is not the answer: end with that, in a message of its own."
)
_DESCRIPTION = "Use to plan a job of several steps and to record progress. Replaces the whole list, and returns it."
_ONLY_ONCE = "write_todos replaces the whole list, so call it once in a reply, with every step. The list is unchanged."


class Todo(TypedDict):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class PlanningState(AgentState):
    todos: NotRequired[list[Todo]]


def write_todos(todos: list[Todo], call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """
    Args:
        todos: Every step in order, also the completed ones, e.g. [{"content": "Find the order", "status": "pending"}]
    """
    steps = [{"content": step["content"], "status": step["status"]} for step in todos]
    return Command(
        update={"todos": steps, "messages": [ToolMessage(f"Updated todo list to {steps}", tool_call_id=call_id)]}
    )


class TodoListMiddleware(AroundModel):
    """Adds the tool `write_todos`, and `system_prompt` after the agent's own. The list is the state's `todos`."""

    state_schema = PlanningState

    def __init__(self, *, system_prompt: str | None = None, tool_description: str | None = None) -> None:
        self.system_prompt = _PROMPT if system_prompt is None else system_prompt
        self.tools = [tool(description=tool_description or _DESCRIPTION, idempotent=True)(write_todos)]

    def after_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        reply, later = last_reply(state["messages"])
        answered = {message.tool_call_id for message in later if isinstance(message, ToolMessage)}
        calls = [call for call in (reply.tool_calls if reply else ()) if call["name"] == write_todos.__name__]
        calls = [call for call in calls if call["id"] not in answered]
        return {"messages": [error_message(call, _ONLY_ONCE) for call in calls]} if len(calls) > 1 else None

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        added = self.system_prompt
        if (todos := request.state.get("todos")) and not _is_shown(todos, request.messages):
            added += f"\nYour list is now: {json.dumps(todos, ensure_ascii=False, default=str)}"
        response: ModelResponse = yield inner(request.override(system_message=_with(request.system_message, added)))
        return response


def _is_shown(todos: object, messages: list[BaseMessage]) -> bool:
    """A summary or a trimmed history may have lost the call that wrote it."""
    replies = (message for message in messages if isinstance(message, AIMessage))
    return any(call["args"].get("todos") == todos for reply in replies for call in reply.tool_calls)


def _with(prompt: SystemMessage | None, text: str) -> SystemMessage | None:
    if prompt is None:
        return SystemMessage(text) if text else None
    if isinstance(prompt.content, str):
        return prompt.model_copy(update={"content": f"{prompt.content}\n\n{text}".rstrip()})
    return prompt.model_copy(update={"content": [*prompt.content, {"type": "text", "text": f"\n\n{text}"}]})
