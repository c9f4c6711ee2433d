"""The one loop. It does no I/O: it says which steps come next, and takes in their outcomes.

    before_agent → before_model → model → after_model → review → tools → before_model → …
                                                          ├→ paused → tools
                                                          └→ after_agent → done

A driver calls `next_steps`, stores `records`, starts the steps, and hands each outcome to `take`, until `over`.
"""

from __future__ import annotations

from typing import Any, NoReturn, cast

from toolbind.agent.core.accumulation import accumulate
from toolbind.agent.core.history import merge, with_ids
from toolbind.agent.core.inputs import Input, Question
from toolbind.agent.core.pauses import NOBODY_TO_ASK, REJECTED, interrupt_of, read_decisions
from toolbind.agent.core.repeats import RepeatWatch
from toolbind.agent.core.state import HookPhase, Phase, Record, State, Verdict
from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, Outcome, Plan, ReviewStep, Step
from toolbind.errors import ConfigurationError, RunCancelledError, RunLimitError, StructuredOutputError
from toolbind.messages import BaseMessage, InvalidToolCall, ToolCall, ToolMessage

OUTCOME_UNKNOWN = (
    "This call was interrupted while it ran, so its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
NOT_RUN = "This call did not run, because the run was stopped first."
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
        self._running: set[str] = set()
        self._repeats = RepeatWatch()
        self._idle_jumps = 0

    @property
    def over(self) -> bool:
        return self.state.run.phase in ("paused", "done")

    def accept(self, input: Input, run_id: str) -> None:
        if isinstance(input, Question):
            self._begin(run_id, *input)
        elif input is not None:
            self._decide(input.resume)
        else:
            self._resume()

    def _begin(self, run_id: str, messages: list[BaseMessage], values: dict[str, Any]) -> None:
        """Start on a new question. Whatever an earlier run left pending does not run."""
        values = accumulate(self.plan.accumulated, self.state.values, values)
        if self.state.run.phase != "done":
            self._abandon_calls(REJECTED if self.state.run.phase == "paused" else NOT_RUN)
        record = merge(self.state, messages, run_id)
        record["begin"] = run_id
        if values:
            record["values"] = values
        self._record(record)

    def _decide(self, resume: Any) -> None:
        """Go on from a pause, with a person's decisions."""
        self._record({"verdicts": read_decisions(self.state.run, resume), "run": {"phase": "tools", "requests": []}})

    def _resume(self) -> None:
        """Go on from wherever the thread stopped."""
        if not self.state.run.id:
            raise ConfigurationError("This thread is empty, so there is nothing to resume. Is the thread_id right?")
        if self.state.run.phase == "paused":
            self.updates.append(("__interrupt__", (interrupt_of(self.state.run),)))

    def stop(self) -> None:
        """Leave a valid history after an error or a cancellation. The thread can still be resumed."""
        if not self.over and self._abandon_calls(NOT_RUN):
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
        self._idle_jumps = self._idle_jumps + ("jump_to" in outcome) if isinstance(step, HookStep) else 0
        if isinstance(step, CallStep):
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
        update = dict(outcome.get("values", {}))
        if update:
            record["values"] = accumulate(self.plan.accumulated, self.state.values, update)
        if messages := outcome.get("messages"):
            record.update(merge(self.state, messages, self.state.run.id))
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
            record.update(merge(self.state, messages or (), self.state.run.id))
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
            record["run"] = {"phase": "paused", "requests": requests}
        else:
            refusals: dict[str, Verdict] = {request["id"]: {"refusal": NOBODY_TO_ASK} for request in requests}
            record["verdicts"] = {**record.get("verdicts", {}), **refusals}
            record["run"] = {"phase": "tools"}
        self._record(record)
        if self.over:
            self._resume()

    def _start_calls(self) -> list[Step]:
        state = self.state
        steps: list[Step] = []
        starting = []
        for call_id, call in state.open_calls().items():
            if len(self._running) >= self.plan.max_parallel_calls:
                break
            if call_id not in state.results and call_id not in self._running:
                step = self._call_step(call)
                steps.append(step)
                self._running.add(call_id)
                if "refusal" not in step.verdict and "response" not in step.verdict:
                    starting.append(call_id)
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
        if call["id"] in self.state.started and call["name"] not in self.plan.idempotent:
            verdict = {"refusal": OUTCOME_UNKNOWN}
        return CallStep(call, verdict)

    def _take_result(self, step: CallStep, outcome: Outcome, record: Record) -> None:
        result = cast("ToolMessage", outcome["messages"][0])
        if step.call["name"] not in self.plan.polling:
            result = self._repeats.watch(step.call, result)
        [record["result"]] = self._with_ids([result])
        self._record(record)
        self._running.discard(step.call["id"])
        self.updates.append(("tools", {"messages": [record["result"]]}))
        if not self._running and self.state.open_calls().keys() <= self.state.results.keys():
            self._close_round()

    def _close_round(self) -> None:
        results = [result for result, _ in self.state.results.values()]
        run: dict[str, Any] = {"phase": "before_model", "hook": 0, "tool_rounds": self.state.run.tool_rounds + 1}
        if results and all(r.name in self.plan.return_direct and r.status == "success" for r in results):
            run.update(phase="after_agent", reason="return_direct")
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
                text = OUTCOME_UNKNOWN if call_id in state.started else str(call.get("error") or why)
                result = ToolMessage(text, tool_call_id=call_id, name=call["name"], status="error")
                self._record({"result": self._with_ids([result])[0]})
        if open_calls:
            self._record({"close_round": True, "run": {"phase": "before_model", "hook": 0, "requests": []}})
        return bool(open_calls)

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
        self.state.apply(record)
        self.records.append(record)

    def _with_ids(self, messages: list[Any]) -> list[Any]:
        taken = self.state.message_ids
        return with_ids(messages, taken, f"{self.state.run.id}-", len(taken))
