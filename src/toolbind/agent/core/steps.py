"""What the loop knows about an agent, the steps that it can ask for, and what comes back from one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from toolbind.agent.core.state import ApprovalRequest, ContextChange, HookPhase, Question, Verdict
from toolbind.messages import BaseMessage, ToolCall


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
    shares: dict[str, list[str]] = field(default_factory=dict)
    """What each tool shares with others."""
    reads_context: Sequence[str] = ()
    one_round: bool = False
    """The run ends with its first results."""
    version: int = 1
    """Temporal replays a turn under the plan that it began with, and the loop must then decide as it did."""

    def may_repeat(self, step: CallStep) -> bool:
        """Whether a call whose outcome is unknown may run again. An answer that it was given counts only once."""
        return step.call["name"] in self.idempotent and "answers" not in step.verdict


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


Step = HookStep | ModelStep | ReviewStep | CallStep


class Outcome(TypedDict, total=False):
    messages: list[BaseMessage]
    values: dict[str, Any]
    context: list[ContextChange]
    jump_to: str
    verdicts: dict[str, Verdict]
    requests: list[ApprovalRequest]
    questions: dict[str, Question]  # from a call that suspended, by key
    memo: dict[str, Any]
