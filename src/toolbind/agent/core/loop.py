"""The one loop. It does no I/O: it says which steps come next, and takes in their outcomes.

    before_agent → before_model → model → after_model → review → tools → before_model → …
                                                          │        ↕
                                                          ├───→ paused
                                                          └→ after_agent → done

A driver calls `next_steps`, stores `records`, starts the steps, and hands each outcome to `take`, until `over`.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NoReturn, cast

from toolbind.agent.core.edits import apply_edit, fork, update_beside_answer
from toolbind.agent.core.inputs import Input, NewTurn, StateEdit
from toolbind.agent.core.journal import NOT_RUN, OUTCOME_UNKNOWN, ThreadJournal
from toolbind.agent.core.pauses import NOBODY_TO_ASK, REJECTED, SUSPENDED_STEP, held_calls, interrupts_of, read_answers
from toolbind.agent.core.rounds import RepeatWatch, check_no_clash, check_one_writer, unblocked_calls
from toolbind.agent.core.state import AFTER_HOOKS, ContextChange, HookPhase, Pause, Phase, Record, State, Verdict
from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, Outcome, Plan, ReduceStep, ReviewStep, Step
from toolbind.agent.core.stored_context import check_storable
from toolbind.agent.core.updates import record_update, record_values, without_resent
from toolbind.errors import InvalidUpdateError, RunCancelledError, RunLimitError, RunStateError, StructuredOutputError
from toolbind.messages import BaseMessage, InvalidToolCall, RemoveMessage, ToolCall, ToolMessage
from toolbind.tools.command import Command, read_update

UNKNOWN: Verdict = {"refusal": OUTCOME_UNKNOWN, "status": "unknown"}
MAX_BAD_ANSWERS = 3
_MAX_IDLE_JUMPS = 100


class Loop(ThreadJournal):
    def __init__(self, plan: Plan, state: State, clock: Callable[[], float] = time.time) -> None:
        super().__init__(plan, state, clock)
        self._running: dict[str, list[str]] = {}
        """Each call that is under way, with the finished calls whose changes to the context it has seen."""
        self._turn_id = ""
        self._pauses_made = 0
        self._repeats = RepeatWatch()
        self._idle_jumps = 0
        self._last_node = ""
        self._passes_breakpoint = False
        self._only_edits = False

    @property
    def over(self) -> bool:
        return (self.state.run.phase in ("paused", "done") or self._only_edits) and not self.state.pending

    def accept(self, input: Input, turn_id: str, checkpoint_id: str | None = None) -> None:
        """`turn_id` is new for each input. A question's becomes the id of its run."""
        self._turn_id = turn_id
        if checkpoint_id:
            fork(self, checkpoint_id, input, turn_id)
        if isinstance(input, StateEdit):
            self._only_edits = True
            apply_edit(self, input, turn_id)
            return
        if isinstance(input, NewTurn):
            self._begin(*input)
            return
        if not self.state.run.id and (input is None or input.resume is None):
            raise RunStateError("This thread is empty, so there is nothing to resume. Is the thread_id right?")
        if self.state.run.phase != "done":
            self._check_context_is_stored()
        record = update_beside_answer(self, *read_update(input.update)) if input and input.update else {}
        if input is not None and input.resume is not None:
            self._take_answers(input, record)
            return
        self._passes_breakpoint = self.state.is_at_callers_point and self.state.run.phase != "tools"
        if record:
            self.record(record)
        if self.state.run.phase == "paused":
            self._pass_breakpoints()

    def _begin(self, messages: list[BaseMessage], values: dict[str, Any]) -> None:
        """Start on a new question. Whatever an earlier run left pending does not run."""
        state = self.state
        record_update(self.plan, state, values)  # Bad values are refused before anything changes.
        if state.run.phase != "done":
            self.abandon_calls(REJECTED if state.run.phase == "paused" else NOT_RUN)
        self.settle()
        if self.plan.version > 1:
            messages = without_resent(state.messages, messages)
        self.record(self.record_input(messages, values, self._turn_id))

    def _take_answers(self, command: Command, record: Record) -> None:
        run = self.state.run
        verdicts, unanswered = read_answers(self.state, command.resume)
        record["run"] = {"phase": run.resume_at, "pauses": unanswered}
        if answers := verdicts.pop(SUSPENDED_STEP, None):
            record["run"]["suspended"] = {**run.suspended, **answers}
        self.record({**record, "verdicts": verdicts})

    def _pass_breakpoints(self) -> None:
        run = self.state.run
        questions = [pause for pause in run.pauses if not pause.get("is_breakpoint")]
        if len(questions) == len(run.pauses):
            self.updates.append(("__interrupt__", interrupts_of(run)))
            return
        self._passes_breakpoint = run.resume_at != "tools"  # There, it is an inner agent's.
        self.record({"run": {"phase": run.resume_at, "pauses": questions}})

    def stop(self) -> None:
        """Leave a valid history after an error or a cancellation. The thread can still be resumed."""
        is_at_rest = self.state.run.phase in ("paused", "done") or self._only_edits
        if not (is_at_rest or self.is_torn) and self.abandon_calls(NOT_RUN):
            self._go("before_model")
            with suppress(InvalidUpdateError):  # The first error is the one to report.
                self.settle()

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
            if self.state.pending:
                self.settle()
                if self.state.pending:
                    return [ReduceStep()]
            elif run.phase == "tools":
                if (steps := self._start_calls()) or self._running:
                    return steps
                if run.pauses:
                    self._pause(run.pauses, "tools")
                else:
                    self._close_round()
            elif run.pauses:
                self._pause(run.pauses, run.phase)
            elif run.phase == "model":
                self._check_limits()
                if not self._stops_before(self.plan.model_node):
                    return [ModelStep()]
            elif run.phase == "review":
                if calls := self._route_reply():
                    return [ReviewStep(calls)]
            else:
                phase = cast("HookPhase", run.phase)
                if run.hook >= len(self.plan.hooks[phase]):
                    self._go(AFTER_HOOKS[phase], store=phase == "after_agent")
                elif not self._stops_before(self.plan.hook_node(phase, run.hook)):
                    return [HookStep(phase, run.hook)]
        return []

    def take(self, step: Step, outcome: Outcome) -> None:
        record: Record = {}
        for part in ("context", "verdicts"):
            if outcome.get(part):
                record[part] = outcome[part]
        if "spent" in outcome:
            self.count_spent(outcome["spent"])
        if isinstance(step, CallStep | ModelStep | ReviewStep):
            self._idle_jumps = 0
        elif "jump_to" in outcome:
            self._idle_jumps += 1
        if "questions" in outcome:
            self._take_suspension(step, outcome)
        elif isinstance(step, CallStep):
            self._take_result(step, outcome, record)
        elif isinstance(step, ModelStep):
            self._take_reply(outcome, record)
        elif isinstance(step, HookStep):
            self._take_hook(step, outcome, record)
        elif isinstance(step, ReviewStep):
            self._take_review(outcome, record)
        else:
            self._take_reduced(outcome)

    def _take_reply(self, outcome: Outcome, record: Record) -> None:
        self._last_node = record["node"] = self.plan.model_node
        record["add"] = self.with_ids(outcome["messages"])
        record["run"] = {"phase": "after_model", "hook": 0, "model_calls": self.state.run.model_calls + 1}
        if "values" in outcome:
            record["values"] = outcome["values"]
        if "changes" in outcome:
            record["pending"] = outcome["changes"]
        self.record(record)
        update = {"messages": record["add"], **outcome.get("values", {}), **_values_in(outcome)}
        self.updates.append((self.plan.model_node, update))
        self.settle()

    def _take_reduced(self, outcome: Outcome) -> None:
        values = outcome["values"]
        self.record({**record_values(self.state.values, values, values), "pending": []})
        self.updates.append(("", None))
        if "problem" in outcome:
            raise InvalidUpdateError(outcome["problem"])

    def _take_hook(self, step: HookStep, outcome: Outcome, record: Record) -> None:
        self._last_node = record["node"] = self.plan.hook_node(step.phase, step.position)
        update = dict(outcome.get("values", {}))
        record.update(record_update(self.plan, self.state, update, _values_in(outcome)))
        if messages := outcome.get("messages"):
            record.update(self.merged(messages))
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
            self.abandon_calls(NOT_RUN, skip=answered)
            record.update(self.merged(messages or ()))
        self.record(record)
        self.updates.append((record["node"], update or None))
        if self._idle_jumps > _MAX_IDLE_JUMPS:  # As when one hook ends the run at a limit, and another asks again.
            self._hit_limit(f"Hooks jumped {_MAX_IDLE_JUMPS} times with no model or tool call in between.")

    def _route_reply(self) -> list[ToolCall]:
        """Choose what follows a reply. Returns the calls to review, if that comes first."""
        state, run = self.state, self.state.run
        reply, _ = state.last_reply()
        open_calls = state.open_calls()
        names = {call["name"] for call in (*reply.tool_calls, *reply.invalid_tool_calls)} if reply else set()
        has_answer = state.values.get("structured_response") is not None
        unanswered = self.plan.structured and not has_answer
        if reply and open_calls:
            self._check_recursion_limit()
            if self._stops_before("tools"):
                return []
            calls = [call for call in reply.tool_calls if call["id"] in open_calls and call["id"] not in state.verdicts]
            if to_review := [call for call in calls if call["name"] in self.plan.reviewed]:
                return to_review
            self._go("tools", store=False)
        elif unanswered and (not names or not names.isdisjoint([self.plan.structured, *self.plan.other_answers])):
            self.record({"run": {"phase": "before_model", "hook": 0, "bad_answers": run.bad_answers + 1}})
            if run.bad_answers > MAX_BAD_ANSWERS:
                self.record({"run": {"bad_answers": 0}})
                raise StructuredOutputError(
                    f"The model gave no answer that fits response_format in {MAX_BAD_ANSWERS + 1} tries. "
                    f"It was last told: {state.messages[-1].text:.300}"
                )
        elif names and not (has_answer and (self.plan.structured or self.plan.version > 1)):
            self._close_round()  # Hooks answered every call.
        else:
            self._go("after_agent", store=False)
        return []

    def _take_review(self, outcome: Outcome, record: Record) -> None:
        requests = outcome.get("requests", [])
        if not self.plan.can_pause:
            refusal: Verdict = {"refusal": NOBODY_TO_ASK, "status": "rejected"}
            record["verdicts"] = {**record.get("verdicts", {}), **{request["id"]: refusal for request in requests}}
            requests = []
        together = [request for request in requests if not request.get("per_call")]
        groups = [together, *([request] for request in requests if request.get("per_call"))]
        pauses: list[Pause] = [{"id": self._new_pause_id(), "requests": group} for group in groups if group]
        if together:
            self._pause(pauses, "tools", record)
        else:
            self.record({**record, "run": {"phase": "tools", "pauses": pauses}})

    def _take_suspension(self, step: Step, outcome: Outcome) -> None:
        """The run pauses once the other calls have gone as far as they can."""
        run = self.state.run
        asked = outcome["questions"].items()
        pauses = [cast("Pause", {**question, "id": self._new_pause_id(), "key": key}) for key, question in asked]
        if not isinstance(step, CallStep):
            suspended = {**run.suspended, "memo": outcome["memo"]}
            self.record({"run": {"phase": run.phase, "hook": run.hook, "pauses": pauses, "suspended": suspended}})
            return
        call_id = step.call["id"]
        for pause in pauses:
            pause["call"] = call_id
        verdicts: dict[str, Verdict] = {call_id: {"memo": outcome["memo"]}}
        self.record({"verdicts": verdicts, "suspended": call_id, "run": {"pauses": [*run.pauses, *pauses]}})
        del self._running[call_id]

    def _stops_before(self, node: str) -> bool:
        """Pause, if there is a breakpoint here that the run has not been told to pass."""
        run, is_breakpoint = self.state.run, node in self.plan.stop_before or self._last_node in self.plan.stop_after
        passes, self._passes_breakpoint, self._last_node = self._passes_breakpoint, False, ""
        if passes or run.suspended or not is_breakpoint:
            return False
        self._pause([{"id": self._new_pause_id(), "is_breakpoint": True}], run.phase)
        return True

    def _pause(self, pauses: list[Pause], resume_at: Phase, record: Record | None = None) -> None:
        record = record or {}
        self._check_context_is_stored(record.get("context", ()))
        run = {"phase": "paused", "pauses": pauses, "resume_at": resume_at, "hook": self.state.run.hook}
        self.record({**record, "run": run})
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
        waiting = held_calls(state.run.pauses)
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
            self.record({"started": starting, "run": {"phase": "tools"}})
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
        [record["result"]] = self.with_ids([result])
        shown: list[BaseMessage] = [record["result"]]
        if "changes" in outcome:
            record["changes"] = outcome["changes"]
            more = [message for change in outcome["changes"] for message in change.get("messages", ())]
            for number, message in enumerate(more):
                message.id = message.id or f"{record['result'].id}-{number}"
            shown += [message for message in more if not isinstance(message, RemoveMessage)]
        self.record(record)
        seen = self._running.pop(call_id)
        self.updates.append(("tools", {"messages": shown, **_values_in(outcome)}))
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
        held = list(self.state.held_changes.values())
        if any(change.get("ends_run") for changes in held for change in changes):
            run.update(phase="after_agent", reason="return_direct")
        if self.plan.one_round:
            run.update(phase="done", reason="return_direct")
        self._last_node = "tools"
        self.record({"close_round": True, "node": "tools", "run": run})
        self._repeats.close_round()
        self.updates.append(("", None))
        self.settle()
        check_one_writer(self.plan, held)
        if self.plan.recursion_limit is None and run["tool_rounds"] > self.plan.max_steps:
            self._hit_limit(f"Middleware sent the run to its tools more than max_steps={self.plan.max_steps} times.")

    def _check_limits(self) -> None:
        plan, run = self.plan, self.state.run
        if self._repeats.stale_rounds >= plan.max_repeats:
            self._hit_limit(
                f"The model repeated the same calls, with the same results, {plan.max_repeats} times in a row. "
                "If a tool is meant to be polled, declare it with polling=True."
            )
        if plan.recursion_limit is None and run.model_calls + run.delegated_calls >= plan.max_steps:
            self._hit_limit(f"The run made max_steps={plan.max_steps} model calls without an answer. Raise max_steps.")
        self._check_recursion_limit()

    def _check_recursion_limit(self) -> None:
        limit, run = self.plan.recursion_limit, self.state.run
        if limit is not None and run.model_calls + run.tool_rounds >= limit:
            self._hit_limit(f"The run took recursion_limit={limit} steps without an answer. Raise it in the config.")

    def _hit_limit(self, message: str) -> NoReturn:
        self.record({"run": {"model_calls": 0, "delegated_calls": 0, "tool_rounds": 0}})  # Resuming starts anew.
        raise RunLimitError(message)

    def _go(self, phase: Phase, *, store: bool = True) -> None:
        """A move that a resumed run would make again by itself need not be stored."""
        self.state.run.phase, self.state.run.hook = phase, 0
        if store:
            self.record({"run": {"phase": phase, "hook": 0}})


def _values_in(outcome: Outcome) -> dict[str, Any]:
    return {key: value for change in outcome.get("changes", ()) for key, value in change.get("values", {}).items()}
