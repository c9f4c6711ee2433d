"""When a tool raises: trying again, choosing what the model is told, or ending the run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from inspect import isawaitable
from typing import Any, NoReturn

from toolbind._internal.redaction import redact_error
from toolbind._internal.threads import run_blocking
from toolbind.agent.protocol import ToolCallRequest
from toolbind.errors import ApprovalRequiredError, ConfigurationError
from toolbind.events import emit
from toolbind.messages import Content, ToolMessage
from toolbind.middleware.failures.policy import (
    Backoff,
    ErrorFilter,
    OnFailure,
    failed_after,
    may_pass,
    read_filter,
    read_on_failure,
)
from toolbind.middleware.stepwise import AroundTool, Inner, Wait, Waits, sleeping
from toolbind.tools.run.results import MAY_HAVE_RUN, ToolResult, may_have_run

OnToolError = Callable[[Exception, ToolCallRequest], Any]


class ToolRetryMiddleware(AroundTool):
    """Calls a tool again after it raises. A call that may have taken effect is repeated only if it is `idempotent`.

    Args:
        tools: Tools or their names; by default, all.
        retry_on: Exception classes, or a function of the error. Any other error goes on as if this were not here.
        on_failure: When no retry is left, "continue" tells the model the error, a function of the error gives the
            text to tell it, and "error" ends the run with the exception.
    """

    def __init__(
        self,
        *,
        max_retries: int = 2,
        tools: Iterable[Any] | None = None,
        retry_on: ErrorFilter = may_pass,
        on_failure: OnFailure = "continue",
        backoff_factor: float = 2.0,
        initial_delay: float = 1.0,
        max_delay: float = 60.0,
        jitter: bool = True,
    ) -> None:
        self._choose_tools(tools)
        self._backoff = Backoff(max_retries, backoff_factor, initial_delay, max_delay, jitter)
        self._retries_on = read_filter("retry_on", retry_on)
        self._on_failure = read_on_failure(on_failure)

    def _around_tool(self, request: ToolCallRequest, inner: Inner) -> Waits[Any]:
        attempts = 0
        while True:
            attempts += 1
            try:
                return (yield inner(request))
            except ApprovalRequiredError:
                raise
            except Exception as error:
                if not self._retries_on(error):
                    raise
                is_safe = not may_have_run(error) or (request.tool and request.tool.idempotent)
                if attempts > self._backoff.max_retries or not is_safe:
                    return self._give_up(request, error, attempts)
                emit("tool_retry", attempt=attempts, error=error)
            yield sleeping(self._backoff.delay_after(attempts))

    def _give_up(self, request: ToolCallRequest, error: Exception, attempts: int) -> ToolMessage:
        if self._on_failure == "error":
            _end_run(request, error)
        if callable(self._on_failure):
            return _error_result(request, error, self._on_failure(error))
        return _error_result(request, error, f"Tool {request.tool_call['name']!r} {failed_after(attempts, error)}")


class ToolErrorMiddleware(AroundTool):
    """Lets `on_error(error, request)` choose what the model is told of a tool's exception. None ends the run with it.

    `aon_error` is preferred in async runs, though either may be sync or async. `tools` are by default all.
    """

    def __init__(
        self,
        on_error: OnToolError | None = None,
        *,
        aon_error: OnToolError | None = None,
        tools: Iterable[Any] | None = None,
    ) -> None:
        either = on_error or aon_error
        if not callable(either):
            raise ConfigurationError("ToolErrorMiddleware needs on_error, a function of (error, request).")
        self._choose_tools(tools)
        self._on_error, self._aon_error = either, aon_error or either

    def _around_tool(self, request: ToolCallRequest, inner: Inner) -> Waits[Any]:
        try:
            return (yield inner(request))
        except ApprovalRequiredError:
            raise
        except Exception as error:
            content = yield Wait(partial(self._content, error, request), partial(self._acontent, error, request))
            if content is None:
                _end_run(request, error)
            return _error_result(request, error, content)

    def _content(self, error: Exception, request: ToolCallRequest) -> Any:
        content = self._on_error(error, request)
        return run_blocking(content) if isawaitable(content) else content

    async def _acontent(self, error: Exception, request: ToolCallRequest) -> Any:
        content = self._aon_error(error, request)
        return await content if isawaitable(content) else content


def _end_run(request: ToolCallRequest, error: Exception) -> NoReturn:
    """Outer middleware still gets the error as it is, and may handle it."""
    request.runtime._fatal = error
    raise error


def _error_result(request: ToolCallRequest, error: Exception, said: Any) -> ToolMessage:
    content: Content = said if isinstance(said, list) else redact_error(str(said))
    if not may_have_run(error):
        return ToolResult(content, "error").message(request.tool_call)
    if isinstance(content, str):
        content = f"{content}\n{MAY_HAVE_RUN}"
    else:
        content = [*content, {"type": "text", "text": MAY_HAVE_RUN}]
    return ToolResult(content, "unknown").message(request.tool_call)
