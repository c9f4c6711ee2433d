"""An agent as a graph of two nodes: one runs it up to its next pause, and one asks through LangGraph's `interrupt`.

LangGraph runs a node again when it is resumed. Only the asking is repeated that way, never a model call or a tool.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict, cast

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import push_message
from langgraph.types import interrupt

from toolbind.agent.agent import Agent
from toolbind.agent.core.pauses import interrupt_for, read_decisions, stored_for_pause
from toolbind.agent.core.state import Pause, Progress, Question
from toolbind.agent.execute.command import LeavesAgentError
from toolbind.agent.handle import Suspension
from toolbind.agent.lone_call import lone_call
from toolbind.errors import ConfigurationError
from toolbind.integrations.langchain.messages import langchain_message, with_langchain_messages
from toolbind.integrations.langchain.outbound.graph_run import graph_command, graph_runtime
from toolbind.messages import AIMessageChunk
from toolbind.tools.command import Command

_MODES = ("values", "messages", "custom")


class _Stored(TypedDict, total=False):
    input: Any
    memo: dict[str, Any]
    questions: dict[str, Question]
    answers: dict[str, Any]
    output: Any


def subgraph_of(agent: Agent) -> Any:
    def run(state: _Stored, config: RunnableConfig) -> Any:
        stretch = _Stretch(state, config)
        with stretch.running():
            for item in agent.stream(state["input"], stream_mode=_MODES):
                stretch.take(*item)
        return stretch.update()

    async def arun(state: _Stored, config: RunnableConfig) -> Any:
        stretch = _Stretch(state, config)
        with stretch.running():
            async for item in agent.astream(state["input"], stream_mode=_MODES):
                stretch.take(*item)
        return stretch.update()

    graph = StateGraph(_Stored).add_node("agent", RunnableLambda(run, arun)).add_node("ask", _ask)
    graph.add_edge(START, "agent").add_edge("ask", "agent")
    graph.add_conditional_edges("agent", lambda state: "ask" if state["questions"] else END)
    return graph.compile(name=agent.name)


class _Stretch:
    """A run from one pause to the next."""

    def __init__(self, state: _Stored, config: RunnableConfig) -> None:
        self._suspension = Suspension(dict(state["answers"]), dict(state["memo"]))
        self._runtime = graph_runtime(config)
        self._values: dict[str, Any] = {}
        self._handoff: Command | None = None
        self._reply_id = ""
        self._streamed_ids: dict[str, str] = {}
        """A reply gets its id only when it is whole. It must keep its chunks', or the graph would stream it again."""

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with lone_call(self._runtime, self._suspension):
                yield
        except LeavesAgentError as error:
            if not error.command or error.command.graph != Command.PARENT:
                raise
            self._handoff = error.command

    def take(self, mode: str, item: Any) -> None:
        if mode == "values":
            self._values, last = item, item["messages"][-1]
            if self._reply_id and last.type == "ai":
                self._streamed_ids[last.id], self._reply_id = self._reply_id, ""
        elif mode == "custom":
            self._runtime.stream_writer(item)
        else:
            message = langchain_message(item[0])
            if isinstance(item[0], AIMessageChunk):
                message.id = self._reply_id = self._reply_id or os.urandom(8).hex()
            push_message(message, state_key=None)

    def update(self) -> Any:
        if self._handoff:
            return graph_command(self._handoff)
        if questions := self._suspension.questions:
            return {"questions": questions, "memo": self._suspension.next_memo()}
        output = with_langchain_messages(self._values)
        for message in output["messages"]:
            message.id = self._streamed_ids.get(message.id, message.id)
        return {"questions": {}, "memo": {}, "output": output}


def _ask(state: _Stored) -> _Stored:
    answers = {key: _answer_to(key, question) for key, question in state["questions"].items()}
    return {"answers": {**state["answers"], **answers}}


def _answer_to(key: str, question: Question) -> Any:
    if "requests" not in question and "value" not in question:
        raise ConfigurationError("An agent in a graph cannot stop at a breakpoint. Use approval, or the graph's own.")
    shown = interrupt_for(Progress(), cast("Pause", {**question, "id": key})).value
    if "requests" not in question:
        return stored_for_pause(interrupt(shown), "The answer")
    while True:
        answer = interrupt(shown)
        try:
            read_decisions(question["requests"], answer)
        except ConfigurationError as error:  # LangGraph has stored the answer, so raising would block the thread.
            shown = {**shown, "error": str(error)}
        else:
            return answer
