"""Working out what a person must be asked about a reply's calls."""

from __future__ import annotations

from typing import Any

from toolbind._internal.threads import in_thread
from toolbind.agent.core.state import ApprovalRequest
from toolbind.agent.core.steps import Outcome, ReviewStep
from toolbind.agent.definition import Definition
from toolbind.agent.execute.call import tool_runtime
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle
from toolbind.errors import ToolException
from toolbind.messages import ToolCall
from toolbind.tools.approval import ApprovalRule, asks_approval
from toolbind.tools.run.results import error_message, log_fault


class ReviewWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle, step: ReviewStep) -> None:
        super().__init__(definition, handle, "tools")
        self.suspension.is_open = False
        self._calls = step.calls

    def _input(self) -> None:
        return None

    def _run(self) -> Outcome:
        outcome: Outcome = {"requests": [], "verdicts": {}}
        state, direct = self.definition.view(self.handle.state), self.handle.direct
        for call in self._calls:
            tool = self.definition.tools[call["name"]]
            try:
                tool.checked_kwargs(call["args"])
            except Exception as error:  # Nobody is asked about a call that could not run anyway.
                if not isinstance(error, ToolException):  # A validator of the user's tripped over the arguments.
                    log_fault(call, error, 0)
                outcome["verdicts"][call["id"]] = {"refusal": error_message(call, error).text}
                continue
            rule = tool._approval_rule
            if direct and direct.approved and "approve" in rule.allowed_decisions:
                outcome["verdicts"][call["id"]] = {"approved": True}
            elif asks_approval(tool, call, tool_runtime(self, state, call["id"])):
                outcome["requests"].append(self._request(call, rule, state))
        return self.with_context(outcome)

    async def _arun(self) -> Outcome:
        return await in_thread(self._run)

    def _request(self, call: ToolCall, rule: ApprovalRule, state: dict[str, Any]) -> ApprovalRequest:
        request = ApprovalRequest(
            id=call["id"],
            name=call["name"],
            args=call["args"],
            description=rule.describe(call, state, self.runtime),
            allowed_decisions=list(rule.allowed_decisions),
        )
        if rule.args_schema is not None:
            request["args_schema"] = dict(rule.args_schema)
        if rule.per_call:
            request["per_call"] = True
            request.setdefault("args_schema", self.definition.tools[call["name"]].parameters)
        return request
