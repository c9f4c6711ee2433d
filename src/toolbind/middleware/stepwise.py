"""Middleware that waits, written once: a generator yields each wait, and a sync or an async driver carries it out."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Generator, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest

if TYPE_CHECKING:
    from toolbind.messages import BaseMessage
    from toolbind.models.base import ChatModel

T = TypeVar("T")


class Wait(NamedTuple):
    """One piece of work in both forms. Its result, or its exception, comes back at the `yield`."""

    blocking: Callable[[], Any]
    awaitable: Callable[[], Awaitable[Any]]


Waits = Generator[Wait, Any, T]
Inner = Callable[[Any], Wait]
"""From a request to the wait for what the wrapper wraps."""


def _calling(handler: Callable[[Any], Any], request: object) -> Wait:
    """A wrapper's handler, which is async under the async driver."""
    return Wait(partial(handler, request), partial(handler, request))


def asking(model: ChatModel, messages: list[BaseMessage]) -> Wait:
    return Wait(partial(model.invoke, messages), partial(model.ainvoke, messages))


def sleeping(seconds: float) -> Wait:
    async def sleep() -> None:
        import asyncio

        await asyncio.sleep(seconds)

    return Wait(partial(time.sleep, seconds), sleep)


def drive(waits: Waits[T]) -> T:
    resume: Callable[[], Wait] = partial(next, waits)
    while True:
        try:
            wait = resume()
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume = partial(waits.send, wait.blocking())
        except Exception as error:
            resume = partial(waits.throw, error)


async def adrive(waits: Waits[T]) -> T:
    resume: Callable[[], Wait] = partial(next, waits)
    while True:
        try:
            wait = resume()
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume = partial(waits.send, await wait.awaitable())
        except Exception as error:
            resume = partial(waits.throw, error)


class AroundModel(AgentMiddleware):
    """Both forms of `wrap_model_call`, from `_around_model`."""

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return drive(self._around_model(request, partial(_calling, handler)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await adrive(self._around_model(request, partial(_calling, handler)))

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        raise NotImplementedError


class AroundTool(AgentMiddleware):
    """Both forms of `wrap_tool_call`, from `_around_tool`, for the tools that `_choose_tools` names."""

    _chosen_tools: frozenset[str] | None = None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if not self._applies_to(request):
            return handler(request)
        return drive(self._around_tool(request, partial(_calling, handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if not self._applies_to(request):
            return await handler(request)
        return await adrive(self._around_tool(request, partial(_calling, handler)))

    def _around_tool(self, request: ToolCallRequest, inner: Inner) -> Waits[Any]:
        raise NotImplementedError

    def _choose_tools(self, tools: Iterable[Any] | None) -> None:
        """None means all of them."""
        if tools is not None:
            self._guarded_tools = self._chosen_tools = tool_names(tools)

    def _applies_to(self, request: ToolCallRequest) -> bool:
        return self._chosen_tools is None or request.tool_call["name"] in self._chosen_tools


def tool_names(tools: Iterable[Any]) -> frozenset[str]:
    """Of tools, functions or names."""
    tools = [tools] if isinstance(tools, str) else tools
    return frozenset(str(getattr(each, "name", None) or getattr(each, "__name__", each)) for each in tools)
