"""A toolbind agent as a `Runnable`. In a graph's node it is a subgraph, so that the graph keeps its pauses."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing
from functools import cached_property
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config

from toolbind.agent.agent import Agent
from toolbind.integrations.langchain.messages import with_langchain_messages
from toolbind.integrations.langchain.outbound.graph_run import is_in_graph, users_config


class ConvertedAgent(Runnable[Any, Any]):
    def __init__(self, original: Agent) -> None:
        self.original = original
        self.name = original.name or "Agent"

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if is_in_graph(whole := ensure_config(config)):
            return self._subgraph.invoke(self._opening(input), whole, **options)["output"]
        return _converted(self.original.invoke(input, _own(config), **options))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if is_in_graph(whole := ensure_config(config)):
            return (await self._subgraph.ainvoke(self._opening(input), whole, **options))["output"]
        return _converted(await self.original.ainvoke(input, _own(config), **options))

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        if is_in_graph(ensure_config(config)):
            yield self.invoke(input, config)
            return
        with closing(self.original.stream(input, _own(config), **options)) as items:
            yield from map(with_langchain_messages, items)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        if is_in_graph(ensure_config(config)):
            yield await self.ainvoke(input, config)
            return
        async with aclosing(self.original.astream(input, _own(config), **options)) as items:
            async for item in items:
                yield with_langchain_messages(item)

    @cached_property
    def _subgraph(self) -> Any:
        from toolbind.integrations.langchain.outbound.subgraph import subgraph_of

        return subgraph_of(self.original)

    def _opening(self, state: Any) -> dict[str, Any]:
        """The graph's state has keys that are none of the agent's."""
        if not isinstance(state, Mapping) and hasattr(state, "messages"):
            state = vars(state)
        if isinstance(state, Mapping):
            keys = self.original._definition.state_keys
            state = {key: value for key, value in state.items() if key == "messages" or key in keys}
        return {"input": with_langchain_messages(state), "answers": {}, "memo": {}}


def _own(config: Mapping[str, Any] | None) -> Any:
    """A chain fills a config with its own defaults and callbacks. One that the user wrote is passed on whole."""
    is_chains = config and not isinstance(config.get("callbacks"), list | None)
    return users_config(config) if config and is_chains else config


def _converted(result: Any) -> Any:
    if hasattr(result, "interrupts"):  # version="v2"
        return type(result)(with_langchain_messages(result.value), result.interrupts)
    return with_langchain_messages(result)
