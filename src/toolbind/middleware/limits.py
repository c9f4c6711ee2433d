"""Budgets for a run or a whole thread: model calls, tokens and tool calls."""

from __future__ import annotations

from typing import Any, Literal

from toolbind.agent.allowance import TOKENS, Budget, calls_to
from toolbind.agent.core.state import last_reply
from toolbind.agent.core.steps import MODEL_CALLS
from toolbind.agent.protocol import AgentMiddleware, Runtime, Update
from toolbind.errors import ConfigurationError, RunLimitError
from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.middleware.tokens import estimate_tokens
from toolbind.tools import error_message

Spent = dict[str, int]


class _Budget(AgentMiddleware):
    """What has been spent is kept in the state, so it survives a pause and a restart. Inner agents spend it too."""

    _exits: tuple[str, ...] = ("end", "error")

    def __init__(self, unit: str, thread_limit: int | None, run_limit: int | None, exit_behavior: str) -> None:
        self._limits = {k: v for k, v in {"thread": thread_limit, "run": run_limit}.items() if v is not None}
        if not self._limits or any(not isinstance(limit, int) or limit < 0 for limit in self._limits.values()):
            raise ConfigurationError(f"{self.name} needs run_limit, thread_limit or both, as whole numbers.")
        if exit_behavior not in self._exits:
            raise ConfigurationError(f"exit_behavior must be one of: {', '.join(self._exits)}.")
        self._unit = unit
        self._exit = exit_behavior
        # Two budgets must not share a count. A thread's limit is left out, so that changing it keeps the count.
        self._key = f"_spent {unit} {exit_behavior} {run_limit if thread_limit is None else '+'.join(self._limits)}"
        self._budgets = [Budget(self._key, unit, self._limits, _tokens_spent if unit == TOKENS else None)]

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        return {self._key: {**self._spent(state), "run": 0}}

    def _spent(self, state: Any, more: int = 0) -> Spent:
        spent = state.get(self._key, {})
        return {scope: spent.get(scope, 0) + more for scope in ("thread", "run")}

    def _exhausted(self, spent: Spent) -> str | None:
        for scope, limit in self._limits.items():
            if spent[scope] >= limit:
                message = f"The limit of {limit} {self._unit} for this {scope} is reached."
                if self._exit == "error":
                    raise RunLimitError(message)
                return message
        return None


class _ModelBudget(_Budget):
    def before_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        message = self._exhausted(self._spent(state))
        return {"messages": [AIMessage(message)], "jump_to": "end"} if message else None


class ModelCallLimitMiddleware(_ModelBudget):
    """Ends the run with a message that says why, or with `exit_behavior="error"` raises `RunLimitError`."""

    def __init__(
        self,
        *,
        thread_limit: int | None = None,
        run_limit: int | None = None,
        exit_behavior: Literal["end", "error"] = "end",
    ) -> None:
        super().__init__(MODEL_CALLS, thread_limit, run_limit, exit_behavior)

    def before_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        # Counted before the call, since another hook's jump can skip `after_model`.
        return super().before_model(state, runtime) or {self._key: self._spent(state, 1)}


class TokenLimitMiddleware(_ModelBudget):
    """Makes no further model call once this many tokens are spent. Where a server reports none, they are estimated."""

    def __init__(
        self,
        *,
        thread_limit: int | None = None,
        run_limit: int | None = None,
        exit_behavior: Literal["end", "error"] = "end",
    ) -> None:
        super().__init__(TOKENS, thread_limit, run_limit, exit_behavior)

    def after_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        return {self._key: self._spent(state, _tokens_spent(state["messages"]))}


class ToolCallLimitMiddleware(_Budget):
    """Refuses calls past the limit, to one tool or to all. The run then goes on, ends, or raises `RunLimitError`."""

    _exits = ("continue", "end", "error")

    def __init__(
        self,
        *,
        tool_name: str | None = None,
        thread_limit: int | None = None,
        run_limit: int | None = None,
        exit_behavior: Literal["continue", "end", "error"] = "continue",
    ) -> None:
        super().__init__(calls_to(tool_name), thread_limit, run_limit, exit_behavior)
        self._tool_name = tool_name
        self._guarded_tools = [tool_name] if tool_name else []

    def after_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        reply, later = _last_reply(state["messages"])
        answered = {message.tool_call_id for message in later if isinstance(message, ToolMessage)}
        allowed, reason = 0, None
        refusals: list[BaseMessage] = []
        for call in reply.tool_calls:
            if call["id"] in answered or self._tool_name not in (None, call["name"]):
                continue
            if reason := self._exhausted(self._spent(state, allowed)):
                refusals.append(error_message(call, f"{reason} This call did not run; answer with what you have."))
            else:
                allowed += 1
        if reason and self._exit == "end":
            return {"messages": [*refusals, AIMessage(reason)], "jump_to": "end"}
        return {self._key: self._spent(state, allowed), "messages": refusals}


def _tokens_spent(messages: list[BaseMessage]) -> int:
    reported: int | None = (_last_reply(messages)[0].usage_metadata or {}).get("total_tokens")
    return reported or sum(map(estimate_tokens, messages))


def _last_reply(messages: list[BaseMessage]) -> tuple[AIMessage, list[BaseMessage]]:
    reply, later = last_reply(messages)
    return reply or AIMessage(), later  # A guardrail may have removed it.
