"""The one place where a tool runs: approval, validation, time limit, retries, the result's check and its text."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

from toolbind._internal.as_text import collect, within_limit
from toolbind._internal.redaction import redact_error, scrub
from toolbind._internal.threads import await_within, call_within, in_thread, run_blocking
from toolbind.errors import (
    ApprovalRequiredError,
    ConfigurationError,
    OutcomeUnknownError,
    ToolArgumentError,
    ToolDefinitionError,
    ToolException,
)
from toolbind.events import emit
from toolbind.messages import ToolMessage
from toolbind.schema.nodes import JSON_TYPES
from toolbind.tools.approval import asks_approval
from toolbind.tools.command import as_command, result_in
from toolbind.tools.define.signatures import never_awaits
from toolbind.tools.run.results import (
    CallStatus,
    CallTrace,
    ToolResult,
    ToolTimeoutError,
    UnusableResultError,
    describe_error,
    failure,
    may_have_run,
    media_blocks,
    result_text,
)
from toolbind.tools.runtime import ToolRuntime

if TYPE_CHECKING:
    from toolbind.tools.base import Tool

MAX_ABANDONED = 100
"""How many calls to one tool may hang on threads, which cannot be stopped, after their callers have left."""
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 5.0
_UNCOUNTED = nullcontext()

_abandoned: dict[Hashable, set[Occupancy]] = {}


class Limits(NamedTuple):
    """What a route adds to the tool's own `timeout` and `retries`."""

    timeout: float | None = None
    """For a tool that has none."""
    before_attempt: Callable[[], None] | None = None
    """Raises if the caller has left."""


def execute(
    tool: Tool, call: Mapping[str, Any], runtime: ToolRuntime, *, approved: bool = False, timeout: float | None = None
) -> ToolResult:
    """Trace and run a call within its limits. Whatever goes wrong is a result."""
    with CallTrace(call, tool.description) as trace:
        try:
            result = Execution(tool, call["args"], runtime, approved).run(Limits(timeout))
        except (Exception, SystemExit) as error:
            result = failure(error)
        trace.message, trace.error = result.message(call), result.error
    return result


async def aexecute(
    tool: Tool, call: Mapping[str, Any], runtime: ToolRuntime, *, approved: bool = False, timeout: float | None = None
) -> ToolResult:
    with CallTrace(call, tool.description) as trace:
        try:
            result = await Execution(tool, call["args"], runtime, approved).arun(Limits(timeout))
        except (Exception, SystemExit) as error:
            result = failure(error)
        trace.message, trace.error = result.message(call), result.error
    return result


