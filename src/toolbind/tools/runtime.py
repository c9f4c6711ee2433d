"""What a run hands to a tool beside the model's arguments, and the annotations that ask for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, cast

from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from toolbind.messages import ToolCall
    from toolbind.tools.base import Tool

    ContextT = TypeVar("ContextT", default=Any)
    StateT = TypeVar("StateT", default=dict[str, Any])
else:  # Defaults need Python 3.13, and only a type checker reads them.
    from typing import TypeVar

    ContextT, StateT = TypeVar("ContextT"), TypeVar("StateT")

CONTEXT = "context"
"""The name by which a tool `shares` the run's context."""


def discard(item: Any, /) -> None:
    """Nobody is listening."""


class ExecutionInfo(NamedTuple):
    thread_id: str | None
    run_id: None = None
    """LangChain sets it on its own hosted server."""
    node_attempt: int = 1
    """A step that fails is not tried again as a whole."""


class RunFacts:
    """What LangChain's runtimes tell about where they run."""

    config: dict[str, Any]
    server_info = None

    @property
    def execution_info(self) -> ExecutionInfo:
        return ExecutionInfo(read_config(self.config)["configurable"].get("thread_id"))


@dataclass
class ToolRuntime(RunFacts, Generic[ContextT, StateT]):
    """A parameter of this type is filled by the run. The model can neither see nor set it.

    `conversation_id` is the thread's id, else unique to the run, and empty outside an agent. `idempotency_key` stays
    the same when one call is retried or resumed. `stream_writer` sends a value to the "custom" stream, and `store` is
    the agent's long-term store, or None.
    """

    state: StateT = field(default_factory=lambda: cast("StateT", {"messages": []}))
    context: ContextT = field(default_factory=lambda: cast("ContextT", {}))
    config: dict[str, Any] = field(default_factory=dict)
    tool_call_id: str = ""
    conversation_id: str = ""
    idempotency_key: str = ""
    stream_writer: Callable[[Any], None] = field(default=discard, repr=False)
    store: Any = field(default=None, repr=False)
    _fatal: Any = field(default=None, init=False, repr=False, compare=False)
    """An exception of the tool's that middleware wants to end the run, and not to reach the model.

    It is not typed, since Pydantic reads these annotations when an `args_schema` has a ToolRuntime.
    """
    _model: Any = field(default=None, init=False, repr=False, compare=False)
    """The agent's own, for middleware that was given none."""

    def __class_getitem__(cls, types: Any) -> GenericAlias:
        """People write both ToolRuntime[Context] and ToolRuntime[Context, State]."""
        types = types if isinstance(types, tuple) else (types,)
        return GenericAlias(cls, (*types, dict[str, Any])[:2])


@dataclass(kw_only=True)
class ToolCallRequest:
    tool_call: ToolCall
    tool: Tool | None
    """None when the model named a tool that the agent does not have."""
    state: dict[str, Any]
    runtime: ToolRuntime[Any]

    def override(self, **changes: Any) -> ToolCallRequest:
        """A copy with these fields changed."""
        return replace(self, **changes)


class InjectedToolArg:
    """`user_id: Annotated[str, InjectedToolArg]` is hidden from the model, and read from the run's context."""


class InjectedToolCallId:
    """`call_id: Annotated[str, InjectedToolCallId]` is hidden from the model, and gets the call's id."""


@dataclass(frozen=True)
class InjectedState:
    """`Annotated[dict, InjectedState]` gets the run's state; with `InjectedState("messages")`, that part of it."""

    field: str | None = None


class InjectedStore:
    """`store: Annotated[BaseStore, InjectedStore]` is hidden from the model, and gets the agent's long-term store."""


class RunnableConfig(dict[str, Any]):
    """A parameter of this type is hidden from the model, and gets the `config` that the caller passed."""


current_config: ContextVar[Mapping[str, Any] | None] = ContextVar("toolbind_config", default=None)
"""That of the agent's run, inside its steps."""

_CONFIG_KEYS = (
    "configurable",
    "recursion_limit",
    "max_concurrency",
    "tags",
    "metadata",
    "callbacks",
    "run_name",
    "run_id",
)


def read_config(config: Any) -> dict[str, Any]:
    """A copy that has "configurable". As in LangChain, keys such as a top-level "thread_id" count as being in it."""
    config = {} if config is None else config
    if not isinstance(config, Mapping) or not isinstance(inner := config.get("configurable") or {}, Mapping):
        raise ConfigurationError(f'config must be a dict such as {{"configurable": {{...}}}}, not {config!r:.80}.')
    own = {key: value for key, value in config.items() if key not in _CONFIG_KEYS and not str(key).startswith("_")}
    return {**config, "configurable": {**own, **inner}}


def merged_configs(base: Mapping[str, Any] | None, given: Mapping[str, Any] | None) -> dict[str, Any]:
    base, given = read_config(base), read_config(given)
    config = {**base, **given}
    for part in ("configurable", "metadata"):
        if base.get(part):
            config[part] = {**base[part], **(given.get(part) or {})}
    for part in ("tags", "callbacks"):
        if base.get(part):
            own = _listed(given.get(part))
            config[part] = [*(each for each in _listed(base[part]) if each not in own), *own]
    return config


def _listed(given: Any) -> list[Any]:
    """Tags or handlers. The manager that a LangChain run hands down has none for us: that run reports to them."""
    return [] if getattr(given, "parent_run_id", None) else list(getattr(given, "handlers", given) or ())
