"""`create_react_agent`: LangGraph's older way to make the same agent."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from inspect import isawaitable, signature
from typing import TYPE_CHECKING, Any

from toolbind._internal.threads import in_thread, run_blocking
from toolbind.agent.agent import Agent, create_agent
from toolbind.agent.current import get_config
from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse, Runtime
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, SystemMessage, as_messages

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

_MODEL_INPUT = "_llm_input_messages"


def create_react_agent(
    model: ChatModel | str,
    tools: Iterable[Any] | None = None,
    *,
    prompt: str | SystemMessage | Callable[..., Any] | None = None,
    pre_model_hook: Callable[..., Any] | None = None,
    post_model_hook: Callable[..., Any] | None = None,
    version: str = "v2",
    **options: Any,
) -> Agent:
    """LangGraph's name for `create_agent`. As there, streams call the model's step "agent".

    `prompt` is the system prompt, or a function from the state to the messages to send. The hooks take the state and
    return an update of it; in `pre_model_hook`'s, "llm_input_messages" is sent in place of the history. Each of these
    functions may also take `config`, `store` and `runtime`. Both values of `version` run calls in parallel.
    """
    for old, new in {
        "state_modifier": "prompt",
        "messages_modifier": "prompt",
        "config_schema": "context_schema",
    }.items():
        if old in options:
            raise ConfigurationError(f"{old}= is now called {new}=.")
    own: list[AgentMiddleware] = []
    if pre_model_hook:
        own.append(_PreModelHook(pre_model_hook))
    if post_model_hook:
        own.append(_PostModelHook(post_model_hook))
    if callable(prompt) or hasattr(prompt, "invoke"):
        own.append(_PromptFunction(prompt))
    elif prompt is not None:
        options["system_prompt"] = prompt
    options["middleware"] = [*own, *(options.get("middleware") or ())]
    stops = {name: options.pop(name, None) for name in ("interrupt_before", "interrupt_after")}
    return create_agent(model, tools, **options).with_options(model_node="agent", **stops)


class _StateFunction(AgentMiddleware):
    def __init__(self, function: Any) -> None:
        self._function = getattr(function, "invoke", function)
        self._wanted = () if hasattr(function, "invoke") else signature(function).parameters

    def _call(self, state: dict[str, Any], runtime: Runtime[Any]) -> Any:
        offered = {"config": get_config(), "store": runtime.store, "runtime": runtime}
        return self._function(state, **{name: value for name, value in offered.items() if name in self._wanted})


class _PostModelHook(_StateFunction):
    name = "post_model_hook"

    def after_model(self, state: Any, runtime: Runtime[Any]) -> Any:
        return self._call(state, runtime)


class _PreModelHook(_StateFunction):
    name = "pre_model_hook"

    def before_model(self, state: Any, runtime: Runtime[Any]) -> Any:
        update = self._call(state, runtime)
        return self._awaited(state, update) if isawaitable(update) else self._by_reference(state, update)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        if request.state.get(_MODEL_INPUT) is None:
            return handler(request)
        messages: list[BaseMessage] = []
        for part in request.state[_MODEL_INPUT]:
            messages += request.messages[slice(*part)] if isinstance(part, list) else [part]
        return handler(request.override(messages=messages, state={**request.state, "messages": messages}))

    async def _awaited(self, state: Any, update: Awaitable[Any]) -> Any:
        return self._by_reference(state, await update)

    def _by_reference(self, state: Any, update: Any) -> Any:
        """Runs of the thread's own messages are kept as ranges, or each step would store the history again."""
        if not isinstance(update, Mapping | None):
            return update
        update = dict(update or {})
        if (given := update.pop("llm_input_messages", None)) is None:
            return {**update, _MODEL_INPUT: None}
        places = {} if update.get("messages") else {id(each): at for at, each in enumerate(state["messages"])}
        parts: list[Any] = []
        for message in as_messages(given):
            at = places.get(id(message))
            if at is not None and parts and isinstance(parts[-1], list) and parts[-1][1] == at:
                parts[-1][1] += 1
            else:
                parts.append(message if at is None else [at, at + 1])
        return {**update, _MODEL_INPUT: parts}


class _PromptFunction(_StateFunction):
    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        messages = self._call(request.state, request.runtime)
        return handler(request.override(messages=run_blocking(messages) if isawaitable(messages) else messages))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        messages = await in_thread(partial(self._call, request.state, request.runtime))
        return await handler(request.override(messages=await messages if isawaitable(messages) else messages))
