"""The one loop. It does no I/O: it says which steps come next, and takes in their outcomes.

    before_agent → before_model → model → after_model → review → tools → before_model → …
                                                          │        ↕
                                                          ├───→ paused
                                                          └→ after_agent → done

A driver calls `next_steps`, stores `records`, starts the steps, and hands each outcome to `take`, until `over`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn, cast

from toolbind.agent.core.inputs import Input, NewTurn
from toolbind.agent.core.pauses import NOBODY_TO_ASK, REJECTED, interrupts_of, read_answers
from toolbind.agent.core.rounds import RepeatWatch, check_no_clash, unblocked_calls
from toolbind.agent.core.state import ContextChange, HookPhase, Pause, Phase, Record, State, Verdict
from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, Outcome, Plan, ReviewStep, Step
from toolbind.agent.core.stored_context import check_storable
from toolbind.agent.core.updates import merge, record_update, with_ids, without_resent
from toolbind.errors import ConfigurationError, RunCancelledError, RunLimitError, StructuredOutputError
from toolbind.messages import BaseMessage, InvalidToolCall, ToolCall, ToolMessage
from toolbind.tools.run.results import CallStatus, ToolResult

OUTCOME_UNKNOWN = (
    "This call was interrupted while it ran, so its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
NOT_RUN = "This call did not run, because the run was stopped first."
LEFT_SUSPENDED = "This call was stopped while it waited for the user. What it had done until then stands."
UNKNOWN: Verdict = {"refusal": OUTCOME_UNKNOWN, "status": "unknown"}
MAX_BAD_ANSWERS = 3
_MAX_IDLE_JUMPS = 100

_AFTER_HOOKS: dict[HookPhase, Phase] = {
    "before_agent": "before_model",
    "before_model": "model",
    "after_model": "review",
    "after_agent": "done",
}


class Loop:
    def __init__(self, plan: Plan, state: State) -> None:
        self.plan = plan
        self.state = state
        self.records: list[Record] = []
        """Changes that the driver has yet to store."""
        self.updates: list[tuple[str, Any]] = []
        """What the driver has yet to stream, as (node, update)."""
        self.is_torn = False
        """Whether Ctrl-C came in the middle of a change. The records are then whole, but the state is not."""
        self._running: dict[str, list[str]] = {}
        """Each call that is under way, with the finished calls whose changes to the context it has seen."""
        self._turn_id = ""
        self._pauses_made = 0
        self._repeats = RepeatWatch()
        self._idle_jumps = 0

    @property
    def over(self) -> bool:
        return self.state.run.phase in ("paused", "done")

    def accept(self, input: Input, turn_id: str) -> None:
        """`turn_id` is new for each input. A question's becomes the id of its run."""
        self._turn_id = turn_id
        if isinstance(input, NewTurn):
            self._begin(*input)
            return
        if input is None and not self.state.run.id:
            raise ConfigurationError("This thread is empty, so there is nothing to resume. Is the thread_id right?")
        if self.state.run.phase != "done":
            self._check_context_is_stored()
        if input is not None:
            verdicts, unanswered = read_answers(self.state, input.resume)
            self._record({"verdicts": verdicts, "run": {"phase": "tools", "pauses": unanswered}})
        elif self.state.run.phase == "paused":
            self.updates.append(("__interrupt__", interrupts_of(self.state.run)))

    def _begin(self, messages: list[BaseMessage], values: dict[str, Any]) -> None:
        """Start on a new question. Whatever an earlier run left pending does not run."""
        state = self.state
        record = record_update(self.plan.accumulated, state.values, values)
        if state.run.phase != "done":
            self._abandon_calls(REJECTED if state.run.phase == "paused" else NOT_RUN)
        if self.plan.version > 1:
            messages = without_resent(state.messages, messages)
        record.update(merge(state, messages, self._turn_id, len(self._used_ids)))
        record["begin"] = self._turn_id
        self._record(record)

    def stop(self) -> None:
        """Leave a valid history after an error or a cancellation. The thread can still be resumed."""
        if not (self.over or self.is_torn) and self._abandon_calls(NOT_RUN):
            self._go("before_model")

    def reason(self, error: BaseException | None) -> str:
        """Why the run ended, in a word."""
        if error is None:
            return "paused" if self.state.run.phase == "paused" else self.state.run.reason
        if isinstance(error, RunLimitError):
            return "limit"
        return "error" if isinstance(error, Exception) and not isinstance(error, RunCancelledError) else "cancelled"

    def next_steps(self) -> list[Step]:
        """The steps to start now: none if the run is over, or if it waits on calls that are under way."""
        run = self.state.run
        while not self.over:
            if run.phase == "model":
                self._check_limits()
                return [ModelStep()]
            if run.phase == "tools":
                if (steps := self._start_calls()) or self._running:
                    return steps
                if run.pauses:
                    self._pause(run.pauses)
                else:
                    self._close_round()
            elif run.phase == "review":
                if calls := self._route_reply():
                    return [ReviewStep(calls)]
            else:
                phase = cast("HookPhase", run.phase)
                if run.hook < len(self.plan.hooks[phase]):
                    return [HookStep(phase, run.hook)]
                self._go(_AFTER_HOOKS[phase], store=phase == "after_agent")
        return []

    def take(self, step: Step, outcome: Outcome) -> None:
        record: Record = {}
        for part in ("values", "context", "verdicts"):
            if outcome.get(part):
                record[part] = outcome[part]
        if not isinstance(step, HookStep):
            self._idle_jumps = 0
        elif "jump_to" in outcome:
            self._idle_jumps += 1
        if isinstance(step, CallStep) and "questions" in outcome:
            self._take_suspension(step.call["id"], outcome)
        elif isinstance(step, CallStep):
            self._take_result(step, outcome, record)
        elif isinstance(step, ModelStep):
            record["add"] = self._with_ids(outcome["messages"])
            record["run"] = {"phase": "after_model", "hook": 0, "model_calls": self.state.run.model_calls + 1}
            self._record(record)
            self.updates.append((self.plan.model_node, {"messages": record["add"], **outcome.get("values", {})}))
        elif isinstance(step, HookStep):
            self._take_hook(step, outcome, record)
        else:
            self._take_review(outcome, record)

    def _take_hook(self, step: HookStep, outcome: Outcome, record: Record) -> None:
        update = dict(record.pop("values", {}))
        record.update(record_update(self.plan.accumulated, self.state.values, update))
        if messages := outcome.get("messages"):
            record.update(merge(self.state, messages, self.state.run.id, len(self._used_ids)))
            update["messages"] = record.get("replace", []) + record.get("add", [])
        record["run"] = {"phase": step.phase, "hook": step.position + 1}
        jump = outcome.get("jump_to")
        if jump == "tools":
            record["run"] = {"phase": "review"}
        elif jump == "model":
            record["run"] = {"phase": "model" if step.phase == "before_model" else "before_model", "hook": 0}
            if self.state.values.get("structured_response") is not None:  # The hook wants another answer.
                record["values"] = {**record.get("values", {}), "structured_response": None}
        elif jump == "end":
            phase = "done" if step.phase == "after_agent" else "after_agent"
            record["run"] = {"phase": phase, "hook": 0, "reason": "stopped"}
        if jump in ("model", "end") and step.phase == "after_model":
            # The reply's calls are answered first, since the hook may add a reply of its own.
            answered = {message.tool_call_id for message in messages or () if isinstance(message, ToolMessage)}
            self._abandon_calls(NOT_RUN, skip=answered)
            record.update(merge(self.state, messages or (), self.state.run.id, len(self._used_ids)))
        self._record(record)
        self.updates.append((f"{self.plan.hooks[step.phase][step.position]}.{step.phase}", update or None))
        if self._idle_jumps > _MAX_IDLE_JUMPS:  # As when one hook ends the run at a limit, and another asks again.
            self._hit_limit(f"Hooks jumped {_MAX_IDLE_JUMPS} times with no model or tool call in between.")

    def _route_reply(self) -> list[ToolCall]:
        """Choose what follows a reply. Returns the calls to review, if that comes first."""
        state, run = self.state, self.state.run
        reply, _ = state.last_reply()
        open_calls = state.open_calls()
        names = {call["name"] for call in (*reply.tool_calls, *reply.invalid_tool_calls)} if reply else set()
        unanswered = self.plan.structured and state.values.get("structured_response") is None
        if reply and open_calls:
            self._check_recursion_limit()
            calls = [call for call in reply.tool_calls if call["id"] in open_calls and call["id"] not in state.verdicts]
            if to_review := [call for call in calls if call["name"] in self.plan.reviewed]:
                return to_review
            self._go("tools", store=False)
        elif unanswered and (not names or self.plan.structured in names):
            self._record({"run": {"phase": "before_model", "hook": 0, "bad_answers": run.bad_answers + 1}})
            if run.bad_answers > MAX_BAD_ANSWERS:
                self._record({"run": {"bad_answers": 0}})
                raise StructuredOutputError(
                    f"The model gave no answer that fits response_format in {MAX_BAD_ANSWERS + 1} tries. "
                    f"It was last told: {state.messages[-1].text:.300}"
                )
        elif names and (unanswered or not self.plan.structured):
            self._close_round()  # Hooks answered every call.
        else:
            self._go("after_agent", store=False)
        return []

    def _take_review(self, outcome: Outcome, record: Record) -> None:
        requests = outcome.get("requests", [])
        if requests and self.plan.can_pause:
            self._pause([{"id": self._new_pause_id(), "requests": requests}], record)
            return
        refusal: Verdict = {"refusal": NOBODY_TO_ASK, "status": "rejected"}
        record["verdicts"] = {**record.get("verdicts", {}), **{request["id"]: refusal for request in requests}}
        record["run"] = {"phase": "tools"}
        self._record(record)

    def _take_suspension(self, call_id: str, outcome: Outcome) -> None:
        """The run pauses once the other calls have gone as far as they can."""
        pauses = list(self.state.run.pauses)
        for key, question in outcome["questions"].items():
            pauses.append({**question, "id": self._new_pause_id(), "call": call_id, "key": key})
        self._record(
            {"verdicts": {call_id: {"memo": outcome["memo"]}}, "suspended": call_id, "run": {"pauses": pauses}}
        )
        del self._running[call_id]

    def _pause(self, pauses: list[Pause], record: Record | None = None) -> None:
        record = record or {}
        self._check_context_is_stored(record.get("context", ()))
        self._record({**record, "run": {"phase": "paused", "pauses": pauses}})
        self.updates.append(("__interrupt__", interrupts_of(self.state.run)))

    def _new_pause_id(self) -> str:
        """Made of nothing that a provider chose or a hook can remove, so that no old answer fits a new pause."""
        self._pauses_made += 1
        return f"{self._turn_id}-pause-{self._pauses_made}" if self.plan.version > 1 else ""

    def _check_context_is_stored(self, more: Iterable[ContextChange] = ()) -> None:
        held_back = [change for _, changes in self.state.results.values() for change in changes]
        if not self.plan.one_round:
            check_storable([*self.state.context_changes, *held_back, *more])

    def _start_calls(self) -> list[Step]:
        state = self.state
        waiting = {pause.get("call") for pause in state.run.pauses}
        steps: list[Step] = []
        starting = []
        for call in unblocked_calls(self.plan, state):
            if len(self._running) >= self.plan.max_parallel_calls:
                break
            if call["id"] in self._running or call["id"] in waiting:
                continue
            step = self._call_step(call)
            steps.append(step)
            self._running[call["id"]] = state.finished_before(call["id"])
            if "refusal" not in step.verdict and "response" not in step.verdict:
                starting.append(call["id"])
        if starting:
            self._record({"started": starting, "run": {"phase": "tools"}})
        return steps

    def _call_step(self, call: ToolCall | InvalidToolCall) -> CallStep:
        if "error" in call:
            refused = cast("InvalidToolCall", call)
            return CallStep({"name": call["name"], "args": {}, "id": call["id"]}, {"refusal": refused["error"]})
        verdict = self.state.verdicts.get(call["id"], {})
        if "edited" in verdict:
            call = cast("ToolCall", {**call, **verdict["edited"]})
        step = CallStep(call, verdict)
        if call["id"] in self.state.started and not self.plan.may_repeat(step):
            return CallStep(call, UNKNOWN)
        return step

    def _take_result(self, step: CallStep, outcome: Outcome, record: Record) -> None:
        state, call_id = self.state, step.call["id"]
        result = cast("ToolMessage", outcome["messages"][0])
        if step.call["name"] not in self.plan.polling:
            result = self._repeats.watch(step.call, result)
        [record["result"]] = self._with_ids([result])
        self._record(record)
        seen = self._running.pop(call_id)
        self.updates.append(("tools", {"messages": [record["result"]]}))
        if "context" in record and self.plan.version > 1:
            unseen = state.results.keys() - {call_id, *seen}
            check_no_clash(
                record["context"], [change for other in sorted(unseen) for change in state.results[other][1]]
            )
        if not self._running and state.open_calls().keys() <= state.results.keys():
            self._close_round()

    def _close_round(self) -> None:
        results = [result for result, _ in self.state.results.values()]
        run: dict[str, Any] = {"phase": "before_model", "hook": 0, "tool_rounds": self.state.run.tool_rounds + 1}
        if results and all(r.name in self.plan.return_direct and r.status == "success" for r in results):
            run.update(phase="after_agent", reason="return_direct")
        if self.plan.one_round:
            run.update(phase="done", reason="return_direct")
        self._record({"close_round": True, "run": run})
        self._repeats.close_round()
        self.updates.append(("", None))
        if self.plan.recursion_limit is None and run["tool_rounds"] > self.plan.max_steps:
            self._hit_limit(f"Middleware sent the run to its tools more than max_steps={self.plan.max_steps} times.")

    def _abandon_calls(self, why: str, skip: set[str] | None = None) -> bool:
        """Give every open call a result without running it. Returns whether there was one."""
        state = self.state
        open_calls = state.open_calls()
        for call_id, call in open_calls.items():
            if call_id not in state.results and call_id not in (skip or ()):
                [result] = self._with_ids([self._abandoned(call, why).message(call)])
                self._record({"result": result})
        if open_calls:
            self._record({"close_round": True, "run": {"phase": "before_model", "hook": 0, "pauses": []}})
        return bool(open_calls)

    def _abandoned(self, call: ToolCall | InvalidToolCall, why: str) -> ToolResult:
        if call["id"] in self.state.started:
            return ToolResult(OUTCOME_UNKNOWN, "unknown")
        if "error" in call:
            return ToolResult(str(call.get("error") or why), "error")
        status: CallStatus = "rejected" if why == REJECTED else "error"
        if "memo" in self.state.verdicts.get(call["id"], {}):
            return ToolResult(LEFT_SUSPENDED, status)
        return ToolResult(why, status)

    def _check_limits(self) -> None:
        plan = self.plan
        if self._repeats.stale_rounds >= plan.max_repeats:
            self._hit_limit(
                f"The model repeated the same calls, with the same results, {plan.max_repeats} times in a row. "
                "If a tool is meant to be polled, declare it with polling=True."
            )
        if plan.recursion_limit is None and self.state.run.model_calls >= plan.max_steps:
            self._hit_limit(f"The run made max_steps={plan.max_steps} model calls without an answer. Raise max_steps.")
        self._check_recursion_limit()

    def _check_recursion_limit(self) -> None:
        limit, run = self.plan.recursion_limit, self.state.run
        if limit is not None and run.model_calls + run.tool_rounds >= limit:
            self._hit_limit(f"The run took recursion_limit={limit} steps without an answer. Raise it in the config.")

    def _hit_limit(self, message: str) -> NoReturn:
        self._record({"run": {"model_calls": 0, "tool_rounds": 0}})  # Resuming on purpose gets a new allowance.
        raise RunLimitError(message)

    def _go(self, phase: Phase, *, store: bool = True) -> None:
        """A move that a resumed run would make again by itself need not be stored."""
        self.state.run.phase, self.state.run.hook = phase, 0
        if store:
            self._record({"run": {"phase": phase, "hook": 0}})

    def _record(self, record: Record) -> None:
        self.is_torn = True
        self.records.append(record)
        self.state.apply(record)
        self.is_torn = False

    @property
    def _used_ids(self) -> set[str | None]:
        """A call's idempotency key holds the id of its reply, so the id of a removed message is not given again."""
        return self.state.used_ids if self.plan.version > 1 else self.state.message_ids

    def _with_ids(self, messages: list[Any]) -> list[Any]:
        taken = self._used_ids
        return with_ids(messages, taken, f"{self.state.run.id}-", len(taken))
