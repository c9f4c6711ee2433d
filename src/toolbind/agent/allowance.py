"""What is left of a run's limits for the agents that its steps invoke."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from toolbind.agent.core.state import State
from toolbind.agent.core.steps import MODEL_CALLS, Plan
from toolbind.errors import RunLimitError, ToolException
from toolbind.messages import BaseMessage

TOKENS = "tokens"


def calls_to(tool_name: str | None) -> str:
    return f"calls to {tool_name}" if tool_name else "tool calls"


class Budget(NamedTuple):
    """A limit that middleware keeps. What has been spent is in the state under `key`, by scope."""

    key: str
    unit: str
    limits: Mapping[str, float]
    count_tokens: Callable[[list[BaseMessage]], int] | None = None
    """Those of the model call that these messages end with."""


class ParentLimitError(RunLimitError, ToolException):
    """Ends an inner run. To the outer model it is the tool's answer, and no fault."""


class Allowance:
    """The calls of one reply share it, so that parallel agents cannot each spend what is left."""

    def __init__(self, plan: Plan, budgets: Sequence[Budget], state: State) -> None:
        self._left: list[tuple[str, float, str]] = []
        """For each limit: its unit, what was left when this was made, and how to name it."""
        self._spent: dict[str, float] = {}
        if plan.recursion_limit is None:
            left = plan.max_steps - state.run.model_calls - state.run.delegated_calls
            self._left.append((MODEL_CALLS, left, f"max_steps={plan.max_steps}"))
        for budget in budgets:
            for scope, limit in budget.limits.items():
                left = limit - state.values.get(budget.key, {}).get(scope, 0)
                self._left.append((budget.unit, left, f"limit of {limit} {budget.unit} for this {scope}"))

    def check(self, amounts: Mapping[str, float]) -> None:
        for unit, left, name in self._left:
            if unit in amounts and self._spent.get(unit, 0) >= left:
                raise ParentLimitError(f"The calling agent's {name} is reached.")

    def spend(self, amounts: Mapping[str, float]) -> None:
        for unit, amount in amounts.items():
            self._spent[unit] = self._spent.get(unit, 0) + amount
