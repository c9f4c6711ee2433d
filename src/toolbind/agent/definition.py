"""An agent's options, checked and put in the form that its steps use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

from toolbind.agent.core.accumulation import accumulated_keys
from toolbind.agent.core.state import HookPhase, State
from toolbind.agent.core.steps import Plan
from toolbind.agent.execute.hooks import hooks_of
from toolbind.agent.protocol import AgentMiddleware, AgentState, Reviewer, as_system_message
from toolbind.errors import ConfigurationError
from toolbind.models.base import ChatModel
from toolbind.models.structured import OutputSchema
from toolbind.tools import Tool, as_tools

if TYPE_CHECKING:
    from os import PathLike

    from toolbind.agent.checkpoint import Checkpointer
    from toolbind.messages import SystemMessage


@dataclass(frozen=True)
class ToolStrategy:
    """LangChain's wrapper for a `response_format`. The bare schema means the same."""

    schema: Any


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
    checkpointer: Checkpointer | None
    name: str | None
    max_steps: int
    max_repeats: int
    max_parallel_calls: int
    max_result_chars: int | None
    tool_timeout: float | None
    trace: bool | str | PathLike[str]
    model_node: str = "model"


class Definition:
    def __init__(self, options: Options) -> None:
        _check(options)
        self.options = options
        self.model = as_model(options.model)
        self.system_message = as_system_message(options.system_prompt)
        middleware = options.middleware
        tools = as_tools([*options.tools, *(tool for each in middleware for tool in each.tools)])
        self.tools: dict[str, Tool] = {tool.name: tool for tool in tools}
        self.output = output_schema(options.response_format, self.tools)
        self.hooks = {phase: hooks_of(middleware, phase) for phase in get_args(HookPhase)}
        self.model_wrappers = hooks_of(middleware, "wrap_model_call")
        self.call_wrappers = hooks_of(middleware, "wrap_tool_call")
        _check_guards(middleware, self.tools)
        self.reviewers = {
            name: each for each in middleware if isinstance(each, Reviewer) for name in each._guarded_tools
        }
        schemas = [options.state_schema or AgentState, *(each.state_schema for each in middleware)]
        self.state_keys = {key for schema in schemas for key in getattr(schema, "__annotations__", ())}
        self.plan = Plan(
            hooks={phase: [hook.name for hook in hooks] for phase, hooks in self.hooks.items()},
            reviewed=[tool.name for tool in tools if tool.needs_approval or tool.name in self.reviewers],
            idempotent=[tool.name for tool in tools if tool.idempotent],
            polling=[tool.name for tool in tools if tool.polling],
            return_direct=[tool.name for tool in tools if tool.return_direct],
            accumulated=accumulated_keys(schemas),
            structured=self.output.name if self.output else "",
            max_steps=options.max_steps,
            max_repeats=options.max_repeats,
            max_parallel_calls=options.max_parallel_calls,
            model_node=options.model_node,
        )

    def present(self, values: dict[str, Any]) -> dict[str, Any]:
        return with_typed_answer(self.output, values)

    def view(self, state: State) -> dict[str, Any]:
        return self.present({"messages": list(state.messages), **state.values})


def with_typed_answer(output: OutputSchema | None, values: dict[str, Any]) -> dict[str, Any]:
    """State as callers see it: a structured answer is kept as JSON, and handed out as its schema's type."""
    if output and isinstance(answer := values.get("structured_response"), dict):
        return {**values, "structured_response": output.restore(answer)}
    return values


def as_model(model: ChatModel | str) -> ChatModel:
    if isinstance(model, str):
        from toolbind.models import init_chat_model

        return init_chat_model(model)
    if not isinstance(model, ChatModel):
        raise ConfigurationError(
            f'The model must be one of toolbind\'s, or a name such as "deepseek:deepseek-flash" or "local", '
            f"not a {type(model).__module__}.{type(model).__name__}. Import the model's class from toolbind."
        )
    return model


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
    if saver is not None and (isinstance(saver, type) or not hasattr(saver, "lock")):
        raise ConfigurationError(
            f"The checkpointer must be toolbind's InMemorySaver() or SqliteSaver(path), not {saver!r}."
        )


def output_schema(response_format: Any, tools: dict[str, Tool]) -> OutputSchema | None:
    if response_format is None:
        return None
    output = OutputSchema(response_format.schema if isinstance(response_format, ToolStrategy) else response_format)
    if output.name in tools:
        raise ConfigurationError(f"response_format and a tool are both named {output.name!r}. Rename one.")
    return output


def _check_guards(middleware: Iterable[AgentMiddleware], tools: dict[str, Tool]) -> None:
    for each in middleware:
        if unknown := set(each._guarded_tools) - tools.keys():  # A misspelt name would leave the real tool unguarded.
            raise ConfigurationError(
                f"{each.name} names {', '.join(sorted(unknown))}, but the agent's tools are: {', '.join(tools)}."
            )
