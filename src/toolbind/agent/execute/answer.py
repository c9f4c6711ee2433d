"""Reading a structured answer out of a reply, or telling the model what to mend."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from toolbind.errors import ConfigurationError, ToolArgumentError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from toolbind.models.structured import OutputSchema, json_object
from toolbind.tools import error_message

Answer = dict[str, Any]
REMARK = "from_agent"
"""In the metadata of a message in the user's role that the user did not write."""


def read_answer(output: OutputSchema, reply: AIMessage) -> tuple[Answer | None, list[BaseMessage]]:
    """The answer as JSON, if the reply has one that fits, and what the model is told about it."""
    calls = len(reply.tool_calls) + len(reply.invalid_tool_calls)
    if not calls:
        args = json_object(reply.text, output)
        if problem := "That answer is not in the required form." if args is None else _problem(output.parse, args):
            remark = f"{problem} Give the final answer by calling {output.name}."
            return None, [HumanMessage(remark, response_metadata={REMARK: True})]
        return args, []
    answers = [call for call in reply.tool_calls if call["name"] == output.name]
    if not answers:
        return None, []
    args = answers[0]["args"]
    problem = f"Call {output.name} once, alone, after all other results." if calls > 1 else _problem(output.parse, args)
    if problem:
        return None, [error_message(call, problem) for call in answers]
    return args, [ToolMessage("The answer was accepted.", tool_call_id=answers[0]["id"], name=output.name)]


def as_stored(output: OutputSchema | None, given: Any, known: Answer | None) -> Any:
    """The JSON to keep for an answer that middleware gave. If it only handed back the `known` one, that stays."""
    if output is None or given is None:
        return given
    if known is not None and output.restore(known) == given:
        return known
    from pydantic_core import to_jsonable_python

    args = to_jsonable_python(given, by_alias=True, fallback=repr)
    if problem := _problem(output.restore, args) if isinstance(args, dict) else f"It is {given!r:.80}.":
        raise ConfigurationError(f"Middleware gave a structured_response that does not fit response_format. {problem}")
    return args


def _problem(read: Callable[[Answer], object], args: Answer) -> str | None:
    try:
        read(args)
    except ToolArgumentError as error:
        return str(error)
    return None
