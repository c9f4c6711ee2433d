"""The order among one reply's calls. Those that share something take turns, and the rest run together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from toolbind.agent.core.state import ContextChange, State
from toolbind.agent.core.steps import Plan
from toolbind.agent.core.stored_context import describe_path
from toolbind.errors import ConfigurationError
from toolbind.messages import InvalidToolCall, ToolCall
from toolbind.tools.runtime import CONTEXT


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
