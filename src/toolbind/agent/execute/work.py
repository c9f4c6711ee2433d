"""What every kind of step has: its own copy of the context, and a handle on its run."""

from __future__ import annotations

from abc import ABC, abstractmethod

from toolbind.agent.core.context import WorkingCopy
from toolbind.agent.core.steps import Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.handle import RunHandle, StepHandle, Suspension, current_step


class Work(ABC):
    """One step, ready to be carried out. A driver gives each a `contextvars.Context` of its own."""

    suspension: Suspension | None = None

    def __init__(self, definition: Definition, handle: RunHandle, call_id: str | None = None) -> None:
        self.definition = definition
        self.handle = handle
        self._copy = WorkingCopy(handle.context, handle.state.changes_before(call_id))
        self.context = self._copy.context

    def run(self) -> Outcome:
        self._enter()
        return self._run()

    async def arun(self) -> Outcome:
        self._enter()
        return await self._arun()

    def with_context(self, outcome: Outcome) -> Outcome:
        if changes := self._copy.changes():
            outcome["context"] = changes
        return outcome

    def _enter(self) -> None:
        self.handle.check_not_stopped()
        current_step.set(StepHandle(self.handle, self.context, self.suspension))

    @abstractmethod
    def _run(self) -> Outcome: ...

    @abstractmethod
    async def _arun(self) -> Outcome: ...
