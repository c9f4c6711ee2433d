"""One direct `invoke`: reading its input, and its span and log line. An agent keeps those for its own calls."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from toolbind.errors import ApprovalRequiredError
from toolbind.events import Span, active_sinks
from toolbind.messages import ToolMessage, new_call_id
from toolbind.tools.run.results import error_message, log_call
from toolbind.tools.runtime import ToolRuntime

if TYPE_CHECKING:
    from toolbind.tools.calling import Calling

_CALL_KEYS = {"name", "args", "id"}
_UNREAD_RUNTIME = ToolRuntime()


class Outcome:
    """A call's result before it becomes a message. `error` is a failure that the tool's options handled."""

    __slots__ = ("artifact", "content", "error")

    def __init__(self, content: Any, artifact: Any = None, error: Exception | None = None) -> None:
        self.content, self.artifact, self.error = content, artifact, error


class Invocation:
    """Wraps the run of one input. A tool call that lacks approval leaves the block early, with its `refusal` set."""

    __slots__ = ("call", "error", "is_call", "message", "refusal", "runtime", "span", "started", "tool")

    def __init__(self, tool: Calling, input: Any, config: Any, context: Any) -> None:
        self.tool = tool
        self.is_call = type(input) is dict and "args" in input and _is_call(input, tool)
        if self.is_call:
            self.call = {"name": tool.name, "args": input["args"], "id": input.get("id") or new_call_id()}
        else:
            self.call = {"name": tool.name, "args": input if type(input) is dict else as_args(input, tool), "id": ""}
        self.runtime = self._runtime(config, context) if tool._takes_runtime else _UNREAD_RUNTIME
        self.message: ToolMessage | None = None
        self.refusal: ToolMessage | None = None
        self.error: BaseException | None = None

    def __enter__(self) -> Self:
        self.span = None
        if active_sinks():
            tool, call = self.tool, self.call
            self.span = Span(
                "tool", name=tool.name, call_id=call["id"], args=call["args"], description=tool.description
            )
            self.span.__enter__()
        self.started = perf_counter()
        return self

    def finish(self, outcome: Outcome) -> Any:
        self.error = outcome.error
        if self.is_call or self.span:
            self.message = self.tool._result_message(self.call, outcome)
        return self.message if self.is_call else outcome.content

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if self.is_call and isinstance(error, ApprovalRequiredError):
            self.message = self.refusal = error_message(self.call, error)
        error = error or self.error
        log_call(self.call, self.message, error, perf_counter() - self.started, raised=True)
        if self.span:
            self.span.end(error, message=self.message)
            self.span.__exit__(kind, error, traceback)
        return self.refusal is not None

    def _runtime(self, config: Any, context: Any) -> ToolRuntime:
        """A test may pass a ToolRuntime among the arguments. A model cannot: its arguments are JSON."""
        args = self.call["args"]
        for name, value in args.items() if isinstance(args, dict) else ():
            if isinstance(value, ToolRuntime):
                self.call["args"] = {key: item for key, item in args.items() if key != name}
                return value
        if context is None:
            context = self._take_supplied()
        return ToolRuntime(context=context, config=dict(config or {}), tool_call_id=self.call["id"])

    def _take_supplied(self) -> dict[str, Any]:
        """With no context, LangChain's way holds: the program adds its InjectedToolArg values to the arguments."""
        args, names = self.call["args"], self.tool._binding.from_context
        if not (names and isinstance(args, dict)):
            return {}
        self.call["args"] = {key: value for key, value in args.items() if key not in names}
        return {name: args[name] for name in names if name in args}


def _is_call(input: dict[str, Any], tool: Calling) -> bool:
    if "args" in tool._definition.arguments.accepted and "type" in tool._definition.arguments.accepted:
        return input.get("type") == "tool_call" and input.keys() >= _CALL_KEYS
    if input.get("type") == "tool_call":
        return True
    return input.keys() == _CALL_KEYS and input["name"] == tool.name and "id" not in tool._definition.arguments.accepted


def as_args(input: Any, tool: Calling) -> Any:
    """A bare value fills the first parameter, and an instance of the tool's schema gives its fields."""
    arguments = tool._definition.arguments
    if type(input) is getattr(arguments, "record", None) and hasattr(input, "model_dump"):
        return input.model_dump(by_alias=True, exclude_unset=True)
    first = next(iter(arguments.schema["properties"]), None)
    return input if first is None or input is None or hasattr(input, "keys") else {first: input}
