"""Pausing for a person before chosen calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

from toolbind.agent.protocol import AgentMiddleware
from toolbind.errors import ConfigurationError
from toolbind.tools.approval import DECISIONS, DESCRIPTION_PREFIX, EDIT_NOTICE, ApprovalCondition, ApprovalRule


class InterruptOnConfig(TypedDict, total=False):
    allowed_decisions: Sequence[str]
    description: str | Callable[..., object]
    """Text, or a function of `(tool_call, state, runtime)`."""
    when: ApprovalCondition
    """Picks the calls that wait, from their `ToolCallRequest`. The others run at once."""
    args_schema: Mapping[str, Any]
    """A JSON Schema, shown to whoever may edit the call."""


class HumanInTheLoopMiddleware(AgentMiddleware):
    """Pauses the run before a call to one of these tools, until `Command(resume=...)` decides it.

    Args:
        interrupt_on: For each tool's name, True, False, or an `InterruptOnConfig`.
        description_prefix: The first line of the description of a call that has none of its own.
        edit_notice: Tells the model, before an edited call's result, that a person changed the call. None adds nothing.
        interrupt_mode: "batched" makes one pause for all the calls of a reply, and "per_call" one for each.
    """

    def __init__(
        self,
        interrupt_on: Mapping[str, bool | InterruptOnConfig],
        *,
        description_prefix: str = DESCRIPTION_PREFIX,
        edit_notice: str | None = EDIT_NOTICE,
        interrupt_mode: Literal["batched", "per_call"] = "batched",
    ) -> None:
        if not isinstance(interrupt_on, Mapping):
            raise ConfigurationError(f'interrupt_on is a dict such as {{"pay": True}}, not {interrupt_on!r:.80}.')
        if interrupt_mode not in ("batched", "per_call"):
            raise ConfigurationError(f'interrupt_mode is "batched" or "per_call", not {interrupt_mode!r:.80}.')
        common = ApprovalRule(prefix=description_prefix, edit_notice=edit_notice, per_call=interrupt_mode == "per_call")
        self._approval_rules = {
            name: _read_rule(name, rule, common) for name, rule in interrupt_on.items() if rule is not False
        }
        self._guarded_tools = list(self._approval_rules)


def _read_rule(name: str, rule: object, common: ApprovalRule) -> ApprovalRule:
    if rule is True:
        return common
    keys = InterruptOnConfig.__annotations__
    if not isinstance(rule, Mapping) or rule.keys() - keys:
        raise ConfigurationError(
            f"interrupt_on[{name!r}] must be True, False, or a dict with any of: {', '.join(keys)}."
        )
    allowed = rule.get("allowed_decisions", DECISIONS)
    if not allowed or set(allowed) - set(DECISIONS):
        raise ConfigurationError(f"The allowed_decisions of {name!r} must be among: {', '.join(DECISIONS)}.")
    if not (rule.get("when") is None or callable(rule["when"])):
        raise ConfigurationError(f'The "when" of {name!r} must be a function from a ToolCallRequest to True or False.')
    schema = rule.get("args_schema")
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    if not isinstance(schema, Mapping | None):
        raise ConfigurationError(f"The args_schema of {name!r} must be a JSON Schema or a Pydantic model.")
    return replace(common, **{**rule, "allowed_decisions": tuple(allowed), "args_schema": schema})
