"""An agent's options, checked and put in the form that its steps use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from toolbind._internal.redaction import without_url_password
from toolbind.agent.answers import AnswerFormat, answer_format, with_typed_answer
from toolbind.agent.core.inputs import Breakpoints, with_breakpoints
from toolbind.agent.core.records import VERSION
from toolbind.agent.core.state import HookPhase, State
from toolbind.agent.core.steps import Plan
from toolbind.agent.core.updates import reducers_of
from toolbind.agent.hooks import hooks_of
from toolbind.agent.protocol import AgentMiddleware, AgentState, as_system_message
from toolbind.errors import ConfigurationError
from toolbind.models.base import ChatModel
from toolbind.models.long_results import READER, room_in
from toolbind.tools import Tool, as_tools, tool_spec
from toolbind.tools.runtime import CONTEXT

if TYPE_CHECKING:
    from os import PathLike

    from toolbind.agent.checkpoint import Checkpointer
    from toolbind.events import Sink
    from toolbind.messages import SystemMessage

_MAX_BINDINGS = 64


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `create_agent`, which documents them."""

    model: ChatModel | str
    tools: Sequence[Any]
    system_prompt: str | SystemMessage | None
    middleware: Sequence[AgentMiddleware]
    response_format: Any
    state_schema: type | None
    context_schema: type | None
    checkpointer: Checkpointer | bool | None
    store: Any
    interrupt_before: Breakpoints
    interrupt_after: Breakpoints
    name: str | None
    max_steps: int
    max_repeats: int
    max_parallel_calls: int
    max_result_chars: int | None
    tool_timeout: float | None
    trace: bool | str | PathLike[str]
    debug: bool
    model_node: str = "model"
    config: Mapping[str, Any] | None = None
    """From `with_config`."""


class BoundModel(NamedTuple):
    model: ChatModel
    offered: list[str]
    sources: tuple[object, ...]
    """Kept alive, so that their ids are not reused."""


class Definition:
    """One for each agent, shared by all its runs."""

    def __init__(self, options: Options) -> None:
        _check(options)
        self.options = options
        self.model = as_model(options.model)
        self.system_message = as_system_message(options.system_prompt)
        middleware = options.middleware
        self.tools = _tools_of(options)
        self.answers = answer_format(options.response_format)
        for name in self.tools.keys() & (self.answers.schemas if self.answers else ()):
            raise ConfigurationError(f"response_format and a tool are both named {name!r}. Rename one.")
        self.hooks = {phase: hooks_of(middleware, phase) for phase in get_args(HookPhase)}
        self.model_wrappers = hooks_of(sorted(middleware, key=lambda each: each._is_innermost), "wrap_model_call")
        self.call_wrappers = hooks_of(middleware, "wrap_tool_call")
        schemas = [options.state_schema or AgentState, *(each.state_schema for each in middleware)]
        self.state_keys = {key for schema in schemas for key in getattr(schema, "__annotations__", ())}
        self.reducers = reducers_of(schemas)
        self.budgets = [budget for each in middleware for budget in each._budgets]
        self.step_watchers = [watch for each in middleware if (watch := each._enter_step)]
        self.checkpointer = None if isinstance(options.checkpointer, bool) else options.checkpointer
        self.plan = with_breakpoints(self._plan(), options.interrupt_before, options.interrupt_after)
        self.sink = _trace_sink(options.trace)
        self._bindings: dict[tuple[object, ...], BoundModel] = {}
        self.bound_model = self.bind_model(self.model, list(self.tools.values()), None, self.answers).model

    @cached_property
    def middleware_tools(self) -> set[str]:
        return {tool.name for each in self.options.middleware for tool in as_tools(each.tools)}

    @cached_property
    def reader(self) -> Tool | None:
        """`read_result`, unless a tool has its name. It is offered only once a result has been cut."""
        from toolbind.agent.reading import reader_tool

        return None if READER in self.tools else reader_tool(room_in(self.model.profile))

    def bind_model(
        self, model: ChatModel | str, tools: Sequence[Any], choice: Any, answers: AnswerFormat | None
    ) -> BoundModel:
        """Each set of tools is bound once, so that its schemas are not prepared again at every step."""
        key = (id(model), repr(choice), id(answers), *map(id, tools))
        if (binding := self._bindings.get(key)) is None:
            if answers:
                specs = [output.spec for output in answers.schemas.values()]
                bound = as_model(model).bind_tools([*tools, *specs], tool_choice=choice or "any")
            else:
                bound = as_model(model).bind_tools(tools, tool_choice=choice if tools else None)
            if len(self._bindings) >= _MAX_BINDINGS:
                self._bindings.clear()
            offered = [tool_spec(tool)["name"] for tool in tools]
            binding = self._bindings[key] = BoundModel(bound, offered, (model, answers, *tools))
        return binding

    def _plan(self) -> Plan:
        options, tools = self.options, self.tools.values()
        shared_by_all = [CONTEXT] if any(hook.may_change_context() for hook in self.call_wrappers) else []
        answers = list(self.answers.schemas) if self.answers else [""]
        return Plan(
            hooks={phase: [hook.name for hook in hooks] for phase, hooks in self.hooks.items()},
            reviewed=[tool.name for tool in tools if tool.needs_approval],
            idempotent=[tool.name for tool in tools if tool.idempotent] + [READER] * (READER not in self.tools),
            polling=[tool.name for tool in tools if tool.polling],
            return_direct=[tool.name for tool in tools if tool.return_direct],
            shares={tool.name: names for tool in tools if (names := tool._shared_names() + shared_by_all)},
            reads_context=[tool.name for tool in tools if tool._takes_runtime],
            accumulated=[key for key, reducer in self.reducers.items() if reducer.only_adds],
            reduced=[key for key, reducer in self.reducers.items() if not reducer.only_adds],
            empty_values={key: kind() for key, (_, kind) in self.reducers.items() if kind and kind is not set},
            budgets={budget.key: budget.unit for budget in self.budgets},
            name=options.name,
            structured=answers[0],
            other_answers=answers[1:],
            max_steps=options.max_steps,
            max_repeats=options.max_repeats,
            max_parallel_calls=options.max_parallel_calls,
            model_node=options.model_node,
            version=VERSION,
        )

    def present(self, values: dict[str, Any]) -> dict[str, Any]:
        return with_typed_answer(self.answers, values)

    def view(self, state: State) -> dict[str, Any]:
        return self.present({"messages": list(state.messages), **state.values})


