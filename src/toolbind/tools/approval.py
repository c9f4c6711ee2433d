"""What a person is asked about a tool's calls. The rule travels with the tool that it guards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolbind.messages import ToolCall

DECISIONS = ("approve", "edit", "reject", "respond")
DESCRIPTION_PREFIX = "Tool execution requires approval"


@dataclass(frozen=True)
class ApprovalRule:
    allowed_decisions: Sequence[str] = DECISIONS
    description: str | Callable[..., object] | None = None
    prefix: str = DESCRIPTION_PREFIX

    def describe(self, call: ToolCall, state: dict[str, Any], runtime: object) -> str:
        if callable(self.description):
            return str(self.description(call, state, runtime))
        return str(self.description or f"{self.prefix}\n\nTool: {call['name']}\nArgs: {call['args']}")
