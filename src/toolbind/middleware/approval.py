"""Pausing for a person before chosen calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from toolbind.agent.core.pauses import DECISIONS, DESCRIPTION_PREFIX, default_request
from toolbind.agent.core.state import ApprovalRequest
from toolbind.agent.protocol import Reviewer, Runtime
from toolbind.errors import ConfigurationError
from toolbind.messages import ToolCall


class HumanInTheLoopMiddleware(Reviewer):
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
        self._rules = {name: _read_rule(name, rule) for name, rule in interrupt_on.items() if rule is not False}
        self._prefix = description_prefix
        self._guarded_tools = list(self._rules)

    def approval_request(self, call: ToolCall, state: dict[str, Any], runtime: Runtime[Any]) -> ApprovalRequest:
        rule = self._rules[call["name"]]
        request = default_request(call, self._prefix)
        request["allowed_decisions"] = list(rule.get("allowed_decisions", DECISIONS))
        if description := rule.get("description"):
            request["description"] = str(description(call, state, runtime) if callable(description) else description)
        return request


def _read_rule(name: str, rule: object) -> Mapping[str, Any]:
    if rule is True:
        return {}
    if not isinstance(rule, Mapping) or rule.keys() - {"allowed_decisions", "description"}:
        raise ConfigurationError(
            f"interrupt_on[{name!r}] must be True, False, or a dict with allowed_decisions and description."
        )
    allowed = rule.get("allowed_decisions", DECISIONS)
    if not allowed or set(allowed) - set(DECISIONS):
        raise ConfigurationError(f"The allowed_decisions of {name!r} must be among: {', '.join(DECISIONS)}.")
    return rule
