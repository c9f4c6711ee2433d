"""What middleware is, and what it is handed."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, NotRequired, Self, TypedDict, TypeVar

from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage, as_messages
from toolbind.tools.command import Command
from toolbind.tools.runtime import RunFacts, discard
from toolbind.tools.runtime import ToolCallRequest as ToolCallRequest

if TYPE_CHECKING:
    from toolbind.agent.allowance import Budget
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool
    from toolbind.tools.approval import ApprovalRule

ContextT = TypeVar("ContextT")
Update = dict[str, Any] | None


class AgentState(TypedDict):
    """What hooks see. Subclass it, and name the subclass as `state_schema`, to keep keys of your own."""

    messages: list[BaseMessage]
    structured_response: NotRequired[Any]


@dataclass(slots=True)
class Runtime(RunFacts, Generic[ContextT]):
    context: ContextT
    config: dict[str, Any] = field(default_factory=dict)
    store: Any = field(default=None, repr=False)
    stream_writer: Callable[[Any], None] = field(default=discard, repr=False)
    _streamed: bool = field(default=False, init=False, repr=False)
    """Whether part of this step's reply has already reached the caller."""
    _holds_stream: bool = field(default=False, init=False, repr=False)
    """Set by a wrapper that must see the whole reply before the caller sees any of it."""


class _AnyTypeArguments:
    def __class_getitem__(cls, arguments: object) -> type[Self]:
        """LangChain's classes take one or two type arguments; they mean nothing at run time."""
        return cls


@dataclass(kw_only=True)
class ModelRequest(_AnyTypeArguments):
    model: ChatModel
    messages: list[BaseMessage]
    system_message: SystemMessage | None
    tools: list[Tool]
    tool_choice: Any = None
    response_format: Any = None
    model_settings: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any]
    runtime: Runtime[Any]

    @property
    def system_prompt(self) -> str | None:
        return self.system_message.text if self.system_message else None

    @system_prompt.setter
    def system_prompt(self, prompt: str | SystemMessage | None) -> None:
        self.system_message = as_system_message(prompt)

    def override(self, **changes: Any) -> ModelRequest:
        """A copy with these fields changed."""
        if "system_prompt" in changes:
            changes["system_message"] = as_system_message(changes.pop("system_prompt"))
        if "messages" in changes:  # The next wrapper expects messages, not dicts or pairs.
            changes["messages"] = as_messages(changes["messages"])
        return replace(self, **changes)


@dataclass
class ModelResponse(_AnyTypeArguments):
    result: list[BaseMessage]
    structured_response: Any = None


@dataclass
class ExtendedModelResponse(_AnyTypeArguments):
    """From `wrap_model_call`: the reply, and a `Command(update=...)` for the state."""

    model_response: ModelResponse
    command: Command | None = None


class AgentMiddleware(_AnyTypeArguments):
    """Override the hooks that you need. Each may be sync or async, and works under `invoke` and `ainvoke` alike.

    A hook's name with an `a` in front (`abefore_model`) is its async form, preferred in async runs.
    """

    tools: Sequence[Any] = ()
    state_schema: type = AgentState
    _guarded_tools: Collection[str] = ()
    _approval_rules: Mapping[str, ApprovalRule] = {}
    _budgets: Sequence[Budget] = ()
    _is_innermost = False
    """Whether its `wrap_model_call` comes after all others, wherever it is listed."""
    _enter_step: Any = None
    """Called with each step's `Work` as it starts, inside the step's own contextvars."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> Update | Awaitable[Update]:
        """Once, as a run starts. Like the next three, it returns None or an update of the state."""
        return None

    def before_model(self, state: Any, runtime: Runtime[Any]) -> Update | Awaitable[Update]:
        return None

    def after_model(self, state: Any, runtime: Runtime[Any]) -> Update | Awaitable[Update]:
        return None

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> Update | Awaitable[Update]:
        return None

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse | ExtendedModelResponse | AIMessage:
        return handler(request)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolMessage | Command]
    ) -> ToolMessage | Command:
        return handler(request)


def as_system_message(prompt: Any) -> SystemMessage | None:
    if isinstance(prompt, SystemMessage):
        return prompt
    return SystemMessage(getattr(prompt, "content", prompt)) if prompt else None
