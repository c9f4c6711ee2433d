"""Offering the model a few relevant tools out of many, and a way to ask for others."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Never

from toolbind._internal.threads import in_thread
from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse
from toolbind.agent.questions import question_places
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.middleware.stepwise import tool_names
from toolbind.tools import Tool, tool

if TYPE_CHECKING:
    from toolbind.tools.search.index import Embeddings

_Search = Callable[[str], list[str]]


def search_tools(query: str) -> str:
    """Find more tools when none of the offered ones fits the task. Returns the names of those that you can call next.

    Args:
        query: A few keywords for what the tool should do, e.g. "convert currency".
    """
    return "The tools that match are offered with the next request."


class ToolSearchMiddleware(AgentMiddleware):
    """Offers the `k` tools that best fit the latest question, those in `always`, and the tool `search_tools`.

    The choice is worked out from each request's own messages and tools. So it survives a restart, and a search never
    finds a tool that earlier middleware withheld.
    """

    def __init__(
        self, k: int = 5, *, always: Iterable[Any] = (), embeddings: Embeddings | None = None, **not_offered: Never
    ) -> None:
        if not_offered:
            raise ConfigurationError(
                f"ToolSearchMiddleware has no argument {next(iter(not_offered))!r}. It takes k, how many tools to "
                "offer; always, the tools that are never withheld, in place of LangChain's searchable_tools; and "
                "embeddings, in place of its retriever. The tools that are found are bound to the model."
            )
        if not isinstance(k, int) or k < 1:
            raise ConfigurationError(f"k is how many tools to offer, at least 1, not {k!r:.60}.")
        self.tools = [tool(idempotent=True)(search_tools)]
        self._k, self._embeddings = k, embeddings
        self._always = tool_names(always)
        self._searcher = lru_cache(maxsize=8)(self._new_searcher)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return handler(self._narrow(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(await in_thread(lambda: self._narrow(request)))

    def _narrow(self, request: ModelRequest) -> ModelRequest:
        by_name = {found.name: found for found in request.tools if isinstance(found, Tool)}
        schemas = [found for found in request.tools if not isinstance(found, Tool)]  # Other middleware added them.
        pool = tuple(found for name, found in by_name.items() if name not in {*self._always, search_tools.__name__})
        if len(pool) <= self._k:
            by_name.pop(search_tools.__name__, None)
            return request.override(tools=[*by_name.values(), *schemas])
        search = self._searcher(pool)
        messages = request.messages
        asked = question_places(messages)
        # A follow-up such as "and tomorrow?" names no tool: it needs the previous turn's.
        recent = messages[asked[-2:][0] if asked else 0 :]
        calls = [call for message in recent if isinstance(message, AIMessage) for call in message.tool_calls]
        matches = [name for index in reversed(asked[-2:]) for name in search(messages[index].text)]
        names = [*sorted(self._always), search_tools.__name__, *list(dict.fromkeys(matches))[: self._k]]
        found: dict[str, list[str]] = {}
        for call in calls:
            if call["name"] == search_tools.__name__:
                found[call["id"]] = search(str(call["args"].get("query", "")))
            names += found.get(call["id"], [call["name"]])
        if isinstance(request.tool_choice, str):
            names.append(request.tool_choice)
        return request.override(
            tools=[*(by_name[name] for name in dict.fromkeys(names) if name in by_name), *schemas],
            messages=[_with_findings(message, found) for message in messages],
        )

    def _new_searcher(self, pool: tuple[Tool, ...]) -> _Search:
        from toolbind.tools.search.index import ToolIndex

        index = ToolIndex(pool, embeddings=self._embeddings)
        return lru_cache(maxsize=256)(lambda query: [found.name for found in index.search(query, self._k)])


def _with_findings(message: BaseMessage, found: dict[str, list[str]]) -> BaseMessage:
    """The search tool itself cannot know which tools this request may use, so its result is filled in here."""
    if not isinstance(message, ToolMessage) or message.status == "error" or message.tool_call_id not in found:
        return message
    names = found[message.tool_call_id]
    text = f"You can now call: {', '.join(names)}." if names else "No tool matches. Try other words, or do without."
    return message.model_copy(update={"content": text})
