"""Messages, approvals and threads, in the shapes of the public routes."""

from __future__ import annotations

from typing import Any

from toolbind.agent.core.state import State
from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from toolbind.web.chat.content import status_of
from toolbind.web.chat.pauses import open_pauses, question_of
from toolbind.web.chat.transcript import request_view


def thread_view(state: State, *, is_running: bool) -> dict[str, Any]:
    return {
        "messages": [message_view(message) for message in state.messages if not isinstance(message, SystemMessage)],
        "approval": approval_view(state),
        "unfinished": state.run.phase != "done" and not open_pauses(state),
        "running": is_running,
    }


def message_view(message: BaseMessage) -> dict[str, Any]:
    view = {"id": message.id, "text": message.text}
    if isinstance(message, ToolMessage):
        outcome = {"failed": message.status == "error", "status": status_of(message)}
        return {**view, "role": "tool", "call_id": message.tool_call_id, **outcome}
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


def approval_view(state: State) -> dict[str, Any] | None:
    """The first pause. Once that is answered, the next one follows."""
    for key, pause in open_pauses(state).items():
        if "requests" in pause:
            return {"id": key, "requests": [request_view(request) for request in pause["requests"]]}
        return {"id": key, "requests": [], "question": question_of(pause)}
    return None
