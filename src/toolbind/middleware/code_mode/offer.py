"""`CodeModeMiddleware`: one tool, `run_code`, is offered in place of the agent's own."""

from __future__ import annotations

from contextlib import closing
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from toolbind.agent.execute.work import Work
from toolbind.agent.protocol import ExtendedModelResponse, ModelRequest
from toolbind.errors import ConfigurationError, ToolException
from toolbind.middleware.code_mode.functions import functions_of, stubs
from toolbind.middleware.stepwise import AroundModel, Inner, Waits, adrive, drive
from toolbind.tools import Tool, ToolRuntime, as_tools
from toolbind.tools.command import Command
from toolbind.tools.runtime import CONTEXT

_NAME = "run_code"
_OFFERED = "_code_mode_tools"
"""In the state: the tools that the latest request let the code call."""
_DESCRIPTION = (
    "Run Python code that calls the functions below. You see only what it prints and its last expression, so loop, "
    "join and filter in the code, and print little. There are no files, network or third-party packages. Variables "
    'do not last to the next run. Results are plain data: read a field as x["name"]. A failed call raises RuntimeError.'
)

_work: ContextVar[Work | None] = ContextVar("toolbind_code_mode_work", default=None)


class CodeModeMiddleware(AroundModel):
    """Offers `run_code(code)`, in whose sandbox the agent's tools are functions that return data.

    Args:
        timeout: Seconds that one run of code may compute, not counting its calls.
        max_calls: The most calls that one run of code may make.
        max_memory: In bytes.
    """

    _is_innermost = True  # Or middleware after it could not withhold a tool.

    def __init__(self, *, timeout: float = 10, max_calls: int = 1000, max_memory: int = 256 * 2**20) -> None:
        from toolbind.middleware.code_mode.running import CodeLimits

        self._limits = CodeLimits(timeout, max_calls, max_memory)
        for name, value in zip(("timeout", "max_calls", "max_memory"), self._limits, strict=True):
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < float("inf"):
                raise ConfigurationError(f"{name} must be a number above zero, not {value!r}.")

        def run_code(code: str, runtime: ToolRuntime) -> str:
            """
            Args:
                code: Python source.
            """
            with closing(self._run(code, runtime)) as waits:
                return drive(waits)

        async def arun_code(code: str, runtime: ToolRuntime) -> str:
            with closing(self._run(code, runtime)) as waits:
                return await adrive(waits)

        # The code and each of its calls have their own time limits.
        options: dict[str, Any] = {"timeout": float("inf"), "shares": [CONTEXT], "handle_tool_error": True}
        self.tools = [Tool.from_function(run_code, arun_code, _NAME, _DESCRIPTION, **options)]
        self._offer = lru_cache(maxsize=32)(self._new_offer)

    def _enter_step(self, work: Work) -> None:
        _work.set(work)

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[Any]:
        work = _work.get()
        if work is None or work.handle.direct:
            return (yield inner(request))
        in_code = tuple(tool for tool in request.tools if _goes_into_code(tool, request, work))
        others = [tool for tool in request.tools if tool not in in_code and getattr(tool, "name", "") != _NAME]
        response = yield inner(request.override(tools=[self._offer(in_code), *others] if in_code else others))
        names = [tool.name for tool in in_code]
        if names == request.state.get(_OFFERED):
            return response
        return ExtendedModelResponse(response, Command(update={_OFFERED: names}))

    def _new_offer(self, tools: tuple[Tool, ...]) -> Tool:
        description = f"{_DESCRIPTION}\n\n{stubs(functions_of(tools))}"
        return as_tools(self.tools)[0].model_copy(update={"description": description})

    def _run(self, code: str, runtime: ToolRuntime) -> Waits[str]:
        from toolbind.middleware.code_mode.running import CodeRun

        work = _work.get()
        if work is None or work.step.id != runtime.tool_call_id:
            raise ToolException("run_code works only inside the agent that has CodeModeMiddleware.")
        known = work.definition.tools
        functions = functions_of(known[name] for name in runtime.state.get(_OFFERED, ()) if name in known)
        return CodeRun(work, runtime, functions, self._limits).run(code)


def _goes_into_code(tool: object, request: ModelRequest, work: Work) -> bool:
    """Middleware's own tools, one that ends the run and one that is asked for by name stay as they are."""
    if not isinstance(tool, Tool) or tool.return_direct or tool.name == request.tool_choice:
        return False
    return tool.name in work.definition.tools and tool.name not in work.definition.middleware_tools
