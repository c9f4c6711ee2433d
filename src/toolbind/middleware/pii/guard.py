"""Where in a run personal data is looked for: questions, replies and tool results."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolbind.agent.protocol import ModelRequest, ModelResponse, Runtime, ToolCallRequest, Update
from toolbind.errors import PIIDetectionError
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from toolbind.middleware.pii.redactor import Detector, PiiRedactor, PiiStrategy
from toolbind.middleware.stepwise import AroundModel, AroundTool, Inner, Waits
from toolbind.tools import error_message
from toolbind.tools.command import read_update


class PIIMiddleware(AroundModel, AroundTool):
    """Finds one kind of personal data, and redacts, masks or hashes it, or raises `PIIDetectionError`.

    Args:
        pii_type: "email", "credit_card", "ip", "mac_address", "url", "cn_mobile", "cn_id", or a name of your own.
        detector: A regular expression, or a function from a text to dicts with the `start` and `end` of each match.
        apply_to_input: Check the user's messages before the model reads them.
        apply_to_output: Check each reply before it is stored or streamed, so that it arrives in one chunk.
        apply_to_tool_results: Check each result, and each error of a tool, before it is stored or streamed.
    """

    def __init__(
        self,
        pii_type: str,
        *,
        strategy: PiiStrategy = "redact",
        detector: Detector | None = None,
        apply_to_input: bool = True,
        apply_to_output: bool = False,
        apply_to_tool_results: bool = False,
    ) -> None:
        self.pii_type, self.strategy = pii_type, strategy
        self._redactor = PiiRedactor(pii_type, strategy, detector)
        self._eraser = PiiRedactor(pii_type, "redact", detector)
        self._checked = (HumanMessage,) * apply_to_input + (ToolMessage,) * apply_to_tool_results
        self._key = f"_pii {pii_type} {strategy}"
        self._salt = os.urandom(16)  # What another instance found clean, perhaps with another detector, is read again.
        needed = {
            "before_agent": self._checked and strategy == "block",
            "before_model": self._checked,
            "wrap_model_call": apply_to_output,
            "wrap_tool_call": apply_to_tool_results,
        }
        for hook in (hook for hook, is_needed in needed.items() if not is_needed):
            vars(self).update(dict.fromkeys((hook, f"a{hook}")))

    @property
    def name(self) -> str:
        return f"{type(self).__name__}[{self.pii_type}]"

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        """What blocked an earlier run is redacted, or it would block this thread for ever."""
        key = f"{self._key} blocked"
        earlier = state.get(key, [])
        if not (found := _changed(self._unchecked(state), self._eraser.message)):
            return None
        return {
            "messages": [message for message in found if message.id in earlier],
            key: earlier + [message.id for message in found if message.id not in earlier],
        }

    def before_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        if not (unchecked := self._unchecked(state)):
            return None
        cleaned = {message.id: message for message in _changed(unchecked, self._redactor.message)}
        now = [cleaned.get(message.id, message) for message in state["messages"] if isinstance(message, self._checked)]
        return {"messages": list(cleaned.values()), self._key: [len(now), _digest(now, self._salt)]}

    def _unchecked(self, state: Any) -> list[BaseMessage]:
        """A detector may be slow, so it reads only what is new, unless the messages that it has read were changed."""
        messages: list[BaseMessage] = [message for message in state["messages"] if isinstance(message, self._checked)]
        count, digest = state.get(self._key, (0, ""))
        return messages[count:] if _digest(messages[:count], self._salt) == digest else messages

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        request.runtime._holds_stream = True
        response: ModelResponse = yield inner(request)
        result = [self._redactor.message(message) for message in response.result]
        if response.structured_response is not None:
            result = [self._answer(message) for message in result]
        # With no structured_response, the agent reads it again from the reply.
        return response if result == response.result else ModelResponse(result)

    def _answer(self, reply: BaseMessage) -> BaseMessage:
        """A structured answer is the arguments of a call."""
        if not isinstance(reply, AIMessage):
            return reply
        calls = [{**call, "args": self._redactor.data(call["args"])} for call in reply.tool_calls]
        return reply.model_copy(update={"tool_calls": calls})

    def _around_tool(self, request: ToolCallRequest, inner: Inner) -> Waits[Any]:
        try:
            result = yield inner(request)
        except Exception as error:
            if error is request.runtime._fatal or isinstance(error, PIIDetectionError):
                raise
            told = error_message(request.tool_call, error)
            if (cleaned := self._redactor.message(told)) is told:
                raise
            return cleaned
        if isinstance(result, BaseMessage):
            return self._redactor.message(result)
        messages, values = read_update(result.update)
        return replace(result, update={**values, "messages": [self._redactor.message(each) for each in messages]})


def _changed(messages: list[BaseMessage], clean: Callable[[BaseMessage], BaseMessage]) -> list[BaseMessage]:
    return [cleaned for message in messages if (cleaned := clean(message)) is not message]


def _digest(messages: list[BaseMessage], salt: bytes) -> str:
    digest = hashlib.sha256(salt)
    for message in messages:
        texts = [str(block.get("text", "")) for block in message.content_blocks]
        digest.update("\0".join([*texts, ""]).encode(errors="replace"))
    return digest.hexdigest()[:32]
