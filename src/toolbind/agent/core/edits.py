"""Changes that a caller makes to a thread between its steps."""

from __future__ import annotations

from typing import Any

from toolbind.agent.core.journal import Journal
from toolbind.agent.core.state import Record, State
from toolbind.agent.core.updates import record_update
from toolbind.errors import InvalidUpdateError
from toolbind.messages import BaseMessage


def update_beside_answer(journal: Journal, messages: list[BaseMessage], values: dict[str, Any]) -> Record:
    """For `Command(resume=..., update=...)`. The answer is to the calls as they were shown, so those must stay."""
    record = record_update(journal.plan, journal.state, values)
    record.update(journal.merged(messages))
    if _after(journal.state, record).open_calls() != journal.state.open_calls():
        raise InvalidUpdateError(
            "An update that comes with an answer cannot change the calls that wait. "
            'Answer with an "edit" decision, or use update_state first.'
        )
    return record


def _after(state: State, record: Record) -> State:
    """The messages as they would be."""
    trial = State([{"add": state.messages}])
    trial.apply({part: record[part] for part in ("remove", "replace", "add") if part in record})  # type: ignore[arg-type]
    return trial
