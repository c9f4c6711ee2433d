"""Clearing old tool results out of a request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from toolbind.agent.core.state import last_reply
from toolbind.agent.protocol import ModelRequest, ModelResponse
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.middleware.stepwise import AroundModel, Inner, Waits, tool_names
from toolbind.middleware.tokens import TokenCounter, count_tokens_approximately


class ContextEdit(Protocol):
    def apply(self, messages: list[BaseMessage], *, count_tokens: TokenCounter) -> None:
        """Change the list in place."""


@dataclass
class ClearToolUsesEdit:
    """Past `trigger` tokens, puts `placeholder` in place of all results but the last `keep`, oldest first.

    With `clear_at_least`, it stops once that many tokens are freed. Results that the model has yet to read stay,
    unless `keep` is 0.
    """

    trigger: int = 100_000
    clear_at_least: int = 0
    keep: int = 3
    clear_tool_inputs: bool = False
    exclude_tools: Sequence[str] = ()
    placeholder: str = "[cleared]"

    def __post_init__(self) -> None:
        for name in ("trigger", "clear_at_least", "keep"):
            if not isinstance(value := getattr(self, name), int) or value < 0:
                raise ConfigurationError(f"ClearToolUsesEdit's {name} is a whole number, 0 or more, not {value!r:.80}.")

    def apply(self, messages: list[BaseMessage], *, count_tokens: TokenCounter) -> None:
        if count_tokens(messages) <= self.trigger:
            return
        excluded = tool_names(self.exclude_tools)
        freed = 0
        for asked_at, index in self._old_results(messages):
            reply, result = messages[asked_at], messages[index]
            assert isinstance(reply, AIMessage) and isinstance(result, ToolMessage)
            call = next((call for call in reply.tool_calls if call["id"] == result.tool_call_id), None)
            if call is None or call["name"] in excluded:
                continue
            messages[index] = result.model_copy(update={"content": self.placeholder, "artifact": None})
            if self.clear_tool_inputs:
                calls = [{**each, "args": {}} if each is call else each for each in reply.tool_calls]
                messages[asked_at] = reply.model_copy(update={"tool_calls": calls})
            if self.clear_at_least:
                freed += count_tokens([reply, result]) - count_tokens([messages[asked_at], messages[index]])
                if freed >= self.clear_at_least:
                    return

    def _old_results(self, messages: list[BaseMessage]) -> list[tuple[int, int]]:
        """The place of each one's reply, and its own."""
        places, asked_at = [], None
        for index, message in enumerate(messages):
            if isinstance(message, AIMessage):
                asked_at = index
            elif isinstance(message, ToolMessage) and asked_at is not None:
                places.append((asked_at, index))
        if not self.keep:
            return places
        unread = sum(isinstance(message, ToolMessage) for message in last_reply(messages)[1])
        return places[: -max(self.keep, unread)]


class ContextEditingMiddleware(AroundModel):
    """Applies `edits`, by default one `ClearToolUsesEdit()`, to each request. The thread keeps every result whole."""

    def __init__(
        self,
        *,
        edits: Iterable[ContextEdit] | None = None,
        token_count_method: Literal["approximate"] = "approximate",
        token_counter: TokenCounter | None = None,
    ) -> None:
        if token_count_method != "approximate" and token_counter is None:
            raise ConfigurationError(
                f"token_count_method={token_count_method!r} is not offered, since models here have no tokenizer. "
                "Leave it out for an estimate that knows Chinese, or give token_counter, a function of the messages."
            )
        self.edits = list(edits or [ClearToolUsesEdit()])
        if not all(hasattr(edit, "apply") for edit in self.edits):
            raise ConfigurationError(f"edits is a list such as [ClearToolUsesEdit(keep=3)], not {edits!r:.80}.")
        self.token_counter = token_counter or count_tokens_approximately

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        messages = list(request.messages)
        for edit in self.edits:
            if type(edit) is not ClearToolUsesEdit:  # It may set a message's content in place.
                messages = [message.model_copy() for message in messages]
            edit.apply(messages, count_tokens=self.token_counter)
        response: ModelResponse = yield inner(request.override(messages=messages))
        return response
