"""Putting pending updates through the reducers of a `state_schema`."""

from __future__ import annotations

from typing import Any

from toolbind._internal.redaction import redact_error
from toolbind.agent.core.context import copy_context
from toolbind.agent.core.steps import Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle


class ReduceWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle) -> None:
        super().__init__(definition, handle, "")
        self.suspension.is_open = False

    def _input(self) -> None:
        return None

    def _run(self) -> Outcome:
        """A failure is part of the outcome, since the update would otherwise stay pending and fail every later run."""
        values: dict[str, Any] = {}
        outcome: Outcome = {"values": values}
        for change in self.handle.state.pending:
            for key, update in change["values"].items():
                try:
                    values[key] = self._reduced(key, {**self.handle.state.values, **values}, update)
                except Exception as error:
                    outcome["problem"] = redact_error(f"The reducer of {key!r} failed on {update!r:.80}: {error!r}")
        return outcome

    async def _arun(self) -> Outcome:
        return self._run()

    def _reduced(self, key: str, values: dict[str, Any], update: Any) -> Any:
        reducer = self.definition.reducers.get(key)  # On Temporal, a deploy may have taken it away.
        if reducer and key in values:
            return reducer.function(copy_context({key: values[key]})[key], update)  # It may change that in place.
        if reducer and reducer.empty:
            return reducer.function(reducer.empty(), update)
        return update
