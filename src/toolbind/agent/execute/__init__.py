"""Carrying out one step: the I/O that the loop leaves to its drivers."""

from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, ReviewStep, Step
from toolbind.agent.definition import Definition
from toolbind.agent.execute.call import CallWork
from toolbind.agent.execute.hook import HookWork
from toolbind.agent.execute.model import ModelWork
from toolbind.agent.execute.reduce import ReduceWork
from toolbind.agent.execute.review import ReviewWork
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle


def work_for(step: Step, definition: Definition, handle: RunHandle) -> Work:
    if isinstance(step, ModelStep):
        return ModelWork(definition, handle)
    if isinstance(step, CallStep):
        return CallWork(definition, handle, step)
    if isinstance(step, HookStep):
        return HookWork(definition, handle, step)
    if isinstance(step, ReviewStep):
        return ReviewWork(definition, handle, step)
    return ReduceWork(definition, handle)
