"""A tool call, inside its `wrap_tool_call` hooks."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from toolbind.agent.allowance import calls_to
from toolbind.agent.core.pauses import NOBODY_TO_ASK, note_edit
from toolbind.agent.core.steps import CallStep, Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.execute.command import read_command
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import CallSuspended, RunHandle
from toolbind.agent.hooks import Hook, Wrappers
from toolbind.agent.protocol import ToolCallRequest
from toolbind.callbacks import reporting_to
from toolbind.errors import ApprovalRequiredError, ConfigurationError, ToolArgumentError, ToolException
from toolbind.messages import ToolMessage
from toolbind.models.long_results import READER
from toolbind.tools import ToolRuntime
from toolbind.tools.approval import EDIT_NOTICE, asks_approval
from toolbind.tools.command import Command, as_command
from toolbind.tools.run.executor import Execution, Limits
from toolbind.tools.run.results import CallTrace, ToolResult, ToolTimeoutError, error_message, failure

_MAX_NAMES_LISTED = 60
_NEEDS_APPROVAL_NOW = "This call has come to need a person's approval, so it did not run. Make it again to ask them."
_ENDS_A_CALL = (Exception, SystemExit, CallSuspended, BaseExceptionGroup)


class _UnknownToolError(Exception):
    """No failure of a tool's, so a trace shows only its result."""


def unknown_tool(name: str, names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_NAMES_LISTED} more" if len(names) > _MAX_NAMES_LISTED else ""
    listed = f"The tools are: {', '.join(names[:_MAX_NAMES_LISTED])}{more}." if names else "No tool is offered."
    return f"There is no tool named {name[:100]!r}. {listed}"


def tool_runtime(work: Work, state: dict[str, Any], call_id: str) -> ToolRuntime:
    handle = work.handle
    key = f"{handle.state.run.id}:{getattr(handle.state.last_reply()[0], 'id', '')}:{call_id}"
    return ToolRuntime(
        state, work.context, handle.config, call_id, handle.conversation_id, key, handle.write_custom, handle.store
    )


class CallWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle, step: CallStep) -> None:
        super().__init__(definition, handle, "tools", step.call["id"])
        self._call, self._verdict = step
        self._failures: list[BaseException] = []
        state = definition.view(handle.state)
        runtime = tool_runtime(self, state, step.call["id"])
        runtime._model = definition.model
        call = copy.deepcopy(step.call) if definition.call_wrappers else step.call  # The history keeps the original.
        tool = definition.tools.get(call["name"]) or (definition.reader if call["name"] == READER else None)
        self._request = ToolCallRequest(tool_call=call, tool=tool, state=state, runtime=runtime)
        self._description = tool.description if tool else ""
        self._callbacks = tool and tool.callbacks
        self._wrappers = Wrappers(definition.call_wrappers, _result)
        self._limits = Limits(definition.options.tool_timeout, handle.check_not_stopped)

    def _input(self) -> Any:
        return [self._call]

    def _run(self) -> Outcome:
        with reporting_to(self._callbacks), CallTrace(self._call, self._description) as trace:
            try:
                message = self._settled() or self._wrappers.call(self._execute, self._request)
            except _ENDS_A_CALL as error:
                return self._fail(error, trace)
            return self._finish(message, trace)

    async def _arun(self) -> Outcome:
        async with reporting_to(self._callbacks):
            return await self._atraced()

    async def _atraced(self) -> Outcome:
        with CallTrace(self._call, self._description) as trace:
            try:
                message = self._settled() or await self._wrappers.acall(self._aexecute, self._request)
            except _ENDS_A_CALL as error:
                return self._fail(error, trace)
            return self._finish(message, trace)

    def _execute(self, request: ToolCallRequest) -> ToolMessage | Command:
        try:
            return self._message(request, self._execution(request).run(self._limits))
        except (Exception, SystemExit) as error:
            return self._give_up(request, error)

    async def _aexecute(self, request: ToolCallRequest) -> ToolMessage | Command:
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
        if not approved and asks_approval(tools.get(tool.name, tool), request.tool_call, request.runtime):
            is_as_reviewed = self.handle.plan.can_pause and request.tool_call == self._call
            raise ApprovalRequiredError(_NEEDS_APPROVAL_NOW if is_as_reviewed else NOBODY_TO_ASK)
        return Execution(tool, request.tool_call["args"], request.runtime, approved)

    def _message(self, request: ToolCallRequest, result: ToolResult) -> ToolMessage | Command:
        if result.error:
            self._failures.append(result.error)
        return result.command or result.message(request.tool_call)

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
        if self.handle.parent and "memo" not in verdict:
            self.handle.charge_parents({calls_to(None): 1, calls_to(self._call["name"]): 1})
        return None

    def _fail(self, error: BaseException, trace: CallTrace) -> Outcome:
        if self.suspension.questions:
            return self._suspend(trace)
        if error is self._request.runtime._fatal:
            raise error
        if error not in self._failures:
            if not isinstance(error, ToolException):
                raise error  # A fault in middleware is the program's, and the model cannot mend it.
            self._failures.append(error)
        return self._finish(error_message(self._call, error), trace)

    def _suspend(self, trace: CallTrace) -> Outcome:
        trace.message = ToolResult("Paused, to wait for a person.").message(self._call)
        trace.message.response_metadata["outcome"] = "paused"
        return {}

    def _finish(self, given: ToolMessage | Command, trace: CallTrace) -> Outcome:
        self.suspension.is_open = False
        if self.suspension.questions:
            return self._suspend(trace)
        call = self._call
        outcome: Outcome = {}
        if isinstance(given, Command):
            given, change = read_command(given, call, self.definition)
            outcome["changes"] = [change]
        result = given.model_copy(update={"tool_call_id": call["id"], "name": given.name or call["name"]})
        if "edited" in self._verdict:
            tool = self._request.tool
            note_edit(result, self._verdict["edited"], tool._approval_rule.edit_notice if tool else EDIT_NOTICE)
        if (limit := self.definition.options.max_result_chars) is not None:
            result.response_metadata = {"max_chars": limit, **result.response_metadata}
        trace.message = result
        if self._failures and result.status == "error":
            trace.error = self._failures[-1]
        outcome["messages"] = [result]
        if any(isinstance(error, ToolTimeoutError) for error in self._failures):
            self.step.is_abandoned = True
            return outcome  # The abandoned call may still be writing to its context.
        return self.with_context(outcome)


def _result(hook: Hook, request: ToolCallRequest, result: object) -> ToolMessage | Command:
    if isinstance(result, ToolMessage):
        return result
    if command := as_command(result):
        return command
    raise ConfigurationError(f"{hook.label} returned {result!r:.80}. Return handler(request), or a ToolMessage.")
