"""The run as its steps see it. Code inside a step, such as an agent that a tool invokes, finds it in a contextvar."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from toolbind.agent.checkpoint import Checkpointer
from toolbind.agent.core.state import Question, State
from toolbind.messages import AIMessageChunk, ToolCall


class DirectCall(NamedTuple):
    """A call that a person makes in the model's place."""

    call: ToolCall
    approved: bool


class RunStopped(BaseException):
    """Unwinds a step whose run is over. No middleware should catch it, so it is no Exception."""


class CallSuspended(BaseException):
    """Unwinds a call that waits for a person. The run pauses even if the tool catches it."""


@dataclass(slots=True)
class RunHandle:
    state: State
    context: Any
    """As the caller gave it; the run's changes are in the state."""
    config: dict[str, Any]
    conversation_id: str
    can_pause: bool
    checkpointer: Checkpointer | None = None
    parent: StepHandle | None = None
    """The step of another run inside which this one was started."""
    direct: DirectCall | None = None
    on_chunk: Callable[[AIMessageChunk], None] | None = None
    stopped: bool = False
    """Set when the run ends, for steps left behind on a thread."""

    def check_not_stopped(self) -> None:
        if self.stopped:
            raise RunStopped
        if self.parent and self.parent.suspension and self.parent.suspension.is_stored:
            raise RunStopped  # What it did from here on would be missing when its parent is resumed.


@dataclass(slots=True)
class Suspension:
    """How a call waits for a person. It ends, and once its questions are answered it runs again from its first line."""

    answers: dict[str, Any]
    """By the key of the question, from all the times that this call has been suspended."""
    memo: dict[str, Any]
    """What the call kept for itself when it was last suspended."""
    keepers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """Each gives the JSON to keep under its key in the next memo."""
    questions: dict[str, Question] = field(default_factory=dict)
    is_open: bool = True
    is_stored: bool = False

    def suspend(self, questions: dict[str, Question]) -> NoReturn:
        self.questions.update(questions)
        raise CallSuspended

    def next_memo(self) -> dict[str, Any]:
        self.is_stored = True
        return {**self.memo, **{key: keep() for key, keep in list(self.keepers.items())}}


class StepHandle(NamedTuple):
    run: RunHandle
    context: Any
    """The step's own copy."""
    suspension: Suspension | None
    """Only for a tool call, in a run that can pause."""


current_step: ContextVar[StepHandle | None] = ContextVar("toolbind_step", default=None)
