"""What every kind of step has: its own copy of the context, and a handle on its run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from toolbind.agent.core.context import WorkingCopy
from toolbind.agent.core.state import public_values
from toolbind.agent.core.steps import Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.handle import CallSuspended, RunHandle, StepHandle, Suspension, current_step
from toolbind.agent.protocol import Runtime
from toolbind.events import Span, current_step_span
from toolbind.tools.runtime import current_config


class Work(ABC):
    """One step, ready to be carried out. A driver gives each a `contextvars.Context` of its own."""

    _span: Span | None = None

    def __init__(self, definition: Definition, handle: RunHandle, node: str, call_id: str | None = None) -> None:
        self.definition = definition
        self.handle = handle
        state = handle.state
        self._copy = WorkingCopy(handle.context, state.changes_before(call_id))
        self.context = self._copy.context
        self.runtime = Runtime(self.context, handle.config, handle.store, handle.write_custom)
        earlier = state.run.suspended if call_id is None else state.verdicts.get(call_id, {})
        self.suspension = Suspension(earlier.get("answers", {}), earlier.get("memo", {}))
        step_id = call_id or f"{state.run.id}-{len(state.used_ids)}"
        self.step = StepHandle(handle, self.runtime, node, step_id, self.suspension)

    def run(self) -> Outcome:
        self._enter()
        try:
            return self._leave(self._run())
        except BaseException as error:
            return self._leave_after(error)

    async def arun(self) -> Outcome:
        self._enter()
        try:
            return self._leave(await self._arun())
        except BaseException as error:
            return self._leave_after(error)

    def with_context(self, outcome: Outcome) -> Outcome:
        if changes := self._copy.changes():
            outcome["context"] = changes
        return outcome

    def _enter(self) -> None:
        self.handle.check_not_stopped()
        current_step.set(self.step)
        current_config.set(self.handle.config)
        for watch in self.definition.step_watchers:
            watch(self)
        if self.handle.is_watched and (input := self._input()) is not None:
            run = self.handle.state.run
            self._span = Span("step", node=self.step.node, number=run.model_calls + run.tool_rounds + 1, input=input)
            current_step_span.set(self._span)

    def _input(self) -> Any:
        """What watchers are told that the step works on. None hides the step from them."""
        return public_values(self.definition.view(self.handle.state))

    def _leave(self, outcome: Outcome) -> Outcome:
        step, suspension = self.step, self.suspension
        suspension.is_open = False
        if suspension.questions:  # What else it changed is dropped, since it will do that again.
            step.is_abandoned = True
            outcome = {"questions": dict(suspension.questions), "memo": suspension.next_memo()}
        elif step.memories:
            outcome["changes"] = [*outcome.get("changes", ()), {"values": dict(step.memories)}]
        if step.effects and not suspension.questions:
            outcome["context"] = [*step.effects.get("context", ()), *outcome.get("context", ())]
            outcome["changes"] = [*step.effects.get("changes", ()), *outcome.get("changes", ())]
        if step.spent:
            outcome["spent"] = dict(step.spent)
        if self._span:
            messages = {"messages": outcome["messages"]} if outcome.get("messages") else {}
            self._span.end(output=public_values({**messages, **outcome.get("values", {})}) or None)
        return outcome

    def _leave_after(self, error: BaseException) -> Outcome:
        if self.suspension.questions and isinstance(error, Exception | CallSuspended | BaseExceptionGroup):
            return self._leave({})
        self.suspension.is_open, self.step.is_abandoned = False, True
        if self._span:
            self._span.end(error)
        raise error

    @abstractmethod
    def _run(self) -> Outcome: ...

    @abstractmethod
    async def _arun(self) -> Outcome: ...
