"""Changes that a caller makes to a thread between its steps."""

from __future__ import annotations

from typing import Any, cast

from toolbind.agent.core.inputs import Input, StateEdit
from toolbind.agent.core.journal import NOT_RUN, ThreadJournal
from toolbind.agent.core.points import START, find_point, points_of
from toolbind.agent.core.state import HookPhase, Phase, Record, State
from toolbind.agent.core.steps import Plan
from toolbind.agent.core.updates import record_update
from toolbind.errors import InvalidUpdateError, RunStateError
from toolbind.messages import AIMessage, BaseMessage
from toolbind.tools.command import Command


def fork(journal: ThreadJournal, checkpoint_id: str, input: Input, turn_id: str) -> None:
    """Go back to that point, unless the thread is there. The branch is a new run, so its calls have new keys."""
    points = points_of(journal.state.log)
    point, latest = find_point(points, checkpoint_id), points[-1]
    if point is latest:
        return
    if isinstance(input, Command) and input.resume is not None:
        if latest.source == "fork" and latest.parent is point:
            return
        raise RunStateError(
            "The thread has moved on from that checkpoint, so no pause is open there. Leave checkpoint_id out to "
            "answer the latest pause. To be asked again at the old point, first call invoke(None, config) with it."
        )
    replays = input is None or isinstance(input, Command)
    record: Record = {"fork": point.position + (replays and point.source == "input")}
    if record["fork"]:
        record["run"] = {"id": turn_id}
    if replays:
        record["source"] = "fork"
    journal.record(record)


def apply_edit(journal: ThreadJournal, edit: StateEdit, turn_id: str) -> None:
    """`update_state`. A call that it changes is a new call: nothing that was said about the old one holds."""
    state, plan = journal.state, journal.plan
    if edit.as_node not in (None, START, *plan.nodes()):
        raise InvalidUpdateError(f"There is no step {edit.as_node!r}. The steps are: {', '.join(plan.nodes())}.")
    journal.settle()
    if not state.run.id:
        record = {**journal.record_input(edit.messages, edit.values, turn_id), "source": "update"}
        if edit.as_node not in (None, START):
            record["run"] = _next_step(plan, _after(state, cast("Record", record)), edit.as_node, "after_model")
        journal.record(cast("Record", record))
        return
    journal.merged(edit.messages)  # Bad messages are refused before anything changes.
    before = state.open_calls()
    is_new_reply = [isinstance(message, AIMessage) and message.id not in state.message_ids for message in edit.messages]
    split = is_new_reply.index(True) if before and any(is_new_reply) else len(edit.messages)
    # A hook may be what asks for approval, so changed calls skip the hooks only if those let the old ones through.
    calls_go_to: Phase = "review" if state.passed_hooks_unasked() else "after_model"
    moved = _change_round(journal, edit.messages[:split], edit.values, calls_go_to)
    last: Record = {"source": "update"}
    if edit.messages[split:] or edit.as_node in ("tools", START):  # The round is over.
        moved = journal.abandon_calls(NOT_RUN) or moved
        journal.settle()
        last.update(journal.merged(edit.messages[split:]))
    if moved or edit.as_node:
        last["run"] = _next_step(plan, _after(state, last), edit.as_node, calls_go_to)
    journal.record(last)


def _change_round(journal: ThreadJournal, messages: list[BaseMessage], values: dict[str, Any], phase: Phase) -> bool:
    """Returns whether the open calls are others now."""
    state = journal.state
    record = record_update(journal.plan, state, values)
    record.update(journal.merged(messages))
    before, after = state.open_calls(), _after(state, record).open_calls()
    if before != after:
        record["forget"] = [call_id for call_id, call in before.items() if after.get(call_id) != call]
        record["run"] = {"phase": phase, "hook": 0, "pauses": [], "suspended": {}}
        record["close_round"] = not after
    journal.record(record)
    return before != after


def _next_step(plan: Plan, state: State, as_node: str | None, calls_go_to: Phase) -> dict[str, Any]:
    """Where the run goes on, as if that step had made the update."""
    run: dict[str, Any] = {"hook": 0, "pauses": [], "suspended": {}, "reason": "answer"}
    for phase, names in plan.hooks.items():
        for position in range(len(names)):
            if plan.hook_node(cast("HookPhase", phase), position) == as_node:
                return {**run, "phase": phase, "hook": position + 1}
    if as_node == START:
        return {**run, "phase": "before_agent"}
    if state.open_calls():
        return {**run, "phase": "after_model" if as_node == plan.model_node else calls_go_to}
    ends_with_result = bool(state.messages) and state.messages[-1].type == "tool"
    if as_node == "tools" or ends_with_result:
        return {**run, "phase": "before_model"}
    return {**run, "phase": "done"}


def update_beside_answer(journal: ThreadJournal, messages: list[BaseMessage], values: dict[str, Any]) -> Record:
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
