"""A tool call, inside its `wrap_tool_call` hooks, with its timeout and retries."""

from __future__ import annotations

import copy
import json
import math
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from toolbind._internal.threads import await_within, call_within, in_thread, run_blocking
from toolbind.agent.core.pauses import NOBODY_TO_ASK
from toolbind.agent.core.steps import CallStep, Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.execute.handle import Scope, Work
from toolbind.agent.execute.hooks import Hook, Wrappers
from toolbind.agent.protocol import ToolCallRequest
from toolbind.errors import ApprovalRequiredError, ConfigurationError, ToolArgumentError, ToolException
from toolbind.events import Span
from toolbind.messages import ToolMessage
from toolbind.tools import Tool, ToolRuntime, error_message, log_call

_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 5.0
_MAX_NAMES_LISTED = 60


class ToolTimeoutError(ToolException, TimeoutError):
    """The call passed its time limit, and may still be running."""


def unknown_tool(name: str, names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_NAMES_LISTED} more" if len(names) > _MAX_NAMES_LISTED else ""
    listed = f"The tools are: {', '.join(names[:_MAX_NAMES_LISTED])}{more}." if names else "No tool is offered."
    return f"There is no tool named {name[:100]!r}. {listed}"


class CallWork(Work):
    def __init__(self, definition: Definition, scope: Scope, step: CallStep) -> None:
        super().__init__(definition, scope)
        self._call, self._verdict = step
        self._failures: list[BaseException] = []
        state, call_id = definition.view(scope.state), step.call["id"]
        key = f"{scope.state.run.id}:{getattr(scope.state.last_reply()[0], 'id', '')}:{call_id}"
        runtime = ToolRuntime(state, self.context, scope.config, call_id, scope.conversation_id, key)
        call = copy.deepcopy(step.call) if definition.call_wrappers else step.call  # The history keeps the original.
        self._request = ToolCallRequest(
            tool_call=call, tool=definition.tools.get(call["name"]), state=state, runtime=runtime
        )
        self._wrappers = Wrappers(definition.call_wrappers, _result)

    def run(self) -> Outcome:
        with self._open_span():
            try:
                return self._finish(self._settled() or self._wrappers.call(self._handle, self._request))
            except (Exception, SystemExit) as error:
                return self._fail(error)

    async def arun(self) -> Outcome:
        with self._open_span():
            try:
                return self._finish(self._settled() or await self._wrappers.acall(self._ahandle, self._request))
            except (Exception, SystemExit) as error:
                return self._fail(error)

    def _handle(self, request: ToolCallRequest) -> ToolMessage:
        if (tool := self._tool_for(request)) is None:
            return self._unknown(request)
        attempt = 0
        while True:
            self.check_not_stopped()
            try:
                seconds, late = self._time_limit(tool)
                if tool.is_async:
                    return call_within(lambda: run_blocking(self._aattempt(tool, request)), seconds, late)
                return call_within(partial(tool.perform_call, **self._arguments(tool, request)), seconds, late)
            except (Exception, SystemExit) as error:
                attempt += 1
                delay = self._retry_delay(tool, error, attempt)
                if delay is None:
                    return self._give_up(request, error)
            time.sleep(delay)

    async def _ahandle(self, request: ToolCallRequest) -> ToolMessage:
        if (tool := self._tool_for(request)) is None:
            return self._unknown(request)
        attempt = 0
        while True:
            try:
                return await self._aattempt(tool, request)
            except (Exception, SystemExit) as error:
                attempt += 1
                delay = self._retry_delay(tool, error, attempt)
                if delay is None:
                    return self._give_up(request, error)
            await in_thread(partial(time.sleep, delay))

    async def _aattempt(self, tool: Tool, request: ToolCallRequest) -> ToolMessage:
        import asyncio

        try:
            return await await_within(tool.aperform_call(**self._arguments(tool, request)), *self._time_limit(tool))
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError("Work that the tool waited for was cancelled.") from error  # The run was not.

    def _tool_for(self, request: ToolCallRequest) -> Tool | None:
        """A wrapper may swap the tool, or only rename the call."""
        name = request.tool_call["name"]
        if request.tool is self._request.tool and name != self._call["name"]:
            return self.definition.tools.get(name)
        return request.tool

    def _arguments(self, tool: Tool, request: ToolCallRequest) -> dict[str, Any]:
        approved = self._verdict.get("approved", False) and tool.name == self._call["name"]
        if not approved and tool.name in self.definition.reviewers:  # A wrapper turned another call into this one.
            raise ApprovalRequiredError(NOBODY_TO_ASK)
        return {"call": request.tool_call, "runtime": request.runtime, "approved": approved}

    def _time_limit(self, tool: Tool) -> tuple[float | None, Any]:
        seconds = self.definition.options.tool_timeout if tool.timeout is None else tool.timeout
        message = "{} timed out after {:g} s. Its outcome is unknown: it may still take effect."
        return None if seconds == math.inf else seconds, lambda: ToolTimeoutError(message.format(tool.name, seconds))

    def _retry_delay(self, tool: Tool, error: BaseException, attempt: int) -> float | None:
        # A ToolException is the tool's considered answer, and a mistake in its definition will not pass.
        is_final = isinstance(error, ToolException | ConfigurationError)
        transient = tool.idempotent if isinstance(error, ToolTimeoutError) else not is_final  # It may still be running.
        if attempt > tool.retries or not transient:
            return None
        self._span.emit("tool_retry", attempt=attempt, error=error)
        return float(min(_FIRST_RETRY_SECONDS * 2 ** (attempt - 1), _LONGEST_RETRY_SECONDS))

    def _give_up(self, request: ToolCallRequest, error: BaseException) -> ToolMessage:
        """As in LangChain, wrappers get a result for the model's mistakes and an exception for the tool's."""
        self._failures.append(error)
        if isinstance(error, ToolArgumentError):
            return error_message(request.tool_call, error)
        raise error

    def _unknown(self, request: ToolCallRequest) -> ToolMessage:
        return error_message(request.tool_call, unknown_tool(request.tool_call["name"], self.definition.tools))

    def _settled(self) -> ToolMessage | None:
        if "refusal" in self._verdict:
            return error_message(self._call, self._verdict["refusal"].removeprefix("Error: "))
        if "response" in self._verdict:
            return ToolMessage(self._verdict["response"], tool_call_id=self._call["id"])
        return None

    def _open_span(self) -> Span:
        call, tool = self._call, self._request.tool
        description = tool.description if tool else ""
        self._started = time.perf_counter()
        self._span = Span("tool", name=call["name"], call_id=call["id"], args=call["args"], description=description)
        return self._span

    def _fail(self, error: BaseException) -> Outcome:
        if error not in self._failures:
            if not isinstance(error, ToolException):
                raise error  # A fault in middleware is the program's, and the model cannot mend it.
            self._failures.append(error)
        return self._finish(error_message(self._call, error))

    def _finish(self, result: ToolMessage) -> Outcome:
        call = self._call
        result = result.model_copy(update={"tool_call_id": call["id"], "name": result.name or call["name"]})
        if "edited" in self._verdict:
            edited = f"{call['name']} {json.dumps(call['args'], ensure_ascii=False, default=str)}"
            result.content = f"The user changed this call on purpose, to: {edited}. Its result:\n{result.text}"
        if (limit := self.definition.options.max_result_chars) is not None:
            result.response_metadata = {"max_chars": limit, **result.response_metadata}
        error = self._failures[-1] if self._failures and result.status == "error" else None
        log_call(call, result, error, time.perf_counter() - self._started)
        self._span.end(error, message=result)
        outcome: Outcome = {"messages": [result]}
        if any(isinstance(failure, ToolTimeoutError) for failure in self._failures):
            return outcome  # The abandoned call may still be writing to its context.
        return self.with_context(outcome)


def _result(hook: Hook, request: ToolCallRequest, result: object) -> ToolMessage:
    if isinstance(result, ToolMessage):
        return result
    raise ConfigurationError(f"{hook.label} returned {result!r:.80}. Return handler(request), or a ToolMessage.")
