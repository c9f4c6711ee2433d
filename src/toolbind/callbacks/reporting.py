"""Calling the handlers in a config's "callbacks" with LangChain's arguments."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from toolbind._internal.threads import run_blocking
from toolbind.callbacks.activities import ActivityWatcher, WatchedActivity
from toolbind.errors import ConfigurationError
from toolbind.events import listen, logger
from toolbind.messages import AIMessage, BaseMessage

if TYPE_CHECKING:
    import asyncio

_IGNORED_BY = {"chain": "ignore_chain", "chat_model": "ignore_llm", "tool": "ignore_agent"}
_SPEAKERS = {"ai": "AI"}


@dataclass
class ChatGeneration:
    message: AIMessage
    generation_info: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        return self.message.text


@dataclass
class LLMResult:
    generations: list[list[ChatGeneration]]
    llm_output: dict[str, Any] | None = None


def handlers_in(callbacks: Any) -> list[Any]:
    """A LangChain run that hands its own down with the config goes on reporting to them itself."""
    if getattr(callbacks, "parent_run_id", None):
        return []
    handlers = getattr(callbacks, "handlers", callbacks) or []
    if not isinstance(handlers, list | tuple) or not all(map(_is_handler, handlers)):
        raise ConfigurationError(f"callbacks is a list of BaseCallbackHandler instances, not {callbacks!r:.80}.")
    return list(handlers)


def _is_handler(handler: object) -> bool:
    marks = (name.startswith("on_") or name == "raise_error" for name in dir(handler))
    return not isinstance(handler, type) and any(marks)


class Reporting:
    """A block whose events reach `callbacks`. Under `async with`, async methods run in order on the caller's loop."""

    def __init__(self, callbacks: Any) -> None:
        self._watchers = [_HandlerWatcher(handler, self._await) for handler in handlers_in(callbacks)]
        self._exits = ExitStack()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._last: asyncio.Task[None] | None = None
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        self._exits.enter_context(listen(*self._watchers))
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    async def __aenter__(self) -> Self:
        self.use_running_loop()
        return self.__enter__()

    async def __aexit__(self, *error: object) -> None:
        self.__exit__()
        await self.finished()

    def use_running_loop(self) -> None:
        import asyncio

        self._loop = asyncio.get_running_loop()

    async def finished(self) -> None:
        """Wait until the async methods have heard everything."""
        import asyncio

        await asyncio.sleep(0)  # For those that are still on their way to this loop.
        if self._last:
            await self._last
        self._raise_failure()

    def _await(self, pending: Awaitable[Any], may_raise: bool) -> None:
        if self._loop is None:
            run_blocking(pending)
            return
        with suppress(RuntimeError):  # The run has ended, and its loop with it.
            self._loop.call_soon_threadsafe(self._queue, self._loop, pending, may_raise)
        self._raise_failure()

    def _queue(self, loop: asyncio.AbstractEventLoop, pending: Awaitable[Any], may_raise: bool) -> None:
        async def after(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await earlier
            try:
                await pending
            except Exception as error:
                if may_raise:
                    self._failure = error
                else:
                    logger.warning("A callback handler failed", exc_info=True)

        self._last = loop.create_task(after(self._last))

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure


class _HandlerWatcher(ActivityWatcher):
    """Two for one handler are equal, so a handler that is given again further in still hears each event once."""

    def __init__(self, handler: Any, wait_for: Callable[[Awaitable[Any], bool], None]) -> None:
        super().__init__()
        self._handler = handler
        self._wait_for = wait_for
        self._is_langchains = any(kind.__module__.startswith("langchain_core.") for kind in type(handler).__mro__)
        self.may_raise = bool(getattr(handler, "raise_error", False))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _HandlerWatcher) and other._handler is self._handler

    def __hash__(self) -> int:
        return id(self._handler)

    def started(self, activity: WatchedActivity) -> None:
        facts = activity.facts
        named: dict[str, Any] = {"name": activity.name, "metadata": activity.metadata}
        if activity.kind == "chain":
            self._call("on_chain_start", activity, {"name": activity.name}, activity.input, **named)
        elif activity.kind == "tool":
            about = {"name": activity.name, "description": facts["description"]}
            named.update(inputs=activity.input, tool_call_id=facts["call_id"] or None)
            self._call("on_tool_start", activity, about, str(activity.input), **named)
        else:
            about = {"name": activity.name, "id": ["toolbind", activity.name], "kwargs": {"model": facts["model"]}}
            named["invocation_params"] = {"model": facts["model"], "model_name": facts["model"], **facts["options"]}
            [messages] = activity.input["messages"]
            if self._writes("on_chat_model_start") and not getattr(self._handler, "ignore_chat_model", False):
                self._call("on_chat_model_start", activity, about, [list(map(self._message, messages))], **named)
            else:
                text = "\n".join(f"{_SPEAKERS.get(each.type, each.type.title())}: {each.text}" for each in messages)
                self._call("on_llm_start", activity, about, [text], **named)

    def streamed(self, activity: WatchedActivity, chunk: Any) -> None:
        self._call("on_llm_new_token", activity, chunk.text, chunk=ChatGeneration(chunk))

    def dispatched(self, activity: WatchedActivity, name: str, value: Any) -> None:
        if not getattr(self._handler, "ignore_custom_event", False):
            self._call("on_custom_event", activity, name, value, metadata=activity.metadata)

    def ended(self, activity: WatchedActivity, output: Any, error: BaseException | None) -> None:
        kind = "llm" if activity.kind == "chat_model" else activity.kind
        if error:
            self._call(f"on_{kind}_error", activity, error)
        elif kind == "llm":
            self._call("on_llm_end", activity, self._result(output))
        elif kind == "tool":
            shown = self._message(output) if activity.facts["call_id"] else output.content
            self._call("on_tool_end", activity, shown, name=activity.name)
        else:
            self._call("on_chain_end", activity, output)

    def _writes(self, method: str) -> bool:
        """LangChain's base classes have every method, and theirs for a chat model raises."""
        function = getattr(self._handler, method, None)
        return function is not None and getattr(function, "__module__", "") != "langchain_core.callbacks.base"

    def _call(self, method: str, activity: WatchedActivity, *arguments: Any, **more: Any) -> None:
        if not self._writes(method) or getattr(self._handler, _IGNORED_BY[activity.kind], False):
            return
        parent = activity.parent_ids[-1] if activity.parent_ids else None
        about = {"run_id": activity.run_id, "parent_run_id": parent, "tags": activity.tags}
        result = getattr(self._handler, method)(*arguments, **about, **more)
        if inspect.isawaitable(result):
            self._wait_for(result, self.may_raise)

    def _message(self, message: BaseMessage) -> Any:
        return message.to_langchain() if self._is_langchains else message

    def _result(self, reply: AIMessage) -> Any:
        usage = reply.usage_metadata or {}
        names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens", "total_tokens": "total_tokens"}
        counts = {name: usage.get(ours, 0) for name, ours in names.items()}
        output = {"token_usage": counts, "model_name": reply.response_metadata.get("model_name")}
        info = {"finish_reason": reply.response_metadata.get("finish_reason")}
        if not self._is_langchains:
            return LLMResult([[ChatGeneration(reply, info)]], output)
        from langchain_core import outputs

        generation = outputs.ChatGeneration(message=reply.to_langchain(), generation_info=info)
        return outputs.LLMResult(generations=[[generation]], llm_output=output)
