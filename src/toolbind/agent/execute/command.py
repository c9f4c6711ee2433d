"""Reading the `Command` that a tool returned."""

from __future__ import annotations

from toolbind.agent.core.state import StateChange
from toolbind.agent.definition import Definition
from toolbind.errors import InvalidUpdateError
from toolbind.events import logger
from toolbind.messages import REMOVE_ALL_MESSAGES, ToolCall, ToolMessage
from toolbind.tools import result_text
from toolbind.tools.command import END, Command, read_update


class LeavesAgentError(InvalidUpdateError):
    """A graph around the agent can follow the Command."""

    def __init__(self, message: str, command: Command | None = None) -> None:
        super().__init__(message)
        self.command = command


def read_command(command: Command, call: ToolCall, definition: Definition) -> tuple[ToolMessage, StateChange]:
    """The call's result, and what else it changes."""
    name = call["name"]
    targets = [command.goto] if isinstance(command.goto, str) else list(command.goto or ())
    if command.graph or any(target not in (END, "end", definition.plan.model_node) for target in targets):
        raise LeavesAgentError(
            f"{name} returned a Command that leaves the agent, and there is no graph around it. Its goto may be END. "
            "To hand work to another agent, give that one as a tool: other.as_tool(...).",
            command,
        )
    messages, values = read_update(command.update)
    result = next(
        (each for each in messages if isinstance(each, ToolMessage) and each.tool_call_id == call["id"]), None
    )
    if result is None and not any(message.id == REMOVE_ALL_MESSAGES for message in messages):
        raise InvalidUpdateError(
            f"{name} ran, but its Command has no result for the call. Add one: "
            'Command(update={"messages": [ToolMessage("...", tool_call_id=runtime.tool_call_id)], ...}).'
        )
    for key in values.keys() - definition.state_keys:
        logger.warning("%s set the state's %r, which no state_schema declares. Is it misspelt?", name, key)
    change: StateChange = {"messages": [each.model_copy() for each in messages if each is not result], "values": values}
    if END in targets or "end" in targets:
        change["ends_run"] = True
    result = (result or ToolMessage(tool_call_id=call["id"])).model_copy(update={"id": None})
    if isinstance(result.content, str):
        result.content = result_text(result.content)
    return result, change
