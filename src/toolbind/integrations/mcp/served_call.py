"""One call that a client has made: what its tool streams, and the pauses that become questions to the client's user."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from mcp import types

from toolbind._internal.as_text import as_text
from toolbind.agent.core.context import copy_context
from toolbind.agent.core.pauses import typed_answer
from toolbind.agent.core.state import Question
from toolbind.agent.core.stored_context import dump_value, load_value
from toolbind.agent.handle import Suspension
from toolbind.agent.lone_call import lone_call
from toolbind.integrations.mcp.questions import PAUSE_TYPE
from toolbind.messages import new_call_id
from toolbind.tools import Tool, ToolRuntime
from toolbind.tools.approval import asks_approval, rule_of
from toolbind.tools.run.executor import aexecute
from toolbind.tools.run.results import ToolResult, failure

_APPROVAL = "approval"
# No defaults, so that a client that fills forms in by itself approves nothing.
_YES_OR_NO = {"type": "object", "properties": {"approve": {"type": "boolean"}}, "required": ["approve"]}
_TEXT = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}


class ServedCall:
    def __init__(self, tool: Tool, args: dict[str, Any], context: Any, conversation_id: str | None) -> None:
        self.tool = tool
        self.call: dict[str, Any] = {"type": "tool_call", "name": tool.name, "args": args, "id": new_call_id()}
        self._context = context
        self._key = os.urandom(16).hex()
        self._conversation_id = conversation_id or self._key
        self._answers: dict[str, Any] = {}
        self._memo: dict[str, Any] = {}
        self._questions: dict[str, Question] = {}

    async def attempt(self, write: Callable[[Any], None], *, can_ask: bool) -> ToolResult | None:
        """Run the tool from its first line. None means that `forms` has something to ask."""
        runtime = ToolRuntime(context=copy_context(self._context), tool_call_id=self.call["id"], stream_writer=write)
        runtime.conversation_id, runtime.idempotency_key = self._conversation_id, self._key
        is_approved = _APPROVAL in self._answers
        if can_ask and not is_approved and self._needs_approval(runtime):
            description = rule_of(self.tool).describe(self.call, runtime.state, runtime)  # type: ignore[arg-type]
            request: Any = {**self.call, "description": description}
            self._questions = {_APPROVAL: {"requests": [request]}}
            return None
        suspension = Suspension(self._answers, self._memo)
        with lone_call(runtime, suspension, can_pause=can_ask):
            result = await aexecute(self.tool, self.call, runtime, approved=is_approved)
        if not suspension.questions:
            return result
        if not can_ask:
            return failure("The tool stopped to ask the user something, and this client cannot ask (no elicitation).")
        self._questions, self._memo = suspension.questions, suspension.next_memo()
        return None

    def forms(self) -> dict[str, types.ElicitRequestFormParams]:
        return {key: _form(question) for key, question in self._questions.items()}

    def take(self, responses: Mapping[str, Any]) -> ToolResult | None:
        """Keep the user's answers. A result means that they refused, which ends the call."""
        for key in self._questions.keys() & responses.keys():
            response, question = responses[key], self._questions.pop(key)
            content = (response.content or {}) if getattr(response, "action", None) == "accept" else None
            if "requests" not in question:
                if content is None:
                    return failure("The user did not answer the tool's question, so the call stopped.", "rejected")
                self._answers[key] = dump_value(_answer(question, content))
                continue
            is_yes = content is not None and content.get("approve") is True
            if not is_yes and (key == _APPROVAL or not _allows(question, "reject")):
                return failure("This call needs a person's approval and did not get it. It did not run.", "rejected")
            decision = {"type": "approve" if is_yes else "reject"}
            self._answers[key] = {"decisions": [decision] * len(question["requests"])}
        return None

    def _needs_approval(self, runtime: ToolRuntime) -> bool:
        return "approve" in rule_of(self.tool).allowed_decisions and asks_approval(self.tool, self.call, runtime)


def _allows(question: Question, decision: str) -> bool:
    return all(decision in request["allowed_decisions"] for request in question["requests"])


def _form(question: Question) -> types.ElicitRequestFormParams:
    if "requests" in question:
        message = "\n\n".join(map(_described, question["requests"]))
        return types.ElicitRequestFormParams(message=message, requested_schema=_YES_OR_NO)
    value = load_value(question.get("value", "Go on?"))
    if own := _own_form(value):
        return types.ElicitRequestFormParams(message=str(own["message"]), requested_schema=own["requested_schema"])
    return types.ElicitRequestFormParams(message=as_text(value), requested_schema=_TEXT)


def _described(request: Mapping[str, Any]) -> str:
    """The person sees the arguments, whatever the rule's own words leave out."""
    if str(request["args"]) in request["description"]:
        return str(request["description"])
    return f"{request['description']}\n\n{request['name']} {as_text(request['args'])}"


def _own_form(value: Any) -> Mapping[str, Any] | None:
    """A question that names its own fields, or one that another server asked."""
    if isinstance(value, Mapping) and value.get("type") == PAUSE_TYPE and len(value["requests"]) == 1:
        value = value["requests"][0]
    return value if isinstance(value, Mapping) and value.keys() >= {"message", "requested_schema"} else None


def _answer(question: Question, content: dict[str, Any]) -> Any:
    value = load_value(question.get("value"))
    if _own_form(value):
        return {"action": "accept", "content": content} if value.get("type") == PAUSE_TYPE else content
    return typed_answer(str(content.get("answer", "")))