class Execution:
    """One call of one tool. What the function raises, and the tool's options do not handle, is raised again."""

    __slots__ = ("_approved", "_args", "_runtime", "_tool", "_wants_text")

    def __init__(self, tool: Tool, args: Any, runtime: ToolRuntime, approved: bool, wants_text: bool = True) -> None:
        self._tool = tool
        self._args = args
        self._runtime = runtime
        self._approved = approved
        self._wants_text = wants_text

    def run(self, limits: Limits | None) -> ToolResult:
        """With no `limits`, the function is called once and is waited for, as a plain call of it would be."""
        attempts, earlier = 0, sys.exception()
        while True:
            try:
                if limits is None and not self._tool.is_async:
                    return self._attempt(_UNCOUNTED)
                return self._attempt_in_time(limits)
            except (Exception, SystemExit) as error:
                attempts += 1
                delay = self._retry_delay(error, earlier, attempts, limits)
                if delay is None:
                    raise
            time.sleep(delay)

    async def arun(self, limits: Limits | None) -> ToolResult:
        attempts, earlier = 0, sys.exception()
        while True:
            try:
                return await self._aattempt_in_time(limits)
            except (Exception, SystemExit) as error:
                attempts += 1
                delay = self._retry_delay(error, earlier, attempts, limits)
                if delay is None:
                    raise
            await in_thread(partial(time.sleep, delay))

    def _attempt_in_time(self, limits: Limits | None) -> ToolResult:
        seconds, occupancy = self._prepare(limits)
        late = partial(self._late, seconds)

        async def on_a_loop() -> ToolResult:
            with occupancy:
                return await self._aattempt(_UNCOUNTED)

        try:
            if self._tool.is_async:
                return run_blocking(on_a_loop(), timeout=seconds, late=late, alone=never_awaits(self._tool._any_body()))
            return call_within(partial(self._attempt, occupancy), seconds, late)
        finally:
            occupancy.abandon()

    async def _aattempt_in_time(self, limits: Limits | None) -> ToolResult:
        seconds, occupancy = self._prepare(limits)
        try:
            return await await_within(self._aattempt(occupancy), seconds, partial(self._late, seconds))
        finally:
            occupancy.abandon()

    def _prepare(self, limits: Limits | None) -> tuple[float | None, Occupancy]:
        tool, seconds = self._tool, None
        if limits:
            if limits.before_attempt:
                limits.before_attempt()
            seconds = tool.timeout or limits.timeout
        return None if seconds == math.inf else seconds, Occupancy(tool.name, tool.defined_at)

    def _late(self, seconds: float | None) -> Exception:
        return ToolTimeoutError(
            f"{self._tool.name} timed out after {seconds:g} s. Its outcome is unknown: it may still take effect."
        )

    def _retry_delay(
        self, error: BaseException, earlier: BaseException | None, attempts: int, limits: Limits | None
    ) -> float | None:
        scrub(error)
        if limits is None or attempts > self._tool.retries:
            return None
        if isinstance(error, ToolException | ConfigurationError) and not isinstance(error, ToolTimeoutError):
            return None  # A considered answer, or a fault that stays.
        if may_have_run(error, earlier) and not self._tool.idempotent:
            return None
        emit("tool_retry", attempt=attempts, error=error)
        return float(min(_FIRST_RETRY_SECONDS * 2 ** (attempts - 1), _LONGEST_RETRY_SECONDS))

    def _attempt(self, occupancy: AbstractContextManager[None]) -> ToolResult:
        kwargs = self._admit()
        if isinstance(kwargs, ToolResult):
            return kwargs
        try:
            value = self._call_function(kwargs) if occupancy is _UNCOUNTED else self._call_counted(kwargs, occupancy)
            if _is_pending(value):
                with occupancy:
                    value = run_blocking(_settled(value))
            return self._accept(value)
        except ToolException as error:
            return self._handled(error, self._tool.handle_tool_error)

    async def _aattempt(self, occupancy: AbstractContextManager[None]) -> ToolResult:
        kwargs = self._admit()
        if isinstance(kwargs, ToolResult):
            return kwargs
        tool = self._tool
        try:
            if body := tool._tool_body(True):
                value = tool._async_binding.call(body, kwargs, self._runtime)
            else:
                value = await in_thread(partial(self._call_counted, kwargs, occupancy))
            if _is_pending(value):
                value = await _settled(value)
            return self._accept(value)
        except ToolException as error:
            return self._handled(error, tool.handle_tool_error)

    def _admit(self) -> dict[str, Any] | ToolResult:
        """The function's keyword arguments, if it may run."""
        tool = self._tool
        if tool._is_unbound:
            raise ToolDefinitionError(f"The tool {tool.name!r} is a method. Take it from an instance of its class.")
        if tool.needs_approval and self._approved is not True and self._asks_approval():
            raise ApprovalRequiredError(
                f"The tool {tool.name!r} needs a person's approval and has none. It did not run."
            )
        try:
            return tool.checked_kwargs(self._args)
        except ToolArgumentError as error:
            return self._handled(error, tool.handle_validation_error)

    def _asks_approval(self) -> bool:
        return asks_approval(self._tool, {"args": self._args, "id": self._runtime.tool_call_id}, self._runtime)

    def _call_function(self, kwargs: dict[str, Any]) -> Any:
        """A generator's work happens as it is read, so that belongs to the call."""
        value = self._tool._binding.call(self._tool._any_body(), kwargs, self._runtime)
        return collect(value) if type(value) is GeneratorType else value

    def _call_counted(self, kwargs: dict[str, Any], occupancy: AbstractContextManager[None]) -> Any:
        with occupancy:
            return self._call_function(kwargs)

    def _accept(self, value: Any) -> ToolResult:
        """The function has done its work, so nothing that fails from here on may lead to another attempt."""
        tool, artifact = self._tool, None
        if tool.response_format == "content_and_artifact":
            if not isinstance(value, tuple) or len(value) != 2:
                raise ToolDefinitionError(
                    f"The tool {tool.name!r} has response_format='content_and_artifact', so it must return the pair "
                    f"(content, artifact), not a {type(value).__name__}."
                )
            value, artifact = value
        if tool._result_problem and (problem := tool._result_problem(value)):
            raise UnusableResultError(f"The tool {tool.name!r} ran, but its result failed its check: {problem}")
        result = ToolResult("", "success", artifact, value, None, tool.max_result_chars)
        if type(value) not in JSON_TYPES:
            if command := as_command(value):
                result.command = command
                value = result.value = result_in(command, self._runtime.tool_call_id)
            if isinstance(value, ToolMessage):
                result.artifact, result.status = value.artifact, value.status
        return self._with_text(result) if self._wants_text else result

    def _handled(self, error: ToolException, handler: bool | str | Callable[[Any], Any] | None) -> ToolResult:
        if not handler:
            raise error
        scrub(error)
        text = handler if isinstance(handler, str) else str(error)
        value = (handler(error) if callable(handler) else text) or "The tool failed."
        status: CallStatus = "unknown" if isinstance(error, OutcomeUnknownError) else "error"
        return self._with_text(ToolResult("", status, None, value, error, self._tool.max_result_chars))

    def _with_text(self, result: ToolResult) -> ToolResult:
        try:
            if result.status == "success" and (blocks := media_blocks(result.value)):
                result.content = blocks
                return result
            text = result_text(result.value)
        except Exception as error:
            result.status, result.error = "error", error
            text = (
                f"{self._tool.name} ran, so do not repeat it, but its result cannot be written as text: "
                f"{describe_error(error)}"
            )
        result.content = text if result.status == "success" else redact_error(text)
        return result


