"""A tool call: what a person must be asked about it, and running it inside its `wrap_tool_call` hooks."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable

from toolbind._internal.threads import in_thread
from toolbind.agent.core.pauses import NOBODY_TO_ASK
from toolbind.agent.core.state import ApprovalRequest
from toolbind.agent.core.steps import CallStep, Outcome, ReviewStep
from toolbind.agent.definition import Definition
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import CallSuspended, RunHandle, Suspension
from toolbind.agent.hooks import Hook, Wrappers
from toolbind.agent.protocol import Runtime, ToolCallRequest
from toolbind.errors import ApprovalRequiredError, ConfigurationError, ToolArgumentError, ToolException
from toolbind.messages import ToolMessage
from toolbind.tools import ToolRuntime
from toolbind.tools.run.executor import Execution, Limits
from toolbind.tools.run.results import CallTrace, ToolResult, ToolTimeoutError, error_message, failure, log_fault

_MAX_NAMES_LISTED = 60
_ENDS_A_CALL = (Exception, SystemExit, CallSuspended, BaseExceptionGroup)


class _UnknownToolError(Exception):
    """No failure of a tool's, so a trace shows only its result."""


def unknown_tool(name: str, names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_NAMES_LISTED} more" if len(names) > _MAX_NAMES_LISTED else ""
    listed = f"The tools are: {', '.join(names[:_MAX_NAMES_LISTED])}{more}." if names else "No tool is offered."
    return f"There is no tool named {name[:100]!r}. {listed}"


class ReviewWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle, step: ReviewStep) -> None:
        super().__init__(definition, handle)
        self._calls = step.calls

    def _run(self) -> Outcome:
        outcome: Outcome = {"requests": [], "verdicts": {}}
        state, runtime = self.definition.view(self.handle.state), Runtime(self.context, self.handle.config)
        direct = self.handle.direct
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
                continue
            request = ApprovalRequest(
                id=call["id"],
                name=call["name"],
                args=call["args"],
                description=rule.describe(call, state, runtime),
                allowed_decisions=list(rule.allowed_decisions),
            )
            outcome["requests"].append(request)
        return self.with_context(outcome)

    async def _arun(self) -> Outcome:
        return await in_thread(self._run)


class CallWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle, step: CallStep) -> None:
        call_id = step.call["id"]
        super().__init__(definition, handle, call_id)
        self._call, self._verdict = step
        self._failures: list[BaseException] = []
        if handle.can_pause:
            self.suspension = Suspension(self._verdict.get("answers", {}), self._verdict.get("memo", {}))
        state = definition.view(handle.state)
        key = f"{handle.state.run.id}:{getattr(handle.state.last_reply()[0], 'id', '')}:{call_id}"
        runtime = ToolRuntime(state, self.context, handle.config, call_id, handle.conversation_id, key)
        call = copy.deepcopy(step.call) if definition.call_wrappers else step.call  # The history keeps the original.
        tool = definition.tools.get(call["name"])
        self._request = ToolCallRequest(tool_call=call, tool=tool, state=state, runtime=runtime)
        self._description = tool.description if tool else ""
        self._wrappers = Wrappers(definition.call_wrappers, _result)
        self._limits = Limits(definition.options.tool_timeout, handle.check_not_stopped)

    def _run(self) -> Outcome:
        with CallTrace(self._call, self._description) as trace:
            try:
                message = self._settled() or self._wrappers.call(self._execute, self._request)
            except _ENDS_A_CALL as error:
                return self._fail(error, trace)
            return self._finish(message, trace)

    async def _arun(self) -> Outcome:
        with CallTrace(self._call, self._description) as trace:
            try:
                message = self._settled() or await self._wrappers.acall(self._aexecute, self._request)
            except _ENDS_A_CALL as error:
                return self._fail(error, trace)
            return self._finish(message, trace)

    def _execute(self, request: ToolCallRequest) -> ToolMessage:
        try:
            return self._message(request, self._execution(request).run(self._limits))
        except (Exception, SystemExit) as error:
            return self._give_up(request, error)

    async def _aexecute(self, request: ToolCallRequest) -> ToolMessage:
        try:
            return self._message(request, await self._execution(request).arun(self._limits))
        except (Exception, SystemExit) as error:
            return self._give_up(request, error)

    def _execution(self, request: ToolCallRequest) -> Execution:
        """A wrapper may have swapped the tool, or only renamed the call. An approval holds for neither."""
        tools, tool, name = self.definition.tools, request.tool, request.tool_call["name"]
        if tool is self._request.tool and name != self._call["name"]:
            tool = tools.get(name)
        if tool is None:
            raise _UnknownToolError(unknown_tool(name, tools))
        approved = self._verdict.get("approved", False) and tool.name == self._call["name"]
        if not approved and tools.get(tool.name, tool).needs_approval:
            raise ApprovalRequiredError(NOBODY_TO_ASK)
        return Execution(tool, request.tool_call["args"], request.runtime, approved)

    def _message(self, request: ToolCallRequest, result: ToolResult) -> ToolMessage:
        if result.error:
            self._failures.append(result.error)
        return result.message(request.tool_call)

    def _give_up(self, request: ToolCallRequest, error: BaseException) -> ToolMessage:
        """As in LangChain, wrappers get a result for the model's mistakes and an exception for the tool's."""
        if isinstance(error, _UnknownToolError):
            return error_message(request.tool_call, str(error))
        self._failures.append(error)
        if isinstance(error, ToolArgumentError):
            return error_message(request.tool_call, error)
        raise error

    def _settled(self) -> ToolMessage | None:
        verdict = self._verdict
        if "refusal" in verdict:
            refusal = failure(verdict["refusal"].removeprefix("Error: "), verdict.get("status", "error"))
            return refusal.message(self._call)
        if "response" in verdict:
            return ToolMessage(verdict["response"], tool_call_id=self._call["id"])
        return None

    def _fail(self, error: BaseException, trace: CallTrace) -> Outcome:
        if self.suspension and self.suspension.questions:
            return self._suspend(self.suspension, trace)
        if error not in self._failures:
            if not isinstance(error, ToolException):
                raise error  # A fault in middleware is the program's, and the model cannot mend it.
            self._failures.append(error)
        return self._finish(error_message(self._call, error), trace)

    def _suspend(self, suspension: Suspension, trace: CallTrace) -> Outcome:
        """Its changes to the context are dropped, since it will make them again."""
        suspension.is_open = False
        trace.message = ToolResult("Paused, to wait for a person.").message(self._call)
        return {"questions": dict(suspension.questions), "memo": suspension.next_memo()}

    def _finish(self, result: ToolMessage, trace: CallTrace) -> Outcome:
        if self.suspension:
            self.suspension.is_open = False
            if self.suspension.questions:
                return self._suspend(self.suspension, trace)
        call = self._call
        result = result.model_copy(update={"tool_call_id": call["id"], "name": result.name or call["name"]})
        if "edited" in self._verdict:
            edited = f"{call['name']} {json.dumps(call['args'], ensure_ascii=False, default=str)}"
            result.content = f"The user changed this call on purpose, to: {edited}. Its result:\n{result.text}"
            result.response_metadata = {**result.response_metadata, "edited": self._verdict["edited"]}
        if (limit := self.definition.options.max_result_chars) is not None:
            result.response_metadata = {"max_chars": limit, **result.response_metadata}
        trace.message = result
        if self._failures and result.status == "error":
            trace.error = self._failures[-1]
        outcome: Outcome = {"messages": [result]}
        if any(isinstance(error, ToolTimeoutError) for error in self._failures):
            return outcome  # The abandoned call may still be writing to its context.
        return self.with_context(outcome)


def _result(hook: Hook, request: ToolCallRequest, result: object) -> ToolMessage:
    if isinstance(result, ToolMessage):
        return result
    raise ConfigurationError(f"{hook.label} returned {result!r:.80}. Return handler(request), or a ToolMessage.")
