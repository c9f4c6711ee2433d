"""Pausing for a person before chosen calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from toolbind.agent.protocol import AgentMiddleware
from toolbind.errors import ConfigurationError
from toolbind.tools.approval import DECISIONS, DESCRIPTION_PREFIX, ApprovalRule


class HumanInTheLoopMiddleware(AgentMiddleware):
    """Pauses the run before a call to one of these tools, until `Command(resume=...)` decides it.

    Args:
        interrupt_on: For each tool's name, True, False, or a dict with `allowed_decisions` and `description`, which
            is text or a function of `(tool_call, state, runtime)`.
        description_prefix: The first line of the description of a call that has none of its own.
    """

    def __init__(
        self, interrupt_on: Mapping[str, bool | Mapping[str, Any]], *, description_prefix: str = DESCRIPTION_PREFIX
    ) -> None:
        if not isinstance(interrupt_on, Mapping):
            raise ConfigurationError(f'interrupt_on is a dict such as {{"pay": True}}, not {interrupt_on!r:.80}.')
        self._approval_rules = {
            name: _read_rule(name, rule, description_prefix) for name, rule in interrupt_on.items() if rule is not False
        }
        self._guarded_tools = list(self._approval_rules)


def _read_rule(name: str, rule: object, prefix: str) -> ApprovalRule:
    if rule is True:
        return ApprovalRule(prefix=prefix)
    if not isinstance(rule, Mapping) or rule.keys() - {"allowed_decisions", "description"}:
        raise ConfigurationError(
            f"interrupt_on[{name!r}] must be True, False, or a dict with allowed_decisions and description."
        )
    allowed = rule.get("allowed_decisions", DECISIONS)
    if not allowed or set(allowed) - set(DECISIONS):
        raise ConfigurationError(f"The allowed_decisions of {name!r} must be among: {', '.join(DECISIONS)}.")
    return ApprovalRule(tuple(allowed), rule.get("description"), prefix)
