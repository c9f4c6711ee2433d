"""The run as its steps see it. Code inside a step, such as an agent that a tool invokes, finds it in a contextvar."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from toolbind.agent.allowance import TOKENS, Allowance, Budget
from toolbind.agent.checkpoint import Checkpointer
from toolbind.agent.core.state import Question, State
from toolbind.agent.core.steps import Outcome, Plan
from toolbind.agent.protocol import Runtime
from toolbind.events import emit
from toolbind.messages import AIMessageChunk, BaseMessage, ToolCall

_spending = threading.Lock()


@dataclass(frozen=True, slots=True)
class Streamed:
    """An item that a step sends to its run's stream while it works."""

    namespace: tuple[str, ...]
    """The steps that lead to the inner run that it comes from."""
    mode: str
    data: Any


class DirectCall(NamedTuple):
    """A call that a person makes in the model's place."""

    call: ToolCall
    approved: bool


class RunStopped(BaseException):
    """Unwinds a step whose run is over. No middleware should catch it, so it is no Exception."""


class CallSuspended(BaseException):
    """Unwinds a step that waits for a person. The run pauses even if the step catches it."""


@dataclass(slots=True, kw_only=True)
class RunHandle:
    plan: Plan
    state: State
    context: Any
    """As the caller gave it; the run's changes are in the state."""
    config: dict[str, Any]
    conversation_id: str
    store: Any = None
    budgets: Sequence[Budget] = ()
    checkpointer: Checkpointer | None = None
    parent: StepHandle | None = None
    """The step of another run inside which this one was started."""
    direct: DirectCall | None = None
    on_chunk: Callable[[AIMessageChunk], None] | None = None
    on_streamed: Callable[[Streamed], None] | None = None
    inner_modes: Sequence[str] = ()
    """The stream modes that are wanted of the runs inside this one."""
    allowance: Allowance | None = None
    """Made when an inner run first spends something, and dropped when the next round begins."""
    uncut: tuple[int, BaseMessage | None, object] = (0, None, None)
    """The length and last message of the latest prompt in which no result was cut, and the room that it had."""
    is_watched: bool = False
    """Whether callbacks or `astream_events` want to hear of each step."""
    stopped: bool = False
    """Set when the run ends, for steps left behind on a thread."""

    def check_not_stopped(self) -> None:
        if self.stopped or (self.parent and self.parent.is_abandoned):
            raise RunStopped
        if self.parent and self.parent.suspension.is_open:
            self.parent.run.check_not_stopped()

    def write_custom(self, value: Any, /) -> None:
        if self.on_streamed and not self.stopped:
            self.on_streamed(Streamed((), "custom", value))
        emit("custom", value=value)  # Unlike the stream, an event says which call it comes from.

    def charge_parents(self, amounts: Mapping[str, int], *, may_refuse: bool = True) -> None:
        """Count this against the limits of every run that waits for this one. Raises if one of them is reached."""
        charge(list(self._outer_steps()), amounts, may_refuse=may_refuse)

    def charge_tokens(self, messages: list[BaseMessage]) -> None:
        counters = (budget.count_tokens for step in self._outer_steps() for budget in step.run.budgets)
        if count := next(filter(None, counters), None):
            self.charge_parents({TOKENS: count(messages)}, may_refuse=False)

    def _outer_steps(self) -> Iterator[StepHandle]:
        step = self.parent
        while step and step.suspension.is_open:
            yield step
            step = step.run.parent

    def _allowance(self) -> Allowance:
        if self.allowance is None:
            self.allowance = Allowance(self.plan, self.budgets, self.state)
        return self.allowance


@dataclass(slots=True)
class Suspension:
    """How a step waits for a person. It ends, and once its questions are answered it runs again from its first line."""

    answers: dict[str, Any]
    """By the key of the question, from all the times that this step has been suspended."""
    memo: dict[str, Any]
    """What the step kept for itself when it was last suspended."""
    keepers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """Each gives the JSON to keep under its key in the next memo."""
    questions: dict[str, Question] = field(default_factory=dict)
    interrupts: int = 0
    """How often `interrupt` has been called in this attempt."""
    is_open: bool = True

    def suspend(self, questions: dict[str, Question]) -> NoReturn:
        self.questions.update(questions)
        raise CallSuspended

    def next_memo(self) -> dict[str, Any]:
        return {**self.memo, **{key: keep() for key, keep in list(self.keepers.items())}}


@dataclass(slots=True)
class StepHandle:
    run: RunHandle
    runtime: Runtime[Any]
    """With the step's own copy of the context."""
    node: str
    id: str
    suspension: Suspension
    spent: dict[str, float] = field(default_factory=dict)
    memories: dict[str, list[str]] = field(default_factory=dict)
    """The new records of the inner agents that remember, by their key in the state."""
    effects: Outcome = field(default_factory=Outcome)
    """What the calls that the step made itself have changed."""
    working: dict[object, int] = field(default_factory=dict)
    """The inner runs that will reach an answer or a pause by themselves, each with its driver's thread."""
    is_abandoned: bool = False
    """Its outcome is settled without the runs still under way inside it, so those must stop."""


def charge(steps: Sequence[StepHandle], amounts: Mapping[str, float], *, may_refuse: bool = True) -> None:
    """Count this against the limits of these steps' runs. Raises if one of them is reached."""
    with _spending:
        for step in steps if may_refuse else ():
            step.run._allowance().check(amounts)
        for step in steps:
            step.run._allowance().spend(amounts)
            for unit, amount in amounts.items():
                step.spent[unit] = step.spent.get(unit, 0) + amount


current_step: ContextVar[StepHandle | None] = ContextVar("toolbind_step", default=None)
