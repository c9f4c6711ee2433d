"""A stored thread as callers see it, now and at each point of its history, in LangChain's shapes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from toolbind.agent.core.inputs import read_thread_id
from toolbind.agent.core.pauses import Interrupt, held_calls, interrupt_for, interrupts_of
from toolbind.agent.core.points import START, Point, find_point, points_of
from toolbind.agent.core.state import AFTER_HOOKS, State, public_values
from toolbind.agent.core.steps import Plan
from toolbind.agent.drivers.presenter import Present
from toolbind.models.batching import Config
from toolbind.tools.runtime import read_config

# Each snapshot holds a list of all the messages, so a long history is made a page at a time.
_PAGE = 200


class StepTask(NamedTuple):
    """The step that follows a point, or one call of it."""

    id: str
    name: str
    interrupts: tuple[Interrupt, ...] = ()
    result: dict[str, Any] | None = None


class StateSnapshot(NamedTuple):
    values: dict[str, Any]
    next: tuple[str, ...]
    """Where a resumed run would go on; empty if the last run finished."""
    interrupts: tuple[Interrupt, ...]
    config: dict[str, Any]
    """Names this point, to read it again or to fork from it."""
    metadata: dict[str, Any] | None = None
    created_at: str | None = None
    parent_config: dict[str, Any] | None = None
    tasks: tuple[StepTask, ...] = ()


class ThreadHistory:
    def __init__(self, state: State, config: Config, plan: Plan, present: Present) -> None:
        self._state = state
        self._thread_id = str(read_thread_id(config, required=True))
        self._checkpoint_id = _checkpoint_in(config)
        self._plan = plan
        self._present = present
        self._points = points_of(state.log)

    def snapshot(self) -> StateSnapshot:
        """Of the point that the config names, or else the latest."""
        if self._checkpoint_id and (point := find_point(self._points, self._checkpoint_id)) is not self._points[-1]:
            return self._snapshots([point])[0]
        if not self._points:
            return StateSnapshot({}, (), (), {"configurable": {"thread_id": self._thread_id}})
        return self._snapshot(self._points[-1], self._state)

    def latest_config(self) -> dict[str, Any]:
        return self._config(self._points[-1])

    def snapshots(self, filter: Mapping[str, Any] | None, before: Config, limit: int | None) -> Iterator[StateSnapshot]:
        """Newest first. As in LangChain, a config that names a point gives only that one."""
        points = self._points
        if before_id := _checkpoint_in(before):
            last = find_point(points, before_id).id
            points = [point for point in points if point.id < last]
        if self._checkpoint_id:
            points = [find_point(points, self._checkpoint_id)]
        wanted = (filter or {}).items()
        points = [point for point in reversed(points) if wanted <= _metadata(point).items()][:limit]
        for start in range(0, len(points), _PAGE):
            yield from reversed(self._snapshots(points[start : start + _PAGE][::-1]))

    def _snapshots(self, oldest_first: list[Point]) -> list[StateSnapshot]:
        log, snapshots = self._state.log, []
        state = State(log[: oldest_first[0].end])
        for point in oldest_first:
            for record in log[len(state.log) : point.end]:
                state.apply(record)
            snapshots.append(self._snapshot(point, state))
        return snapshots

    def _snapshot(self, point: Point, state: State) -> StateSnapshot:
        node = START if point.source == "input" else _next_node(self._plan, state)
        return StateSnapshot(
            values=self._present(public_values({"messages": list(state.messages), **state.values})),
            next=(node,) if node else (),
            interrupts=interrupts_of(state.run),
            config=self._config(point),
            metadata=_metadata(point),
            created_at=None if point.at is None else datetime.fromtimestamp(point.at, UTC).isoformat(),
            parent_config=self._config(point.parent) if point.parent else None,
            tasks=self._tasks(point, state, node) if node else (),
        )

    def _tasks(self, point: Point, state: State, node: str) -> tuple[StepTask, ...]:
        if node != "tools":
            record = point.following or {}
            result = {"messages": record["add"]} if "add" in record else {}
            shown = self._present(public_values({**result, **record.get("values", {}), **record.get("extend", {})}))
            return (StepTask(f"{point.id}-{node}", node, interrupts_of(state.run), shown or None),)
        tasks = []
        pauses = [pause for pause in state.run.pauses if not pause.get("is_breakpoint")]
        for call_id in state.open_calls():
            own = [pause for pause in pauses if call_id in held_calls([pause])]
            pauses = [pause for pause in pauses if pause not in own]  # One about several calls goes with the first.
            interrupts = tuple(interrupt_for(state.run, pause) for pause in own)
            finished = {"messages": [state.results[call_id][0]]} if call_id in state.results else None
            tasks.append(StepTask(call_id, node, interrupts, finished))
        return tuple(tasks)

    def _config(self, point: Point) -> dict[str, Any]:
        return {"configurable": {"thread_id": self._thread_id, "checkpoint_ns": "", "checkpoint_id": point.id}}


def _checkpoint_in(config: Config) -> Any:
    return read_config(config)["configurable"].get("checkpoint_id")


def _metadata(point: Point) -> dict[str, Any]:
    return {"source": point.source, "step": point.step, "parents": {}}


def _next_node(plan: Plan, state: State) -> str | None:
    run = state.run
    phase, hook = run.resume_at if run.phase == "paused" else run.phase, run.hook
    while phase != "done":
        if phase in AFTER_HOOKS:
            if hook < len(plan.hooks[phase]):
                return plan.hook_node(phase, hook)
            phase, hook = AFTER_HOOKS[phase], 0
        elif phase == "review" and state.messages and state.messages[-1].type == "ai" and not state.open_calls():
            phase = "after_agent"
        else:
            return "tools" if state.open_calls() else plan.model_node
    return None
