"""A round is the calls of one reply: which of them take turns, and whether they bring anything new."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolbind.agent.core.state import ContextChange, State, StateChange
from toolbind.agent.core.steps import Plan
from toolbind.agent.core.stored_context import describe_path
from toolbind.agent.core.updates import adds_up
from toolbind.errors import ConfigurationError, InvalidUpdateError
from toolbind.messages import InvalidToolCall, ToolCall, ToolMessage
from toolbind.tools.runtime import CONTEXT

WARNING = (
    "\n\nWarning: you have repeated this call and got the same result. Do not call it again: "
    "answer with what you have, or try something else."
)


class RepeatWatch:
    """Counts the rounds in a row that brought nothing new, which also catches two calls that take turns."""

    def __init__(self) -> None:
        self.stale_rounds = 0
        self._seen: set[tuple[str, str, str]] = set()
        self._this_round: set[tuple[str, str, str]] = set()

    def watch(self, call: Mapping[str, Any], result: ToolMessage) -> ToolMessage:
        """Note a result, and add a warning to it from the second stale round on."""
        content = result.content  # Two screenshots have the same text, and differ all the same.
        shown = content if isinstance(content, str) else str(hash(ascii(content)))
        key = (call["name"], json.dumps(call["args"], sort_keys=True, default=repr), shown)
        self._this_round.add(key)
        if self.stale_rounds and key in self._seen and isinstance(result.content, str):
            return result.model_copy(update={"content": result.content + WARNING})
        return result

    def close_round(self) -> None:
        stale = bool(self._this_round) and self._this_round <= self._seen
        self.stale_rounds = self.stale_rounds + 1 if stale else 0
        self._seen |= self._this_round
        self._this_round = set()


def unblocked_calls(plan: Plan, state: State) -> Iterator[ToolCall | InvalidToolCall]:
    """The calls with no result that need not wait for an earlier one."""
    in_use: set[str] = set()
    for call_id, call in state.open_calls().items():
        if call_id in state.results:
            continue
        name = state.verdicts.get(call_id, {}).get("edited", call)["name"]
        shares = plan.shares.get(name, ())
        if in_use.isdisjoint(shares) and not (CONTEXT in in_use and name in plan.reads_context):
            yield call
        in_use.update(shares)


def check_no_clash(changes: list[ContextChange], unseen: Iterable[ContextChange]) -> None:
    """`unseen` are the changes of the calls that ran at the same time as the one that made `changes`."""
    for other_action, other_path, _ in unseen:
        for action, path, _ in changes:
            depth = min(len(path), len(other_path))
            if path[:depth] == other_path[:depth] and not action == other_action == "extend":
                raise ConfigurationError(
                    f"Two calls of one reply changed the context's {describe_path(path[:depth])} at the same time, so "
                    'one change would be lost. Declare their tools with shares="context", and they will take turns.'
                )


def check_one_writer(plan: Plan, changes_by_call: list[list[StateChange]]) -> None:
    written: set[str] = set()
    for changes in changes_by_call:
        keys = {key for change in changes for key in change.get("values", ())}
        if clashing := [key for key in keys & written if key not in plan.reduced and not adds_up(plan, key)]:
            raise InvalidUpdateError(
                f"Two calls of one reply set the state's {min(clashing)!r}, and only the later value was kept. "
                "Declare the key with a reducer that joins them, as in Annotated[list, operator.add]."
            )
        written |= keys
