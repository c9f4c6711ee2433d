"""The Temporal driver: one workflow for each thread, which carries the loop's steps out as activities.

Temporal replays this code over stored histories. A change that alters which commands it issues, here or in the loop,
must depend on `Plan.version`, or sit behind `workflow.patched`.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any, cast

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from toolbind.agent.core.inputs import StateEdit, plan_for, read_input, with_breakpoints
from toolbind.agent.core.loop import Loop
from toolbind.agent.core.records import decode
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import CallStep, HookStep, Outcome, Plan, Step
from toolbind.errors import RunCancelledError, StoreError, ThreadBusyError, ToolbindError
from toolbind.integrations.temporal import protocol
from toolbind.integrations.temporal.feed import Feed
from toolbind.integrations.temporal.protocol import dump_error, load_error, pack, unpack
from toolbind.tools.command import Command, read_update

HEARTBEAT_TIMEOUT = timedelta(seconds=6)
# Models and tools keep their own time limits, and heartbeats show a dead worker.
_NO_TIME_LIMIT = timedelta(days=365)
# A step's own failure is a result. Only the loss of a worker leads to another attempt.
_RETRIES = RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=5), maximum_attempts=20)
# A feed this small travels with each step. Workers fetch a longer one, so that the history grows in a straight line.
_INLINE_BYTES = 16_000
# And one this small is the workflow's result, which a client can read with no worker up.
_RESULT_BYTES = 200_000
# Temporal ends a workflow at 51,200 events or 50 MB; a round of parallel calls must still fit after this check.
MAX_EVENTS = 40_000
MAX_HISTORY_BYTES = 25_000_000

TurnData = dict[str, Any]
Activity = workflow.ActivityHandle[RawValue]


@workflow.defn(name=protocol.WORKFLOW, sandboxed=False)
class ThreadWorkflow:
    def __init__(self) -> None:
        self._state = State()
        self._feed = Feed()
        self._turns: list[TurnData] = []
        """The turn under way, then the one that follows its cancellation."""
        self._known: set[str] = set()
        self._cancelled: set[str] = set()
        self._setting: dict[str, Any] = {"thread": None, "config": {}, "context": None}
        self._fed_at = 0

    @workflow.run
    async def run(self) -> RawValue:
        while True:
            await workflow.wait_condition(lambda: bool(self._turns))
            turn = self._turns[0]
            error, refused = await self._take_turn(turn)
            del self._turns[0]
            # A named thread stays open for its next turn, since Temporal deletes closed workflows in time.
            waits = self._state.run.phase == "paused" and turn["can_pause"]
            last = not (self._turns or self._setting["thread"] or waits)
            self._end(turn, error, refused=refused, announce=not last)
            if last and error:
                raise ApplicationError(str(error), type=type(error).__name__, non_retryable=True)
            if last:
                return pack(self._feed.entries if self._feed.size <= _RESULT_BYTES else None)

    @workflow.signal(name=protocol.TURN_SIGNAL)
    def receive(self, payload: RawValue) -> None:
        turn = unpack(payload)
        if turn["id"] in self._known:  # A client sends again when it cannot tell whether it was heard.
            return
        self._known.add(turn["id"])
        if all(earlier["id"] in self._cancelled for earlier in self._turns):
            self._turns.append(turn)
        else:  # Kept waiting, an approval could reach a pause that its sender has not seen.
            self._end(turn, ThreadBusyError("Another run is under way on this thread. Wait for it."), refused=True)

    @workflow.signal(name=protocol.CANCEL_SIGNAL)
    def cancel(self, turn_id: str) -> None:
        self._cancelled.add(turn_id)

    @workflow.query(name=protocol.FEED_QUERY)
    def read_feed(self, start: int) -> RawValue:
        return self._feed.page(start, fed_at=self._fed_at)

    async def _take_turn(self, turn: TurnData) -> tuple[Exception | None, bool]:
        """Its error, and whether that came before it changed anything."""
        try:
            loop = await self._begin(turn)
        except ToolbindError as error:
            return error, True
        if failure := await self._drive(loop, turn):
            loop.stop()
        self._publish(loop)
        return failure, False

    async def _begin(self, turn: TurnData) -> Loop:
        _check_room()
        agent = unpack(
            await workflow.execute_local_activity(
                protocol.PLAN_ACTIVITY, result_type=RawValue, start_to_close_timeout=timedelta(seconds=10)
            )
        )
        input = read_input(_sent(turn), agent["keys"])
        # Whoever answers a pause need not know how the run was started.
        given = {key: turn[key] for key in self._setting if turn[key] is not None or turn.get("question")}
        if "edit" in turn:
            given = {"thread": turn["thread"]}
        setting = {**self._setting, **given}
        plan = plan_for(Plan(**agent["plan"]), setting["config"] or {}, can_pause=turn["can_pause"])
        loop = Loop(with_breakpoints(plan, turn.get("before"), turn.get("after")), self._state, workflow.time)
        known = len(self._state.log)
        try:
            loop.accept(input, turn["id"], turn.get("checkpoint"))
        except ToolbindError:
            if loop.records:  # A turn that is refused changes nothing.
                self._state = State(self._state.log[:known])
            raise
        self._setting = setting
        self._feed.add_records(loop)
        self._feed.add(
            turn={"id": turn["id"], "inner_modes": turn.get("inner_modes", []), **setting}, plan=asdict(loop.plan)
        )
        return loop

    async def _drive(self, loop: Loop, turn: TurnData) -> Exception | None:
        under_way: dict[Activity, Step] = {}
        try:
            while turn["id"] not in self._cancelled:
                _check_room()
                steps = loop.next_steps()
                self._publish(loop)
                under_way.update((self._start(step, loop.plan), step) for step in steps)
                if not under_way:
                    return None
                await workflow.wait_condition(lambda: turn["id"] in self._cancelled or any(a.done() for a in under_way))
                if finished := next((activity for activity in under_way if activity.done()), None):
                    step, outcome = under_way.pop(finished), _outcome(finished)
                    if "streamed" in outcome:
                        self._feed.add(streamed=outcome["streamed"])
                    loop.take(step, outcome)
                    self._publish(loop)
            raise RunCancelledError("The run was cancelled.")
        except (ToolbindError, _StepError) as error:
            for activity, step in under_way.items():  # A call that has finished keeps its result.
                if not activity.done():
                    activity.add_done_callback(lambda done: done.cancelled() or done.exception())  # Nobody waits.
                    activity.cancel()
                elif isinstance(step, CallStep):
                    with suppress(ToolbindError, _StepError):
                        loop.take(step, _outcome(activity))
            return error.error if isinstance(error, _StepError) else error

    def _start(self, step: Step, plan: Plan) -> Activity:
        feed, fields, summary = self._feed, step._asdict(), None
        about: dict[str, Any] = {"step": fields, "total": len(feed.entries), "size": feed.size}
        if isinstance(step, CallStep):
            summary = step.call["name"][:100]
            about["once"] = not plan.may_repeat(step)
        elif isinstance(step, HookStep):
            summary = about["hook"] = plan.hooks[step.phase][step.position]
        return workflow.start_activity(
            protocol.STEP_ACTIVITIES[type(step)],
            pack(feed.entries if feed.size <= _INLINE_BYTES else None, **about),
            result_type=RawValue,
            start_to_close_timeout=_NO_TIME_LIMIT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=_RETRIES,
            summary=summary,
        )

    def _publish(self, loop: Loop) -> None:
        self._feed.add_records(loop)
        self._feed.add_updates(loop)
        self._fed_at = workflow.info().get_current_history_length()

    def _end(self, turn: TurnData, error: Exception | None, *, refused: bool, announce: bool = True) -> None:
        self._feed.add(end=turn["id"], error=error and dump_error(error))
        if announce:  # The memo leaves an event in the history, which clients wait for without troubling a worker.
            workflow.upsert_memo({protocol.ENDED_MEMO: pack(turn=turn["id"], refused=refused)})


class _StepError(Exception):
    """Tells the failure of a step, which ends the run, from a fault in this code, which Temporal holds for a fix."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _sent(turn: TurnData) -> Any:
    if "edit" in turn:
        return StateEdit(*read_update(turn["edit"]), turn["as_node"])
    return Command(resume=turn["resume"], update=turn.get("update")) if "resume" in turn else turn["question"]


def _outcome(activity: Activity) -> Outcome:
    try:
        data = unpack(activity.result())
    except ActivityError as error:
        tries = _RETRIES.maximum_attempts
        raise _StepError(ToolbindError(f"No worker finished a step in {tries} attempts: {error.cause}")) from error
    if "error" in data:
        raise _StepError(load_error(data["error"]))
    return cast("Outcome", decode(data))


def _check_room() -> None:
    info = workflow.info()
    if info.get_current_history_length() > MAX_EVENTS or info.get_current_history_size() > MAX_HISTORY_BYTES:
        raise StoreError(
            f"This thread is full: on Temporal it holds {MAX_HISTORY_BYTES // 10**6} MB or {MAX_EVENTS:,} events. "
            "It can still be read. Go on in a new thread."
        )
