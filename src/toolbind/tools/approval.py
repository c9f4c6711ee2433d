"""Which of a tool's calls wait for a person, and what that person is asked. The rule travels with its tool."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from toolbind._internal.redaction import redact_error
from toolbind._internal.threads import run_blocking
from toolbind.errors import ToolDefinitionError
from toolbind.events import logger
from toolbind.messages import ToolCall
from toolbind.tools.runtime import ToolCallRequest, ToolRuntime

if TYPE_CHECKING:
    from toolbind.tools.base import Tool

DECISIONS = ("approve", "edit", "reject", "respond")
DESCRIPTION_PREFIX = "Tool execution requires approval"
EDIT_NOTICE = "The user changed this call on purpose."

ApprovalCondition = Callable[[ToolCallRequest], object]


@dataclass(frozen=True)
class ApprovalRule:
    allowed_decisions: Sequence[str] = DECISIONS
    description: str | Callable[..., object] | None = None
    prefix: str = DESCRIPTION_PREFIX
    when: ApprovalCondition | None = None
    """Picks the calls that need approval. None means all."""
    args_schema: Mapping[str, Any] | None = None
    """Shown to whoever may edit the call."""
    edit_notice: str | None = EDIT_NOTICE
    per_call: bool = False
    """Each call has a pause of its own, and the other calls of its reply do not wait for it."""

    def describe(self, call: ToolCall, state: dict[str, Any], runtime: object) -> str:
        if callable(self.description):
            return str(self.description(call, state, runtime))
        return str(self.description or f"{self.prefix}\n\nTool: {call['name']}\nArgs: {call['args']}")


def rule_of(tool: Tool) -> ApprovalRule:
    """A tool's rule, with its own `needs_approval` function as the condition."""
    decides = tool.needs_approval
    if not callable(decides):
        return tool._approval_rule
    return replace(tool._approval_rule, when=lambda request: _call_by_name(decides, tool, request))


def added_to(tool: Tool, rule: ApprovalRule) -> ApprovalRule:
    """`rule`, widened to the calls for which the tool asks already: a second rule never lifts the first."""
    if not tool.needs_approval:
        return rule
    first, second = rule_of(tool).when, rule.when
    if first is None or second is None:
        return replace(rule, when=None)
    return replace(rule, when=lambda request: _holds(first, request) or _holds(second, request))


def asks_approval(tool: Tool, call: Mapping[str, Any], runtime: ToolRuntime) -> bool:
    """Whether this call waits for a person. It does if the condition cannot be worked out."""
    if not tool.needs_approval:
        return False
    condition = rule_of(tool).when
    if condition is None:
        return True
    try:
        checked = tool.checked_kwargs(call["args"])
    except Exception:  # The call cannot run, and is told why when it tries.
        return False
    # The condition must see what the function will: 5000 for "5000", and True for "true".
    plain = {name: value for name, value in checked.items() if type(value) in (str, int, float, bool)}
    seen: ToolCall = {"name": tool.name, "args": {**call["args"], **plain}, "id": call["id"], "type": "tool_call"}
    try:
        return _holds(condition, ToolCallRequest(tool_call=seen, tool=tool, state=runtime.state, runtime=runtime))
    except Exception as error:
        logger.warning("The approval condition of %s failed, so it asks: %s", tool.name, redact_error(repr(error)))
        return True


def check_condition(tool: Tool) -> None:
    """A misspelt parameter would otherwise show only when a call comes."""
    if not callable(tool.needs_approval):
        return
    known = [*tool.parameters["properties"], "args", "runtime"]
    for name, parameter in inspect.signature(tool.needs_approval).parameters.items():
        if name not in known and parameter.kind is not parameter.VAR_KEYWORD and parameter.default is parameter.empty:
            raise ToolDefinitionError(
                f"The needs_approval function of {tool.name!r} takes {name!r}. It may take: {', '.join(known)}."
            )


def _holds(condition: ApprovalCondition, request: ToolCallRequest) -> bool:
    verdict = condition(request)
    return bool(run_blocking(verdict) if inspect.isawaitable(verdict) else verdict)


def _call_by_name(decides: Callable[..., object], tool: Tool, request: ToolCallRequest) -> object:
    """It gets the tool's arguments as the tool's function does, with the defaults of those that were left out."""
    own = inspect.signature(tool._any_body()).parameters
    args = {}
    for name, schema in tool.parameters["properties"].items():
        has_default = name in own and own[name].default is not inspect.Parameter.empty
        args[name] = schema.get("default", own[name].default if has_default else None)
    args.update(tool.checked_kwargs(request.tool_call["args"]))
    offered = {"args": args, "runtime": request.runtime, **args}
    wanted = inspect.signature(decides).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
    return decides(**{name: value for name, value in offered.items() if name in wanted or (takes_all and name in args)})
