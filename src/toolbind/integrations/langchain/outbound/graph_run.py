"""The LangGraph run around a converted tool or agent, as toolbind's runtime."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from toolbind.agent.core.pauses import stored_for_pause
from toolbind.agent.core.state import Question
from toolbind.agent.core.stored_context import load_value
from toolbind.agent.handle import Suspension
from toolbind.agent.lone_call import lone_call
from toolbind.errors import ToolException
from toolbind.integrations.langchain.messages import with_langchain_messages
from toolbind.tools import ToolRuntime
from toolbind.tools.command import Command


def is_in_graph(config: Mapping[str, Any]) -> bool:
    return "langgraph_node" in config.get("metadata", ()) and "checkpoint_ns" in config.get("configurable", ())


def users_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Without what LangGraph keeps there for itself, such as its own checkpoint's id."""
    given = config.get("configurable", {})
    configurable = {key: value for key, value in given.items() if not key.startswith(("__", "checkpoint_"))}
    return {"configurable": configurable, **{key: config[key] for key in ("tags", "metadata") if config.get(key)}}


def graph_runtime(config: Mapping[str, Any]) -> ToolRuntime:
    from langgraph.runtime import get_runtime

    theirs: Any = get_runtime()
    return ToolRuntime(
        context={} if theirs.context is None else theirs.context,
        config=users_config(config),
        conversation_id=str(config["configurable"].get("thread_id") or config["configurable"]["checkpoint_ns"]),
        stream_writer=theirs.stream_writer,
        store=theirs.store,
    )


@contextmanager
def as_graph_step(config: Mapping[str, Any]) -> Iterator[None]:
    """In a graph, toolbind's `interrupt`, `get_store` and the like mean the graph's inside this block."""
    if not is_in_graph(config):
        yield
        return
    suspension = _GraphSuspension({}, {})
    with lone_call(graph_runtime(config), suspension, can_pause=False):
        yield
    if suspension.signal:
        raise suspension.signal


class _GraphSuspension(Suspension):
    """LangGraph's signal is an `Exception`, which a tool could swallow. So it is raised once the tool has ended."""

    signal: Exception | None = None

    def suspend(self, questions: dict[str, Question]) -> None:  # type: ignore[override]
        from langgraph.errors import GraphInterrupt
        from langgraph.types import interrupt

        for key, question in questions.items():
            if not key.startswith("interrupt-"):  # Resuming would repeat all that the inner agent has done.
                raise ToolException("An agent inside a converted tool cannot pause. Make it a node of the graph.")
            try:
                self.answers[key] = stored_for_pause(interrupt(load_value(question["value"])), "The answer")
            except GraphInterrupt as signal:
                self.signal = signal
                super().suspend(questions)


def graph_command(command: Command) -> Any:
    from langgraph.types import Command as GraphCommand

    return GraphCommand(**{**vars(command), "update": with_langchain_messages(command.update)})
