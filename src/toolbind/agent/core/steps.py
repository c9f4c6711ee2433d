"""What the loop knows about an agent, the steps that it can ask for, and what comes back from one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from toolbind.agent.core.state import ApprovalRequest, ContextChange, HookPhase, Verdict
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
