"""Calls that a tool makes in the model's place. Each is reviewed, wrapped, counted and traced like any other."""

from __future__ import annotations

import copy
from contextvars import copy_context
from dataclasses import replace
from typing import Any, cast

from toolbind.agent.core.pauses import NOBODY_TO_ASK, read_verdict
from toolbind.agent.core.state import ApprovalRequest, Verdict
from toolbind.agent.core.steps import CallStep, Outcome, ReviewStep
from toolbind.agent.core.updates import record_update
from toolbind.agent.execute.call import CallWork
from toolbind.agent.execute.reduce import ReduceWork
from toolbind.agent.execute.review import ReviewWork
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle
from toolbind.agent.protocol import ToolCallRequest
from toolbind.messages import ToolCall, ToolMessage
from toolbind.tools.command import Command
from toolbind.tools.run.results import CallTrace, ToolResult

_APPROVAL = "approval"


class InnerCallWork(CallWork):
    answer: str = ""
    """The result as the wrappers left it, without the note on an edit."""
    returned: Any = None
    """What the function itself returned."""

    def _message(self, request: ToolCallRequest, result: ToolResult) -> ToolMessage | Command:
        self.returned = result.value
        return super()._message(request, result)

    def _finish(self, given: ToolMessage | Command, trace: CallTrace) -> Outcome:
        outcome = super()._finish(given, trace)
        if outcome.get("messages"):
            self.answer = (given if isinstance(given, ToolMessage) else outcome["messages"][0]).text
        return outcome


class CallChain:
    """They run in turn, so each sees what those before it changed. The outer step's outcome carries it all."""

    def __init__(self, outer: Work) -> None:
        self._outer = outer
        self._state = state = copy.copy(outer.handle.state)
        state.context_changes = state.changes_before(outer.step.id)
        state.values, state.results, state.pending = dict(state.values), {}, []

    def review(self, call: ToolCall) -> Verdict | ApprovalRequest:
        """What is settled about the call, or else what a person must be asked."""
        definition = self._outer.definition
        if not definition.tools[call["name"]].needs_approval:
            return Verdict()
        outcome = copy_context().run(ReviewWork(definition, self._handle(), ReviewStep([call])).run)
        if not outcome["requests"]:
            return outcome["verdicts"].get(call["id"], Verdict())
        if not self._outer.handle.plan.can_pause:
            return Verdict(refusal=NOBODY_TO_ASK, status="rejected")
        return outcome["requests"][0]

    def ask(self, request: ApprovalRequest) -> Verdict:
        """Suspends the outer call, unless a person has decided already."""
        key, suspension = f"{request['id']}/{_APPROVAL}", self._outer.suspension
        if key not in suspension.answers:
            suspension.suspend({key: {"requests": [request]}})
        answer = suspension.answers[key]
        return read_verdict(request, (answer.get("decisions") or [answer])[0])

    def work(self, call: ToolCall, verdict: Verdict) -> InnerCallWork:
        """It must run in contextvars of its own."""
        prefix, answers = f"{call['id']}/", self._outer.suspension.answers
        own = {key.removeprefix(prefix): answer for key, answer in answers.items() if key.startswith(prefix)}
        self._state.verdicts = {call["id"]: {**verdict, "answers": own}}
        step = CallStep(cast("ToolCall", {**call, **verdict.get("edited", {})}), verdict)
        return InnerCallWork(self._outer.definition, self._handle(), step)

    def pass_up(self, call: ToolCall, outcome: Outcome) -> None:
        """Suspend the outer call with the questions of an inner one."""
        self._outer.suspension.suspend({f"{call['id']}/{key}": each for key, each in outcome["questions"].items()})

    def take(self, outcome: Outcome) -> None:
        """Take in what a finished call changed, or what all did before a pause."""
        state, effects = self._state, self._outer.step.effects
        state.context_changes += outcome.get("context", ())
        effects.setdefault("context", []).extend(outcome.get("context", ()))
        for change in outcome.get("changes", ()):
            effects.setdefault("changes", []).append(change)
            state.apply(record_update(self._outer.handle.plan, state, change.get("values", {})))
            if state.pending:
                reduced = copy_context().run(ReduceWork(self._outer.definition, self._handle()).run)
                state.apply({"values": reduced["values"], "pending": []})

    def _handle(self) -> RunHandle:
        return replace(self._outer.handle, state=self._state, parent=self._outer.step, allowance=None, direct=None)
