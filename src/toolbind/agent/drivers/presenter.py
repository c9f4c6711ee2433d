"""A run as callers see it, in LangChain's shapes: its result and its stream modes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from toolbind.agent.core.loop import Loop
from toolbind.agent.core.pauses import Interrupt, interrupts_of
from toolbind.agent.core.state import public_values
from toolbind.agent.handle import StepHandle, Streamed
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage

if TYPE_CHECKING:
    from toolbind.agent.drivers.task_stream import TaskStream

TASK_MODES = ("tasks", "checkpoints", "debug")
MODES = ("values", "updates", "messages", "custom", *TASK_MODES)
Present = Callable[[dict[str, Any]], dict[str, Any]]
"""Turns stored values into the ones that callers get."""


@dataclass(frozen=True)
class GraphOutput:
    """What `invoke(..., version="v2")` returns."""

    value: dict[str, Any]
    interrupts: tuple[Interrupt, ...] = ()

    def __getitem__(self, key: str) -> Any:
        return self.interrupts if key == "__interrupt__" and self.interrupts else self.value[key]

    def __contains__(self, key: object) -> bool:
        return bool(self.interrupts) if key == "__interrupt__" else key in self.value


class Presenter:
    """Its methods return the items to yield. An inner run's also go to the outer run's stream, if that wants them."""

    def __init__(
        self, mode: str | Sequence[str] | None, present: Present, *, subgraphs: bool = False, version: str = "v1"
    ) -> None:
        mode = "updates" if mode is None else mode
        self._tagged = not isinstance(mode, str)
        self._own_modes = [mode] if isinstance(mode, str) else list(mode)
        if unknown := [each for each in self._own_modes if each not in MODES]:
            raise ConfigurationError(f"There is no stream_mode {unknown[0]!r}. The modes are: {', '.join(MODES)}.")
        if version not in ("v1", "v2"):
            raise ConfigurationError(f'version is "v1" or "v2", not {version!r}.')
        self.modes = list(self._own_modes)
        self.has_reader = bool(self._own_modes)
        self.inner_modes = list(self._own_modes) if subgraphs else []
        self.metadata: dict[str, Any] = {}
        """Sent with every message."""
        self.printed = False
        """Whether updates also go to the standard output, for `debug=True`."""
        self.tasks: TaskStream | None = None
        self._subgraphs = subgraphs
        self._version = version
        self._present = present
        self._outer: StepHandle | None = None
        self._known: set[str | None] = set()
        """The messages that the "messages" mode does not send, since the caller has them."""

    def report_to(self, outer: StepHandle) -> None:
        if outer.run.inner_modes:
            self._outer = outer
            self.modes += outer.run.inner_modes
            self.inner_modes += outer.run.inner_modes

    def result(self, loop: Loop) -> Any:
        values = self.values(loop)
        if self._version == "v1":
            return values
        interrupts = tuple(values.pop("__interrupt__", ()))
        return GraphOutput(values, interrupts)

    def opening(self, loop: Loop) -> list[Any]:
        if "messages" in self.modes:
            self._known = set(loop.state.used_ids)
        if "values" not in self.modes or loop.over or loop.state.pending:
            return self._checkpoints(loop)
        return self._items("values", self.values(loop)) + self._checkpoints(loop)

    def message(self, loop: Loop, message: BaseMessage, node: str) -> list[Any]:
        run = loop.state.run
        is_counted = node == "tools" and not loop.state.results  # The last result has closed its round.
        metadata = {"langgraph_node": node, "langgraph_step": run.model_calls + run.tool_rounds + (not is_counted)}
        if loop.plan.name:
            metadata["lc_agent_name"] = loop.plan.name
        return self._items("messages", (message, {**self.metadata, **metadata} if self.metadata else metadata))

    def live(self, loop: Loop, item: AIMessageChunk | Streamed) -> list[Any]:
        """What a step sent while it worked."""
        if isinstance(item, Streamed):
            return self._items(item.mode, item.data, item.namespace)
        return self.message(loop, item, loop.plan.model_node)

    def drain(self, loop: Loop) -> list[Any]:
        """The items for the updates since the last call."""
        updates, loop.updates = loop.updates, []
        if not (self.modes or self.printed):
            return []
        items, changed = [], False
        for node, update in updates:
            if isinstance(update, dict):
                update = self._present(public_values(update)) or None
            if "messages" in self.modes and isinstance(update, dict):
                items += self._new_messages(loop, node, update.get("messages", ()))
            if self.printed and node:
                print(f"[updates] { {node: update}!r}", flush=True)
            if "updates" in self.modes and node:
                items += self._items("updates", {node: update})
            for ended in self.tasks.ended(node, update) if self.tasks else ():
                items += self.live(loop, ended)
            changed = changed or not node or (node != "tools" and update not in (None, ()))
        if changed and "values" in self.modes and not loop.state.pending:
            items += self._items("values", self.values(loop))
        return items + self._checkpoints(loop)

    def values(self, loop: Loop) -> dict[str, Any]:
        state = loop.state
        values = self._present(public_values({"messages": list(state.messages), **state.values}))
        if interrupts := interrupts_of(state.run):
            values["__interrupt__"] = list(interrupts)
        return values

    def _checkpoints(self, loop: Loop) -> list[Any]:
        return [item for each in self.tasks.checkpoints() for item in self.live(loop, each)] if self.tasks else []

    def _new_messages(self, loop: Loop, node: str, messages: Sequence[BaseMessage]) -> list[Any]:
        items = []
        for message in messages:
            came_in_chunks = node == loop.plan.model_node and isinstance(message, AIMessage)
            if not (came_in_chunks or message.id in self._known):
                items += self.message(loop, message, node)
            self._known.add(message.id)
        return items

    def _items(self, mode: str, data: Any, namespace: tuple[str, ...] = ()) -> list[Any]:
        outer = self._outer
        if outer and mode in outer.run.inner_modes and outer.run.on_streamed:
            outer.run.on_streamed(Streamed((f"{outer.node}:{outer.id}", *namespace), mode, data))
        if mode not in self._own_modes or (namespace and not self._subgraphs):
            return []
        if self._version == "v2":
            return [_typed_part(namespace, mode, data)]
        if self._subgraphs:
            return [(namespace, mode, data) if self._tagged else (namespace, data)]
        return [(mode, data) if self._tagged else data]


def _typed_part(namespace: tuple[str, ...], mode: str, data: Any) -> dict[str, Any]:
    if mode != "values":
        return {"type": mode, "ns": namespace, "data": data}
    values = dict(data)
    return {"type": mode, "ns": namespace, "interrupts": tuple(values.pop("__interrupt__", ())), "data": values}