class Occupancy:
    """One attempt's hold on a thread. The block that it wraps is the work on that thread."""

    __slots__ = ("_is_working", "_tool")

    def __init__(self, name: str, defined_at: Hashable) -> None:
        self._tool = name, defined_at  # A program may make the same tool anew for each request.
        self._is_working = False
        if len(_abandoned.get(self._tool, ())) >= MAX_ABANDONED:
            raise ToolException(
                f"{name} did not run, because {MAX_ABANDONED} earlier calls to it hang. It can be used when they end."
            )

    def __enter__(self) -> None:
        self._is_working = True

    def __exit__(self, *error: object) -> None:
        self._is_working = False
        if self._tool in _abandoned:
            _abandoned[self._tool].discard(self)

    def abandon(self) -> None:
        """Count the work, if it still goes on."""
        if self._is_working:
            _abandoned.setdefault(self._tool, set()).add(self)
            if not self._is_working:  # It ended meanwhile.
                _abandoned[self._tool].discard(self)


def _is_pending(value: Any) -> bool:
    return type(value) not in JSON_TYPES and isinstance(value, Awaitable | AsyncIterator)


async def _settled(value: Any) -> Any:
    """The value of a coroutine, or the items of an async generator."""
    import asyncio

    try:
        while isinstance(value, Awaitable):
            value = await value
        if not isinstance(value, AsyncIterator):
            return value
        items = []
        async for item in value:
            items.append(item)
            within_limit(items)
        return items
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("Work that the tool waited for was cancelled.") from error  # The call itself was not.
