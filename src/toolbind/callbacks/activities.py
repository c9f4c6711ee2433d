"""Reading events as LangChain's tree of runs: chains, which are agents and their steps, model calls and tool calls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from toolbind.events import Event, Watcher, current_step_span

ActivityKind = Literal["chain", "chat_model", "tool"]


@dataclass(slots=True)
class WatchedActivity:
    kind: ActivityKind
    name: str
    run_id: UUID
    parent_ids: list[UUID]
    """The outermost first."""
    tags: list[str]
    metadata: dict[str, Any]
    input: Any
    facts: dict[str, Any]
    """The data of the event that started it."""


class ActivityWatcher(Watcher):
    """A subclass is told what happens to each activity."""

    def __init__(self) -> None:
        self._open: dict[str | None, WatchedActivity] = {}

    def __call__(self, event: Event) -> None:
        kind, _, phase = event.type.partition("_")
        if phase == "start" and kind in ("run", "step", "model", "tool"):
            self._open[event.span] = started = self._activity(kind, event)
            self.started(started)
        elif (activity := self._open.get(event.span)) is None:
            return
        elif event.type == "model_chunk":
            self.streamed(activity, event.data["chunk"])
        elif event.type == "custom":
            self.dispatched(activity, event.data["name"], event.data["value"])
        elif phase == "end":
            del self._open[event.span]
            self.ended(activity, event.data.get("output", event.data.get("message")), event.data["error"])

    def started(self, activity: WatchedActivity) -> None:
        raise NotImplementedError

    def streamed(self, activity: WatchedActivity, chunk: Any) -> None:
        raise NotImplementedError

    def dispatched(self, activity: WatchedActivity, name: str, value: Any) -> None:
        raise NotImplementedError

    def ended(self, activity: WatchedActivity, output: Any, error: BaseException | None) -> None:
        raise NotImplementedError

    def _activity(self, span_kind: str, event: Event) -> WatchedActivity:
        data, step = event.data, current_step_span.get()
        parent = self._open.get(step.id if step and step.parent == event.parent else event.parent)
        config = data.get("config") or {}
        metadata = {**(parent.metadata if parent else {}), **(config.get("metadata") or {})}
        kind: ActivityKind = "chain"
        input: Any
        if span_kind == "model":
            kind, name, input = "chat_model", data["model_class"], {"messages": [list(data["messages"])]}
            metadata.update(ls_provider=data["provider"], ls_model_name=data["model"], ls_model_type="chat")
        elif span_kind == "tool":
            kind, name, input = "tool", data["name"], data["args"]
        elif span_kind == "step":
            name, input = data["node"], data["input"]
            metadata.update(langgraph_node=name, langgraph_step=data["number"])
        else:
            name, input = data["name"] or "LangGraph", data.get("input")  # Programs look for the agent by that name.
            labels = {"thread_id": data["thread_id"], "lc_agent_name": data["name"]}
            metadata.update({key: value for key, value in labels.items() if value})
        return WatchedActivity(
            kind=kind,
            name=config.get("run_name") or name,
            run_id=config.get("run_id") or UUID(event.span * 2),
            parent_ids=[*parent.parent_ids, parent.run_id] if parent else [],
            tags=list(dict.fromkeys([*(parent.tags if parent else ()), *(config.get("tags") or ())])),
            metadata=metadata,
            input=input,
            facts=data,
        )
