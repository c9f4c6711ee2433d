"""A graph of one node around a LangChain tool that uses LangGraph's `interrupt`, `get_store` and the like."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from langgraph.types import interrupt as their_interrupt

from toolbind.agent.current import interrupt
from toolbind.agent.handle import current_step
from toolbind.tools import ToolRuntime


class _Nothing(TypedDict, total=False):
    nothing: None


class GraphShell:
    """The graph lasts for one attempt. It is first given the answers so far, without running the tool for them."""

    def __init__(self, runtime: ToolRuntime, run: Callable[[Any], Any], arun: Callable[[Any], Awaitable[Any]]) -> None:
        self._runtime = runtime
        self._is_ready = False
        self._result: Any = None
        self._pauses: Any = ()

        def inside(config: Any) -> ToolRuntime:
            return replace(runtime, config=config, stream_writer=get_stream_writer())

        def node(state: _Nothing, config: RunnableConfig) -> None:
            while not self._is_ready:
                their_interrupt(None)
            self._result = run(inside(config))

        async def anode(state: _Nothing, config: RunnableConfig) -> None:
            self._result = await arun(inside(config))

        graph = StateGraph(_Nothing).add_node("tools", RunnableLambda(node, anode)).add_edge(START, "tools")
        self._graph: Any = graph.compile(InMemorySaver(), store=runtime.store)
        configurable = {"thread_id": runtime.conversation_id or "call", **runtime.config.get("configurable", {})}
        self._config = {"configurable": {**configurable, "checkpoint_id": None}}

    def run(self) -> Any:
        for item in self._graph.stream(self._primed(), self._config, **self._options()):
            self._take(*item)
        return self._outcome()

    async def arun(self) -> Any:
        async for item in self._graph.astream(self._primed(), self._config, **self._options()):
            self._take(*item)
        return self._outcome()

    def _options(self) -> dict[str, Any]:
        return {"context": self._runtime.context, "stream_mode": ["custom", "updates"]}

    def _primed(self) -> Any:
        step = current_step.get()
        input: Any = {}
        while step and f"interrupt-{step.suspension.interrupts}" in step.suspension.answers:
            [pause] = self._graph.invoke(input, self._config)["__interrupt__"]
            input = Command(resume={pause.id: interrupt(None)})
        self._is_ready = True
        return input

    def _take(self, mode: str, item: Any) -> None:
        if mode == "custom":
            self._runtime.stream_writer(item)
        else:
            self._pauses = item.get("__interrupt__", self._pauses)

    def _outcome(self) -> Any:
        return interrupt(self._pauses[0].value) if self._pauses else self._result
