"""What the loop knows about an agent, the steps that it can ask for, and what comes back from one."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from toolbind.agent.core.state import ApprovalRequest, ContextChange, HookPhase, Question, StateChange, Verdict
from toolbind.messages import BaseMessage, ToolCall

MODEL_CALLS = "model calls"


@dataclass(frozen=True, slots=True)
class Plan:
    """An agent as the loop sees it: plain data, with tools and hooks by name."""

    hooks: dict[str, list[str]]
    reviewed: list[str]
    idempotent: list[str]
    polling: list[str]
    return_direct: list[str]
    structured: str
    """The name of the tool that takes the answer, if that must be structured."""
    max_steps: int
    max_repeats: int
    max_parallel_calls: int
    model_node: str
    recursion_limit: int | None = None
    can_pause: bool = False
    accumulated: Sequence[str] = ()
    """State keys whose updates are added to them."""
    reduced: Sequence[str] = ()
    """State keys with any other reducer."""
    empty_values: dict[str, Any] = field(default_factory=dict)
    """What keys of these two kinds start as."""
    budgets: dict[str, str] = field(default_factory=dict)
    """The unit of each state key in which middleware counts what has been spent."""
    stop_before: Sequence[str] = ()
    stop_after: Sequence[str] = ()
    name: str | None = None
    other_answers: Sequence[str] = ()
    """Further tools that take the answer, where it may have one of several shapes."""
    shares: dict[str, list[str]] = field(default_factory=dict)
    """What each tool shares with others."""
    reads_context: Sequence[str] = ()
    one_round: bool = False
    """The run ends with its first results."""
    version: int = 1
    """Temporal replays a turn under the plan that it began with, and the loop must then decide as it did."""

    def hook_node(self, phase: HookPhase, position: int) -> str:
        return f"{self.hooks[phase][position]}.{phase}"

    def nodes(self) -> list[str]:
        """The names by which streams, histories and breakpoints know the steps."""
        hooks = [f"{name}.{phase}" for phase, names in self.hooks.items() for name in names]
        return [self.model_node, "tools", *hooks]

    def may_repeat(self, step: CallStep) -> bool:
        """Whether a call whose outcome is unknown may run again. An answer that it was given counts only once."""
        return step.call["name"] in self.idempotent and "answers" not in step.verdict


NO_AGENT = Plan({}, [], [], [], [], "", sys.maxsize, sys.maxsize, sys.maxsize, "model", can_pause=True)
"""No steps and no limits."""


class HookStep(NamedTuple):
    phase: HookPhase
    position: int


class ModelStep(NamedTuple):
    pass


class ReviewStep(NamedTuple):
    """Work out what a person must be asked about these calls."""

    calls: list[ToolCall]


class CallStep(NamedTuple):
    call: ToolCall
    verdict: Verdict


class ReduceStep(NamedTuple):
    """Put the pending updates through their reducers, which are the user's code."""


Step = HookStep | ModelStep | ReviewStep | CallStep | ReduceStep


class Outcome(TypedDict, total=False):
    messages: list[BaseMessage]
    values: dict[str, Any]
    context: list[ContextChange]
    jump_to: str
    verdicts: dict[str, Verdict]
    requests: list[ApprovalRequest]
    questions: dict[str, Question]  # from a step that suspended, by key
    memo: dict[str, Any]
    changes: list[StateChange]
    spent: dict[str, float]  # by the agents that the step invoked, by unit
    streamed: list[Any]  # where a step cannot stream while it works
    problem: str  # why a reducer refused an update
