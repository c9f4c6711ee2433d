"""Changing a thread's state. Every change is a record, which is applied here and stored by a driver."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toolbind.agent.core.pauses import REJECTED, note_edit
from toolbind.agent.core.state import Record, State, StateChange
from toolbind.agent.core.steps import MODEL_CALLS, Plan
from toolbind.agent.core.updates import merge, record_update, with_ids
from toolbind.errors import InvalidUpdateError
from toolbind.messages import BaseMessage, InvalidToolCall, ToolCall, ToolMessage
from toolbind.schema.nodes import copy_json
from toolbind.tools.approval import EDIT_NOTICE
from toolbind.tools.run.results import ToolResult

OUTCOME_UNKNOWN = (
    "This call was interrupted while it ran, so its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
NOT_RUN = "This call did not run, because the run was stopped first."
LEFT_SUSPENDED = "This call was stopped while it waited for the user. What it had done until then stands."


class ThreadJournal:
    def __init__(self, plan: Plan, state: State, clock: Callable[[], float] = time.time) -> None:
        self.plan = plan
        self.state = state
        self.records: list[Record] = []
        """Changes that the driver has yet to store."""
        self.updates: list[tuple[str, Any]] = []
        """What the driver has yet to stream, as (node, update)."""
        self.is_torn = False
        """Whether Ctrl-C came in the middle of a change. The records are then whole, but the state is not."""
        self._clock = clock

    def record(self, record: Record) -> None:
        self.is_torn = True
        if "node" in record or "begin" in record or "source" in record:
            record["at"] = round(self._clock(), 3)
        self.records.append(record)
        self.state.apply(record)
        self.is_torn = False

    def merged(self, messages: Iterable[BaseMessage], run_id: str = "") -> Record:
        return merge(self.state, messages, run_id or self.state.run.id, len(self._used_ids))

    def record_input(self, messages: list[BaseMessage], values: dict[str, Any], run_id: str) -> Record:
        """The record that begins a run."""
        record = record_update(self.plan, self.state, values)
        if empty := {key: value for key, value in self.plan.empty_values.items() if key not in self.state.values}:
            record["values"] = {**copy_json(empty), **record.get("values", {})}
        return {**record, **self.merged(messages, run_id), "begin": run_id}

    def with_ids(self, messages: list[Any]) -> list[Any]:
        taken = self._used_ids
        return with_ids(messages, taken, f"{self.state.run.id}-", len(taken))

    def settle(self) -> None:
        """Apply the pending changes, but for the values that need a reducer. If one is wrong, none stays pending."""
        changes = self.state.pending
        if all(self._needs_only_reducers(change) for change in changes):
            return
        self.state.pending = []
        try:
            record = record_update(self.plan, self.state, *(change.get("values", {}) for change in changes))
            record.update(self.merged(message for change in changes for message in change.get("messages", ())))
        except InvalidUpdateError:
            self.record({"pending": []})
            raise
        self.record({"pending": [], **record})

    def count_spent(self, spent: Mapping[str, float]) -> None:
        """What inner agents have spent counts against this run's limits."""
        record: Record = {"run": {"delegated_calls": self.state.run.delegated_calls + spent.get(MODEL_CALLS, 0)}}
        for key, unit in self.plan.budgets.items():
            if amount := spent.get(unit):
                old = self.state.values.get(key, {})
                record.setdefault("values", {})[key] = {
                    scope: old.get(scope, 0) + amount for scope in ("thread", "run")
                }
        self.record(record)

    def abandon_calls(self, why: str, skip: set[str] | None = None) -> bool:
        """Give every open call a result without running it. Returns whether there was one."""
        state = self.state
        open_calls = state.open_calls()
        for call_id, call in open_calls.items():
            if call_id not in state.results and call_id not in (skip or ()):
                [result] = self.with_ids([self._abandoned(call, why)])
                self.record({"result": result})
        if open_calls:
            self.record(
                {"close_round": True, "node": "tools", "run": {"phase": "before_model", "hook": 0, "pauses": []}}
            )
        return bool(open_calls)

    def _abandoned(self, call: ToolCall | InvalidToolCall, why: str) -> ToolMessage:
        verdict = self.state.verdicts.get(call["id"], {})
        if call["id"] in self.state.started:
            result = ToolResult(OUTCOME_UNKNOWN, "unknown")
        elif "error" in call:
            result = ToolResult(str(call.get("error") or why), "error")
        elif "memo" in verdict:
            result = ToolResult(LEFT_SUSPENDED, "rejected" if why == REJECTED else "error")
        else:
            result = ToolResult(why, "rejected" if why == REJECTED else "not_run")
        message = result.message(call)
        if "edited" in verdict:
            note_edit(message, verdict["edited"], EDIT_NOTICE)
        return message

    def _needs_only_reducers(self, change: StateChange) -> bool:
        return change.keys() == {"values"} and all(key in self.plan.reduced for key in change["values"])

    @property
    def _used_ids(self) -> set[str | None]:
        """A call's idempotency key holds the id of its reply, so the id of a removed message is not given again."""
        return self.state.used_ids if self.plan.version > 1 else self.state.message_ids
