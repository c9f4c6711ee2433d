"""The stream modes "tasks" and "checkpoints", and "debug", which has the items of both."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from toolbind.agent.core.pauses import Interrupt
from toolbind.agent.core.points import points_of
from toolbind.agent.core.state import public_values
from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, Step
from toolbind.agent.handle import Streamed
from toolbind.agent.history import StateSnapshot, ThreadHistory

if TYPE_CHECKING:
    from toolbind.agent.core.loop import Loop
    from toolbind.agent.drivers.presenter import Present


class TaskStream:
    """Tasks and checkpoints have the ids and the numbers that they have in the thread's history."""

    def __init__(self, loop: Loop, modes: Sequence[str], present: Present, thread_id: str | None) -> None:
        self._loop = loop
        self._modes = modes
        self._present = present
        self._thread_id = thread_id
        self._under_way: dict[str, int] = {}
        """The number of each task that has started, by its id."""
        self._points_shown: int | None = None

    def starting(self, step: Step) -> list[Streamed]:
        plan = self._loop.plan
        if isinstance(step, CallStep):
            start = self._start("tools", step.call["id"])
        elif isinstance(step, HookStep):
            start = self._start(plan.hook_node(step.phase, step.position))
        elif isinstance(step, ModelStep):
            start = self._start(plan.model_node)
        else:
            return []
        return self.checkpoints() + start

    def ended(self, node: str, update: Any) -> list[Streamed]:
        if node == "__interrupt__":
            return self._paused()
        if node == "tools":
            return self._end(update["messages"][0].tool_call_id, node, update)
        return self._end(next(iter(self._under_way)), node, update) if node else []

    def checkpoints(self) -> list[Streamed]:
        """Those not shown yet. A run begins with its input's two, or with the one that it goes on from."""
        state = self._loop.state
        if not self._thread_id or state.pending or not {"checkpoints", "debug"} & {*self._modes}:
            return []
        points = points_of(state.log)
        if self._points_shown is None:
            self._points_shown = len(points) - (2 if "begin" in state.log[-1] else 1)
        new, self._points_shown = len(points) - self._points_shown, len(points)
        snapshots = reversed(list(self._history().snapshots(None, None, new)))
        return [
            item
            for point, snapshot in zip(points[len(points) - new :], snapshots, strict=True)
            for item in self._items("checkpoints", "checkpoint", point.step, _checkpoint(snapshot))
        ]

    def _paused(self) -> list[Streamed]:
        """A call that waits for approval has not started, and is shown all the same."""
        items = []
        for task in self._history().snapshot().tasks:
            if task.id not in self._under_way and task.interrupts:
                items += self._start(task.name, task.id)
            if task.id in self._under_way:
                items += self._end(task.id, task.name, None, task.interrupts)
        return items

    def _start(self, node: str, task_id: str | None = None) -> list[Streamed]:
        state = self._loop.state
        point = points_of(state.log)[-1]
        task_id = task_id or f"{point.id}-{node}"
        self._under_way[task_id] = point.step + 1
        task: dict[str, Any] = {"id": task_id, "name": node}
        if node == "tools":
            call = {**state.open_calls()[task_id], **state.verdicts.get(task_id, {}).get("edited", {})}
            task.update(input=[call], triggers=("__pregel_push",))
        else:
            values = self._present(public_values({"messages": list(state.messages), **state.values}))
            task.update(input=values, triggers=(f"branch:to:{node}",))
        return self._items("tasks", "task", point.step + 1, task)

    def _end(self, task_id: str, node: str, update: Any, interrupts: Sequence[Interrupt] = ()) -> list[Streamed]:
        result = {"id": task_id, "name": node, "error": None, "result": update or {}, "interrupts": _plain(interrupts)}
        return self._items("tasks", "task_result", self._under_way.pop(task_id), result)

    def _history(self) -> ThreadHistory:
        config = {"configurable": {"thread_id": self._thread_id or self._loop.state.run.id}}
        return ThreadHistory(self._loop.state, config, self._loop.plan, self._present)

    def _items(self, mode: str, kind: str, step: int, payload: dict[str, Any]) -> list[Streamed]:
        wrapped = {"step": step, "timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload}
        return [Streamed((), name, data) for name, data in ((mode, payload), ("debug", wrapped)) if name in self._modes]


def _checkpoint(snapshot: StateSnapshot) -> dict[str, Any]:
    return {
        "config": snapshot.config,
        "parent_config": snapshot.parent_config,
        "values": snapshot.values,
        "metadata": snapshot.metadata,
        "next": list(snapshot.next),
        "tasks": [
            {"id": task.id, "name": task.name, "interrupts": tuple(_plain(task.interrupts)), "state": None}
            for task in snapshot.tasks
        ],
    }


def _plain(interrupts: Sequence[Interrupt]) -> list[dict[str, Any]]:
    return [{"value": each.value, "id": each.id} for each in interrupts]
