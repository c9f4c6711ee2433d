"""Messages, approvals and threads, in the shape that the page draws."""

from __future__ import annotations

from typing import Any

from toolbind.agent.core.pauses import Interrupt
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from toolbind.tools.approval import DESCRIPTION_PREFIX

_TITLE_CHARACTERS = 80


def thread_view(state: Any) -> dict[str, Any]:
    messages = state.values.get("messages", [])
    return {
        "messages": [message_view(message) for message in messages if not isinstance(message, SystemMessage)],
        "approval": approval_view(state.interrupts[0]) if state.interrupts else None,
        "unfinished": bool(state.next) and not state.interrupts,
    }


def title_of(state: Any) -> str:
    questions = (message.text for message in state.values.get("messages", []) if isinstance(message, HumanMessage))
    return " ".join(next(questions, "")[:_TITLE_CHARACTERS].split())


def message_view(message: BaseMessage) -> dict[str, Any]:
    view = {"id": message.id, "text": message.text}
    if isinstance(message, ToolMessage):
        return {**view, "role": "tool", "call_id": message.tool_call_id, "failed": message.status == "error"}
    if not isinstance(message, AIMessage):
        return {**view, "role": "user"}
    repaired = {repair.get("tool_call_id") for repair in message.response_metadata.get("repairs", ())}
    calls = [
        {"id": call["id"], "name": call["name"], "args": call["args"], "repaired": call["id"] in repaired}
        for group in (message.tool_calls, message.invalid_tool_calls)
        for call in group
    ]
    reasoning = message.additional_kwargs.get("reasoning_content", "")
    return {**view, "role": "assistant", "reasoning": reasoning, "calls": calls}


def approval_view(pause: Interrupt) -> dict[str, Any]:
    pairs = zip(pause.value["action_requests"], pause.value["review_configs"], strict=True)
    requests = [{**call, "description": _note(call), "allowed": review["allowed_decisions"]} for call, review in pairs]
    return {"id": pause.id, "requests": requests}


def _note(request: dict[str, Any]) -> str:
    """What the application wrote for the reviewer. The stock text only repeats the name and arguments on the card."""
    note: str = request["description"].partition(f"\n\nTool: {request['name']}\nArgs: ")[0]
    return "" if note == DESCRIPTION_PREFIX else note
