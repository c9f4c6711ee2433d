"""A `before_*` or `after_*` hook."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from toolbind.agent.core.steps import HookStep, Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, as_messages
from toolbind.schema.nodes import copy_json
from toolbind.tools.command import END, as_command

_JUMPS = ("end", "model", "tools")


class HookWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle, step: HookStep) -> None:
        self._hook = definition.hooks[step.phase][step.position]
        super().__init__(definition, handle, self._hook.label)
        self._arguments = definition.view(handle.state), self.runtime
        self._contents = [message.content for message in handle.state.messages]
        self._reply = handle.state.last_reply()[0] if step.phase == "after_model" else None
        self._calls = copy_json(self._reply.tool_calls) if self._reply else []

    def _run(self) -> Outcome:
        return self._outcome(self._hook.call(*self._arguments))

    async def _arun(self) -> Outcome:
        return self._outcome(await self._hook.acall(*self._arguments))

    def _outcome(self, update: Any) -> Outcome:
        if command := as_command(update):
            goto = command.goto or None
            update = {**(command.update or {}), "jump_to": "end" if goto == END else goto}
        if not isinstance(update, Mapping | None):
            raise ConfigurationError(
                f'{self._hook.label} returned {update!r:.80}. Return None, or an update such as {{"messages": [...]}}.'
            )
        values = dict(update or {})
        if self.definition.answers and values.get("structured_response") is not None:
            known = self.handle.state.values.get("structured_response")
            values["structured_response"] = self.definition.answers.stored(values["structured_response"], known)
        outcome: Outcome = {"messages": self._edited() + as_messages(values.pop("messages", [])), "values": values}
        if (jump := values.pop("jump_to", None)) is not None:
            if jump not in _JUMPS:
                raise ConfigurationError(f"{self._hook.label} cannot jump to {jump!r}, only to: {', '.join(_JUMPS)}.")
            outcome["jump_to"] = jump
        return self.with_context(outcome)

    def _edited(self) -> list[BaseMessage]:
        """Guardrails set a message's content, or a new reply's calls, in place. The stored thread must follow."""
        return [
            message
            for message, content in zip(self.handle.state.messages, self._contents, strict=True)
            if message.content is not content or (message is self._reply and self._reply.tool_calls != self._calls)
        ]