def as_model(model: ChatModel | str) -> ChatModel:
    if isinstance(model, str):
        from toolbind.models import init_chat_model

        return init_chat_model(model)
    if is_from("langchain_core", model):
        from toolbind.integrations.langchain import LangChainModel

        return LangChainModel(model)
    if not isinstance(model, ChatModel):
        raise ConfigurationError(
            f'The model must be toolbind\'s or LangChain\'s, or a name such as "deepseek:deepseek-flash" or "local", '
            f"not a {type(model).__module__}.{type(model).__name__}."
        )
    return model


def as_checkpointer(saver: Any) -> Any:
    if isinstance(saver, type) or not hasattr(saver, "put_writes"):
        return saver
    from toolbind.store.threads.adapter import LangGraphSaver

    return LangGraphSaver(saver)


def is_from(package: str, value: object) -> bool:
    return any(cls.__module__.startswith(f"{package}.") for cls in type(value).__mro__)


def _check(options: Options) -> None:
    for name in ("max_steps", "max_repeats", "max_parallel_calls", "max_result_chars", "tool_timeout"):
        value = getattr(options, name)
        if value is None and name in ("max_result_chars", "tool_timeout"):
            continue
        if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
            raise ConfigurationError(f"{name} must be a number above zero, not {value!r}.")
    for each in options.middleware:
        if not isinstance(each, AgentMiddleware):
            raise ConfigurationError(
                f"{each!r} is not middleware. Give an instance of AgentMiddleware, or a function "
                "under a decorator from toolbind.middleware, such as @before_model."
            )
    saver = options.checkpointer
    if not isinstance(saver, bool | None) and (isinstance(saver, type) or not hasattr(saver, "lock")):
        raise ConfigurationError(
            "The checkpointer must be one such as InMemorySaver(), SqliteSaver(path) or PostgresSaver(url), "
            f"not {without_url_password(repr(saver))}."
        )
    store = options.store
    if store is not None and (isinstance(store, type) or not (hasattr(store, "put") and hasattr(store, "search"))):
        raise ConfigurationError(
            "The store must be one such as InMemoryStore(), SqliteStore(path) or PostgresStore(url), "
            f"not {without_url_password(repr(store))}."
        )


def _tools_of(options: Options) -> dict[str, Tool]:
    """Each with the rule of approval that middleware gives it, so that the rule goes wherever the tool is taken."""
    if agents := [each for each in options.tools if hasattr(each, "as_tool") and hasattr(each, "get_state")]:
        raise ConfigurationError(f'To make {agents[0]!r:.80} a tool, use its as_tool("name", "What it is for.").')
    given = [*options.tools, *(tool for each in options.middleware for tool in each.tools)]
    tools = {tool.name: tool for tool in as_tools(given)}
    for each in options.middleware:
        if unknown := set(each._guarded_tools) - tools.keys():  # A misspelt name would leave the real tool unguarded.
            raise ConfigurationError(
                f"{each.name} names {', '.join(sorted(unknown))}, but the agent's tools are: {', '.join(tools)}."
            )
        for name, rule in each._approval_rules.items():
            tools[name] = tools[name]._guarded_by(rule)
    return tools


def _trace_sink(trace: bool | str | PathLike[str]) -> Sink | None:
    if not trace:
        return None
    from toolbind.store.traces import recorder

    return recorder(None if trace is True else trace)
