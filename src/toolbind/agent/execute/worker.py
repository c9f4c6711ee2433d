"""Carrying out one step: the I/O that the loop leaves to its drivers."""

from __future__ import annotations

from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, Step
from toolbind.agent.definition import Definition
from toolbind.agent.execute.call import CallWork
from toolbind.agent.execute.handle import Scope, Work
from toolbind.agent.execute.hook import HookWork
from toolbind.agent.execute.model import BoundModels, ModelWork
from toolbind.agent.execute.review import ReviewWork

__all__ = ["Executor", "Scope", "Work"]


class Executor:
    """One for each agent, shared by all its runs."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self._models = BoundModels(definition)

    def work(self, step: Step, scope: Scope) -> Work:
        if isinstance(step, ModelStep):
            return ModelWork(self.definition, scope, self._models)
        if isinstance(step, CallStep):
            return CallWork(self.definition, scope, step)
        if isinstance(step, HookStep):
            return HookWork(self.definition, scope, step)
        return ReviewWork(self.definition, scope, step)
