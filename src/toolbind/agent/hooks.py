"""Calling a hook that was written once, sync or async, from a run of either kind."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from typing import Any

from toolbind._internal.threads import in_thread, run_blocking
from toolbind.agent.protocol import AgentMiddleware

Handler = Callable[[Any], Any]
AsyncHandler = Callable[[Any], Awaitable[Any]]


class Hook:
    """One hook of one middleware, in whichever forms it was written."""

    def __init__(self, middleware: AgentMiddleware, kind: str) -> None:
        self.name = middleware.name
        self.label = f"{self.name}.{kind}"
        self._sync: Any = None
        self._async: Any = None
        for function in (getattr(middleware, kind), getattr(middleware, f"a{kind}", None)):
            if iscoroutinefunction(function):
                self._async = function
            elif function and getattr(function, "__func__", None) is not getattr(AgentMiddleware, kind):
                self._sync = function

    def __bool__(self) -> bool:
        return bool(self._sync or self._async)

    def declared_jumps(self) -> list[str]:
        return [jump for function in (self._sync, self._async) for jump in getattr(function, "__can_jump_to__", ())]

    def may_change_context(self) -> bool:
        from toolbind.tools.define.context_use import may_change_context

        return any(may_change_context(function) for function in (self._sync, self._async) if function)

    def call(self, *arguments: Any) -> Any:
        result = (self._sync or self._async)(*arguments)
        return run_blocking(result) if isawaitable(result) else result

    async def acall(self, *arguments: Any) -> Any:
        result = self._async(*arguments) if self._async else await in_thread(partial(self._sync, *arguments))
        return await result if isawaitable(result) else result

    def wrap(self, request: Any, handler: Handler) -> Any:
        if self._sync:
            return self.call(request, handler)
        return self.call(request, lambda request: in_thread(partial(handler, request)))

    async def awrap(self, request: Any, handler: AsyncHandler) -> Any:
        if self._async:
            return await self.acall(request, handler)
        import asyncio

        loop = asyncio.get_running_loop()
        inner: list[asyncio.Task[Any] | None] = []
        left = False

        async def serve(request: Any) -> Any:
            if left:
                raise asyncio.CancelledError
            inner.append(asyncio.current_task())
            return await handler(request)

        try:  # The wrapper blocks a thread of its own, while the work that it wraps stays on this loop.
            return await self.acall(request, lambda request: run_blocking(serve(request), loop=loop))
        finally:
            left = True
            for task in filter(None, inner):
                task.cancel()


def hooks_of(middleware: Sequence[AgentMiddleware], kind: str) -> list[Hook]:
    """In calling order: `after_*` hooks run from the last middleware to the first."""
    hooks = [hook for each in middleware if (hook := Hook(each, kind))]
    return hooks[::-1] if kind.startswith("after") else hooks


class Wrappers:
    """The `wrap_*` hooks of one kind, the first outermost. `check(hook, request, result)` vets what each returns."""

    def __init__(self, hooks: list[Hook], check: Callable[[Hook, Any, Any], Any]) -> None:
        self.hooks = hooks
        self._check = check

    def call(self, handler: Handler, request: Any, depth: int = 0) -> Any:
        if depth == len(self.hooks):
            return handler(request)
        hook = self.hooks[depth]
        return self._check(hook, request, hook.wrap(request, partial(self.call, handler, depth=depth + 1)))

    async def acall(self, handler: AsyncHandler, request: Any, depth: int = 0) -> Any:
        if depth == len(self.hooks):
            return await handler(request)
        hook = self.hooks[depth]
        return self._check(hook, request, await hook.awrap(request, partial(self.acall, handler, depth=depth + 1)))
