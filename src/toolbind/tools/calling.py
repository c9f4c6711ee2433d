"""Running a tool: approval, validation, the function, the result's check, and the message."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from functools import partial
from types import GeneratorType
from typing import Any

from toolbind._internal import threads
from toolbind._internal.as_text import collect
from toolbind.errors import (
    ApprovalRequiredError,
    ConfigurationError,
    ToolArgumentError,
    ToolDefinitionError,
    ToolException,
)
from toolbind.messages import ToolCall, ToolMessage
from toolbind.schema.nodes import JSON_TYPES
from toolbind.tools.define.interface import Binding, Definition
from toolbind.tools.run.invocation import Invocation, Outcome, as_args
from toolbind.tools.run.results import result_text, settle
from toolbind.tools.runtime import ToolRuntime

_DISPLAY_OPTIONS = {"verbose", "start_color", "color", "callbacks", "tags", "metadata", "run_name", "run_id"}


class Calling:
    """The half of `Tool` that runs it."""

    name: str
    description: str
    func: Callable[..., Any] | None
    coroutine: Callable[..., Any] | None
    response_format: str
    handle_tool_error: bool | str | Callable[[Any], Any] | None
    handle_validation_error: bool | str | Callable[[Any], Any] | None
    needs_approval: bool
    max_result_chars: int | None

    _definition: Definition
    _is_unbound = False
    _overridden: frozenset[str] = frozenset()
    _result_problem: Callable[[Any], str | None] | None = None

    def invoke(self, input: Any, config: Any = None, *, context: Any = None, approved: bool = False) -> Any:
        """Run the tool. A tool call gives a ToolMessage; arguments, or one bare value, give the function's result."""
        with Invocation(self, input, config, context) as it:
            return it.finish(self._perform(it.call["args"], it.runtime, approved))
        return it.refusal

    async def ainvoke(self, input: Any, config: Any = None, *, context: Any = None, approved: bool = False) -> Any:
        with Invocation(self, input, config, context) as it:
            return it.finish(await self._aperform(it.call["args"], it.runtime, approved))
        return it.refusal

    def run(self, tool_input: Any, *, config: Any = None, tool_call_id: str | None = None, **display: Any) -> Any:
        """LangChain's older name for `invoke`. Its options for display and callbacks have no effect."""
        return self.invoke(self._run_input(tool_input, tool_call_id, display), config)

    async def arun(
        self, tool_input: Any, *, config: Any = None, tool_call_id: str | None = None, **display: Any
    ) -> Any:
        return await self.ainvoke(self._run_input(tool_input, tool_call_id, display), config)

    def batch(self, inputs: Iterable[Any], config: Any = None, *, return_exceptions: bool = False) -> list[Any]:
        """Invoke the tool on each input in turn."""
        results = []
        for input in inputs:
            try:
                results.append(self.invoke(input, config))
            except Exception as error:
                if not return_exceptions:
                    raise
                results.append(error)
        return results

    async def abatch(self, inputs: Iterable[Any], config: Any = None, *, return_exceptions: bool = False) -> list[Any]:
        """Invoke the tool on all inputs at once."""
        import asyncio

        calls = [self.ainvoke(input, config) for input in inputs]
        return await asyncio.gather(*calls, return_exceptions=return_exceptions)

    def perform_call(self, call: ToolCall, runtime: ToolRuntime, *, approved: bool = False) -> ToolMessage:
        """Run a call for an agent or a server, which does its own tracing and logging."""
        return self._result_message(call, self._perform(call["args"], runtime, approved))

    async def aperform_call(self, call: ToolCall, runtime: ToolRuntime, *, approved: bool = False) -> ToolMessage:
        return self._result_message(call, await self._aperform(call["args"], runtime, approved))

    def checked_kwargs(self, args: Any) -> dict[str, Any]:
        """The keyword arguments that the function would get. Raises ToolArgumentError."""
        definition = self._definition
        if type(args) is dict and len(args) == 1 and definition.single_input:
            args = definition.renamed(args)
        return definition.arguments.validate(args, self.name)

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        # A subclass overrides this, `_arun` or both. A docstring here would become its description.
        if self.func is None:
            raise NotImplementedError(f"The tool {self.name!r} has no sync function.")
        return self.func(*args, **kwargs)

    async def _arun(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.coroutine is None:
            return await threads.in_thread(partial(self._run, *args, **kwargs))
        return await self.coroutine(*args, **kwargs)

    def _run_input(self, tool_input: Any, call_id: str | None, display: dict[str, Any]) -> Any:
        if unknown := display.keys() - _DISPLAY_OPTIONS:
            raise ConfigurationError(f"run() takes a tool's arguments as one dict: run({{{min(unknown)!r}: ...}}).")
        if call_id is None:
            return tool_input
        return {"name": self.name, "args": as_args(tool_input, self), "id": call_id, "type": "tool_call"}

    def _tool_body(self, asynchronous: bool) -> Callable[..., Any] | None:
        name = "_arun" if asynchronous else "_run"
        if name in self._overridden:
            return getattr(self, name)  # type: ignore[no-any-return]
        return self.coroutine if asynchronous else self.func

    def _any_body(self) -> Callable[..., Any]:
        if (body := self._tool_body(False) or self._tool_body(True)) is None:
            raise ToolDefinitionError(
                f"The tool {self.name or type(self).__name__!r} has nothing to run. Give it func=, or write its _run."
            )
        return body

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = [name for name in ("_run", "_arun") if getattr(cls, name) is not getattr(Calling, name)]
        cls._overridden = frozenset(name for name in own if not _is_placeholder(getattr(cls, name)))

    def _bind(self) -> None:
        sync, other = self._any_body(), self._tool_body(True)
        self._binding: Binding = self._definition.bind(sync)
        self._async_binding: Binding = self._binding if other is None or other == sync else self._definition.bind(other)
        self._takes_runtime = bool(self._binding.injected or self._async_binding.injected)

    def _perform(self, args: Any, runtime: ToolRuntime, approved: bool) -> Outcome:
        kwargs = self._admit(args, approved)
        if isinstance(kwargs, Outcome):
            return kwargs
        try:
            value = _started(self._binding, self._any_body(), kwargs, runtime)
            if type(value) not in JSON_TYPES and isinstance(value, Awaitable | AsyncIterator):
                value = threads.run_blocking(settle(value))
            return self._accept(value)
        except ToolException as error:
            return _handled(error, self.handle_tool_error)

    async def _aperform(self, args: Any, runtime: ToolRuntime, approved: bool) -> Outcome:
        kwargs = self._admit(args, approved)
        if isinstance(kwargs, Outcome):
            return kwargs
        try:
            if body := self._tool_body(True):
                value = self._async_binding.call(body, kwargs, runtime)
            else:
                value = await threads.in_thread(partial(_started, self._binding, self._any_body(), kwargs, runtime))
            if type(value) not in JSON_TYPES and isinstance(value, Awaitable | AsyncIterator):
                value = await settle(value)
            return self._accept(value)
        except ToolException as error:
            return _handled(error, self.handle_tool_error)

    def _admit(self, args: Any, approved: bool) -> dict[str, Any] | Outcome:
        if self._is_unbound:
            raise ToolDefinitionError(f"The tool {self.name!r} is a method. Take it from an instance of its class.")
        if self.needs_approval and approved is not True:
            raise ApprovalRequiredError(
                f"The tool {self.name!r} needs a person's approval and has none. It did not run."
            )
        try:
            return self.checked_kwargs(args)
        except ToolArgumentError as error:
            return _handled(error, self.handle_validation_error)

    def _accept(self, value: Any) -> Outcome:
        outcome = Outcome(value)
        if self.response_format == "content_and_artifact":
            if not isinstance(value, tuple) or len(value) != 2:
                raise ToolDefinitionError(
                    f"The tool {self.name!r} has response_format='content_and_artifact', so it must return the pair "
                    f"(content, artifact), not a {type(value).__name__}."
                )
            outcome.content, outcome.artifact = value
        if self._result_problem and (problem := self._result_problem(outcome.content)):
            raise ToolException(f"The tool {self.name!r} ran, but its result failed its check: {problem}")
        return outcome

    def _result_message(self, call: Mapping[str, Any], outcome: Outcome) -> ToolMessage:
        message = ToolMessage(result_text(outcome.content), tool_call_id=call["id"], name=self.name)
        message.artifact = outcome.artifact
        if outcome.error:
            message.status = "error"
        elif isinstance(outcome.content, ToolMessage):
            message.artifact, message.status = outcome.content.artifact, outcome.content.status
        if self.max_result_chars:
            message.response_metadata["max_chars"] = self.max_result_chars
        return message


def _started(binding: Binding, body: Callable[..., Any], kwargs: dict[str, Any], runtime: ToolRuntime) -> Any:
    """A generator's work happens as it is read, so that belongs to the call."""
    value = binding.call(body, kwargs, runtime)
    return collect(value) if type(value) is GeneratorType else value


def _handled(error: ToolException, handler: bool | str | Callable[[Any], Any] | None) -> Outcome:
    if not handler:
        raise error
    text = handler(error) if callable(handler) else handler if isinstance(handler, str) else str(error)
    return Outcome(text or "The tool failed.", error=error)


def _is_placeholder(method: Any) -> bool:
    """Tutorials write an `_arun` that only raises NotImplementedError. The other body should run in its place."""
    return getattr(getattr(method, "__code__", None), "co_names", None) == ("NotImplementedError",)
