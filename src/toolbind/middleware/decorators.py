"""Middleware from a single function, sync or async."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar, overload

from toolbind.agent.protocol import AgentMiddleware, AgentState, ModelRequest
from toolbind.errors import ConfigurationError

HookFunction = Callable[..., Any]
F = TypeVar("F", bound=HookFunction)


class _Decorator(Protocol):
    @overload
    def __call__(self, func: HookFunction, /) -> AgentMiddleware: ...

    @overload
    def __call__(
        self,
        *,
        state_schema: type = ...,
        tools: Sequence[Any] = ...,
        can_jump_to: Sequence[str] = ...,
        name: str | None = ...,
    ) -> Callable[[HookFunction], AgentMiddleware]: ...


class _FunctionMiddleware(AgentMiddleware):
    def __init__(self, name: str, hook: str, function: HookFunction, state_schema: type, tools: Sequence[Any]) -> None:
        self._name = name
        self.state_schema = state_schema
        self.tools = tools
        setattr(self, hook, function)

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<middleware {self._name}>"


def _decorator(
    label: str, *parameters: str, hook: str = "", adapt: Callable[[HookFunction], HookFunction] | None = None
) -> Any:
    def decorate(
        func: HookFunction | None = None,
        /,
        *,
        state_schema: type = AgentState,
        tools: Sequence[Any] = (),
        can_jump_to: Sequence[str] = (),
        name: str | None = None,
    ) -> Any:
        if func is None:
            return partial(decorate, state_schema=state_schema, tools=tools, can_jump_to=can_jump_to, name=name)
        name = name or str(getattr(func, "__name__", type(func).__name__))
        try:
            inspect.signature(func).bind(*parameters)
        except TypeError:
            raise ConfigurationError(f"Under @{label}, {name} must take ({', '.join(parameters)}).") from None
        hook_config(can_jump_to=can_jump_to)(func)
        return _FunctionMiddleware(name, hook or label, adapt(func) if adapt else func, state_schema, tools)

    decorate.__name__ = decorate.__qualname__ = label
    decorate.__doc__ = f"Make middleware of a function that takes ({', '.join(parameters)})."
    return decorate


def _setting_the_prompt(make_prompt: HookFunction) -> HookFunction:
    def wrap(request: ModelRequest, handler: HookFunction) -> Any:
        return handler(request.override(system_prompt=make_prompt(request)))

    async def awrap(request: ModelRequest, handler: HookFunction) -> Any:
        return await handler(request.override(system_prompt=await make_prompt(request)))

    return awrap if inspect.iscoroutinefunction(make_prompt) else wrap


before_agent: _Decorator = _decorator("before_agent", "state", "runtime")
before_model: _Decorator = _decorator("before_model", "state", "runtime")
after_model: _Decorator = _decorator("after_model", "state", "runtime")
after_agent: _Decorator = _decorator("after_agent", "state", "runtime")
wrap_model_call: _Decorator = _decorator("wrap_model_call", "request", "handler")
wrap_tool_call: _Decorator = _decorator("wrap_tool_call", "request", "handler")
dynamic_prompt: _Decorator = _decorator("dynamic_prompt", "request", hook="wrap_model_call", adapt=_setting_the_prompt)


def hook_config(*, can_jump_to: Sequence[str] = ()) -> Callable[[F], F]:
    """Declares a hook's jumps, which `get_graph` then shows. Any hook may jump without it."""

    def declare(function: F) -> F:
        if can_jump_to and inspect.isfunction(function):
            vars(function)["__can_jump_to__"] = list(can_jump_to)
        return function

    return declare
