"""What a step can see of its run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from toolbind.agent.core.context import changed_copy, changes_between
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import Outcome
from toolbind.agent.definition import Definition
from toolbind.messages import AIMessageChunk


@dataclass(slots=True)
class Scope:
    state: State
    context: Any
    """As the caller gave it; the run's changes are in the state."""
    config: dict[str, Any]
    conversation_id: str
    on_chunk: Callable[[AIMessageChunk], None] | None = None
    stopped: bool = False
    """Set when the run ends, for steps left behind on a thread."""


class RunStopped(BaseException):
    """Unwinds a step whose run is over. No middleware should catch it, so it is no Exception."""


class Work(ABC):
    """One step, ready to be carried out by a sync or an async driver, on its own copy of the context."""

    def __init__(self, definition: Definition, scope: Scope) -> None:
        self.definition = definition
        self.scope = scope
        self._context_before = changed_copy(scope.context, scope.state.context_changes)
        self.context = changed_copy(self._context_before, ())

    @abstractmethod
    def run(self) -> Outcome: ...

    @abstractmethod
    async def arun(self) -> Outcome: ...

    def with_context(self, outcome: Outcome) -> Outcome:
        if changes := changes_between(self._context_before, self.context):
            outcome["context"] = changes
        return outcome

    def check_not_stopped(self) -> None:
        if self.scope.stopped:
            raise RunStopped
