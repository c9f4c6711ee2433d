"""Reading a structured answer out of a reply, or telling the model what to mend."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from toolbind.agent.steps import Outcome
from toolbind.errors import ToolArgumentError
from toolbind.messages import AIMessage, HumanMessage, ToolMessage
from toolbind.tools import error_message

if TYPE_CHECKING:
    from toolbind.models.structured import OutputSchema


def read_answer(output: OutputSchema, reply: AIMessage, outcome: Outcome) -> None:
    messages = outcome["messages"]
    calls = len(reply.tool_calls) + len(reply.invalid_tool_calls)

    def accept(args: dict[str, Any]) -> str | None:
        try:
            output.parse(args)
        except ToolArgumentError as error:
            return str(error)
        outcome["values"] = {"structured_response": args}
        return None

    if not calls:
        args = output.args_from_text(reply.text)
        if problem := "That answer is not in the required form." if args is None else accept(args):
            messages.append(HumanMessage(f"{problem} Give the final answer by calling {output.name}."))
    for call in reply.tool_calls:
        if call["name"] != output.name:
            continue
        problem = accept(call["args"]) if calls == 1 else f"Call {output.name} once, alone, after all other results."
        if problem:
            messages.append(error_message(call, problem))
        else:
            messages.append(ToolMessage("The answer was accepted.", tool_call_id=call["id"], name=output.name))
