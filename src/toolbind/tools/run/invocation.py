"""A direct `invoke`, whose input may be a tool call, arguments or one bare value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from toolbind.callbacks import reporting_to
from toolbind.errors import ApprovalRequiredError
from toolbind.messages import new_call_id
from toolbind.tools.run.executor import Execution, Limits
from toolbind.tools.run.results import CallTrace, ToolResult, failure
from toolbind.tools.runtime import ToolRuntime, merged_configs

if TYPE_CHECKING:
    from toolbind.tools.base import Tool

_CALL_KEYS = {"name", "args", "id"}
_UNREAD_RUNTIME = ToolRuntime()


class Invocation:
    """A tool call gives a ToolMessage, also when it lacks approval. Any other input gives the function's result."""

    __slots__ = ("_call", "_callbacks", "_is_call", "_runtime", "_tool")

    def __init__(self, tool: Tool, input: Any, config: Mapping[str, Any] | None, context: Any) -> None:
        self._tool = tool
        self._is_call = type(input) is dict and "args" in input and _is_call(input, tool)
        if self._is_call:
            self._call = {"name": tool.name, "args": input["args"], "id": input.get("id") or new_call_id()}
        else:
            self._call = {"name": tool.name, "args": input if type(input) is dict else as_args(input, tool), "id": ""}
        self._runtime = _UNREAD_RUNTIME
        if tool._takes_runtime or tool.needs_approval:
            self._runtime = self._make_runtime(config, context)
        self._callbacks = tool.callbacks
        if config:
            self._callbacks = merged_configs({"callbacks": tool.callbacks}, config).get("callbacks")

    def run(self, approved: bool, limits: Limits | None = None) -> Any:
        if not self._callbacks:
            return self._run(approved, limits)
        with reporting_to(self._callbacks):
            return self._run(approved, limits)

    async def arun(self, approved: bool, limits: Limits | None = None) -> Any:
        async with reporting_to(self._callbacks):
            return await self._arun(approved, limits)

    def _run(self, approved: bool, limits: Limits | None) -> Any:
        with CallTrace(self._call, self._tool.description) as trace:
            wants_text = self._is_call or trace.span is not None
            try:
                result = Execution(self._tool, self._call["args"], self._runtime, approved, wants_text).run(limits)
            except ApprovalRequiredError as error:
                result = self._refusal(error)
            return self._output(result, trace) if wants_text else result.command or result.value

    async def _arun(self, approved: bool, limits: Limits | None) -> Any:
        with CallTrace(self._call, self._tool.description) as trace:
            wants_text = self._is_call or trace.span is not None
            execution = Execution(self._tool, self._call["args"], self._runtime, approved, wants_text)
            try:
                result = await execution.arun(limits)
            except ApprovalRequiredError as error:
                result = self._refusal(error)
            return self._output(result, trace) if wants_text else result.command or result.value

    def _refusal(self, error: ApprovalRequiredError) -> ToolResult:
        if not self._is_call:
            raise error
        return failure(error)

    def _output(self, result: ToolResult, trace: CallTrace) -> Any:
        trace.message, trace.error = result.message(self._call), result.error
        return result.command or (trace.message if self._is_call else result.value)

    def _make_runtime(self, config: Mapping[str, Any] | None, context: Any) -> ToolRuntime:
        """A test may pass a ToolRuntime among the arguments. A model cannot: its arguments are JSON."""
        args = self._call["args"]
        for name, value in args.items() if isinstance(args, dict) else ():
            if isinstance(value, ToolRuntime):
                self._call["args"] = {key: item for key, item in args.items() if key != name}
                return value
        if context is None:
            context = self._take_supplied()
        return ToolRuntime(context=context, config=dict(config or {}), tool_call_id=self._call["id"])

    def _take_supplied(self) -> dict[str, Any]:
        """With no context, LangChain's way holds: the program adds its InjectedToolArg values to the arguments.

        A model that the tool is bound to has taken out any that it wrote there itself.
        """
        args, names = self._call["args"], self._tool._binding.from_context
        if not (names and isinstance(args, dict)):
            return {}
        self._call["args"] = {key: value for key, value in args.items() if key not in names}
        return {name: args[name] for name in names if name in args}


def _is_call(input: dict[str, Any], tool: Tool) -> bool:
    accepted = tool._interface.arguments.accepted
    if "args" in accepted and "type" in accepted:
        return input.get("type") == "tool_call" and input.keys() >= _CALL_KEYS
    if input.get("type") == "tool_call":
        return True
    return input.keys() == _CALL_KEYS and input["name"] == tool.name and "id" not in accepted


def as_args(input: Any, tool: Tool) -> Any:
    """A bare value fills the first parameter, and an instance of the tool's schema gives its fields."""
    arguments = tool._interface.arguments
    if type(input) is getattr(arguments, "record", None) and hasattr(input, "model_dump"):
        return input.model_dump(by_alias=True, exclude_unset=True)
    first = next(iter(arguments.schema["properties"]), None)
    if first is None or input is None or hasattr(input, "keys"):
        return input
    return {first: input}
