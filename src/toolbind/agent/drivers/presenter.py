"""A run as callers see it, in LangChain's shapes: its result, its stream modes, and its stored state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from toolbind.agent.core.loop import Loop
from toolbind.agent.core.pauses import Interrupt, interrupts_of
from toolbind.agent.core.state import State
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, BaseMessage

MODES = ("values", "updates", "messages")
Present = Callable[[dict[str, Any]], dict[str, Any]]
"""Turns stored values into the ones that callers get."""


class StateSnapshot(NamedTuple):
    values: dict[str, Any]
    next: tuple[str, ...]
    """Where a resumed run would go on; empty if the last run finished."""
    interrupts: tuple[Interrupt, ...]
    config: dict[str, Any]


def snapshot(state: State, thread_id: str, present: Present) -> StateSnapshot:
    run = state.run
    return StateSnapshot(
        values=_public({"messages": state.messages, **state.values}, present) if run.id else {},
        next=_next_nodes(state),
        interrupts=interrupts_of(run),
        config={"configurable": {"thread_id": thread_id}},
    )


def _next_nodes(state: State) -> tuple[str, ...]:
    if state.run.phase == "done":
        return ()
    return ("tools",) if state.open_calls() else ("model",)


def _public(values: dict[str, Any], present: Present) -> dict[str, Any]:
    """Keys that start with an underscore are middleware's own."""
    return present({key: value for key, value in values.items() if not key.startswith("_")})


class Presenter:
    def __init__(self, mode: str | Sequence[str] | None, present: Present) -> None:
        mode = "updates" if mode is None else mode
        self._tagged = not isinstance(mode, str)
        self.modes = [mode] if isinstance(mode, str) else list(mode)
        if unknown := [each for each in self.modes if each not in MODES]:
            raise ConfigurationError(f"There is no stream_mode {unknown[0]!r}. The modes are: {', '.join(MODES)}.")
        self._present = present
        self._known: set[str | None] = set()
        """The messages that the "messages" mode does not send, since the caller has them."""

    def result(self, loop: Loop) -> dict[str, Any]:
        state = loop.state
        result = _public({"messages": list(state.messages), **state.values}, self._present)
        if state.run.phase == "paused":
            result["__interrupt__"] = list(interrupts_of(state.run))
        return result

    def opening(self, loop: Loop) -> list[Any]:
        if "messages" in self.modes:
            self._known = set(loop.state.used_ids)
        return [self._item("values", self.result(loop))] if "values" in self.modes and not loop.over else []

    def message(self, loop: Loop, message: BaseMessage, node: str) -> Any:
        run = loop.state.run
        is_counted = node == "tools" and not loop.state.results  # The last result has closed its round.
        metadata = {"langgraph_node": node, "langgraph_step": run.model_calls + run.tool_rounds + (not is_counted)}
        return self._item("messages", (message, metadata))

    def drain(self, loop: Loop) -> list[Any]:
        """The items for the updates since the last call."""
        updates, loop.updates = loop.updates, []
        if not self.modes:
            return []
        items, changed = [], False
        for node, update in updates:
            if isinstance(update, dict):
                update = _public(update, self._present) or None
            if "messages" in self.modes and isinstance(update, dict):
                items += self._new_messages(loop, node, update.get("messages", ()))
            if "updates" in self.modes and node:
                items.append(self._item("updates", {node: update}))
            changed = changed or not node or (node != "tools" and update is not None)
        if changed and "values" in self.modes:
            items.append(self._item("values", self.result(loop)))
        return items

    def _new_messages(self, loop: Loop, node: str, messages: Sequence[BaseMessage]) -> list[Any]:
        items = []
        for message in messages:
            came_in_chunks = node == loop.plan.model_node and isinstance(message, AIMessage)
            if not (came_in_chunks or message.id in self._known):
                items.append(self.message(loop, message, node))
            self._known.add(message.id)
        return items

    def _item(self, mode: str, chunk: Any) -> Any:
        return (mode, chunk) if self._tagged else chunk
