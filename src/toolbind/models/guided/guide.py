"""One guided step: the model proposes, the rules object, and the model tries again with less to choose from."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from toolbind.models.guided.answers import NOT_YET, AnswerCritic
from toolbind.models.guided.asides import Asides
from toolbind.models.guided.claims import FalseClaim, Gate
from toolbind.models.guided.coverage import further_reads, planned
from toolbind.models.guided.critic import UNASKED, Critic
from toolbind.models.guided.evidence import Evidence
from toolbind.models.guided.leads import lead_for
from toolbind.models.guided.planning import review
from toolbind.models.guided.prompt import guided_passages
from toolbind.models.guided.reading.kinds import is_an_answer
from toolbind.models.guided.reading.language import CHINESE, UNKNOWN, language_label, names_a_language
from toolbind.models.guided.reading.plan import plan_in
from toolbind.models.guided.tries import Tries
from toolbind.models.guided.writer import MOST_CALLS, Choices, CutOff, Decision, Objection, Writer
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.transcript import Call
from toolbind.recovery import RawCall

_TRIES = 5
_NOT_DONE = {CHINESE: "抱歉，这件事我没能完成。"}


def guided_reply(writer: Writer, request: Request, on_delta: OnDelta) -> Reply:
    guide = _Guide(writer, request, on_delta)
    try:
        return guide.reply()
    except CutOff as cut:
        return guide.finished("length", [RawCall(cut.name, cut.text)])


class _Guide:
    def __init__(self, writer: Writer, request: Request, on_delta: OnDelta) -> None:
        choice = request.tool_choice
        self._writer, self._on_delta = writer, on_delta
        self._tools = {tool["name"]: tool for tool in request.tools if choice in (None, "required", tool["name"])}
        self._is_forced = choice not in (None, "none")
        self._several = request.options.get("parallel_tool_calls", choice in (None, "required"))
        self._evidence = Evidence(request.messages, request.tools)
        self._asides = Asides(writer, self._evidence)
        self._tries = Tries(self._evidence, self._tools, self._asides)
        self._critic = Critic(self._tries, is_forced=self._is_forced)
        self._passages = guided_passages(request.messages, request.tools, writer.notation, self._evidence.remarks)
        self._language = language_label(self._evidence.questions)
        if names_a_language(self._evidence.instructions):
            self._language = UNKNOWN
        self._thought = self._plan = self._shown = ""

    def reply(self) -> Reply:
        for tries_left in reversed(range(_TRIES)):
            decision = self._writer.decide(self._passages, self._choices(is_last=not tries_left))
            self._thought = decision.thought
            outcome = self._against_the_plan(decision) or (self._calls(decision) if decision.tools else self._answer())
            if isinstance(outcome, Reply):
                return outcome
            self._tries.objections.append(outcome)
        self._show(_NOT_DONE.get(self._language, "Sorry, I could not do that."))
        return self.finished("stop", [])

    def finished(self, reason: str, calls: list[RawCall]) -> Reply:
        metadata: dict[str, Any] = {"thought": self._thought}
        if self._tries.objections:
            metadata["objections"] = [objection.thought for objection in self._tries.objections]
        return Reply(self._shown, calls, reason, metadata=metadata)

    def _choices(self, *, is_last: bool) -> Choices:
        barred = {name for objection in self._tries.objections for name in objection.barred}
        barred -= {name for name, tool in self._tools.items() if self._is_forced and is_an_answer(tool)}
        names = [name for name in self._tools if name not in barred and (self._is_forced or not is_last)]
        if self._tries.objections:
            lead, _, must_call = self._tries.objections[-1]
            if not lead.startswith(UNASKED):
                lead = f"{self._plan} {lead}".lstrip()
        else:
            lead, must_call = lead_for(self._evidence, self._asides.wants_an_action), False
        may_answer = not (names and (self._is_forced or must_call))
        return Choices(names, may_answer, self._several, lead)

    def _against_the_plan(self, decision: Decision) -> Objection | None:
        if self._tries.objections or self._evidence.done or self._is_forced:
            return None
        self._plan, objection = review(self._evidence, self._tools, decision)
        self._evidence.plan = plan_in(self._plan, self._tools)
        return objection

    def _calls(self, decision: Decision) -> Reply | Objection:
        written: list[Call] = []
        kept: list[Call] = []
        objections = []
        for name in self._with_planned(decision):
            if kept and self._must_wait(name, kept):
                break
            if objection := self._critic.against_tool(name):
                objections.append(objection)
                break
            written.append(Call(name, self._writer.arguments(self._tools[name], written)))
            checked = self._critic.checked(written[-1])
            if isinstance(checked, Objection):
                objections.append(checked)
            elif checked not in kept:
                kept.append(checked)
        if not kept:
            return objections[0]
        if self._several and not (objections or self._evidence.done or self._evidence.has_a_fallback):
            with suppress(CutOff):
                kept += further_reads(self._evidence, self._tools, kept, partial(self._one_more, written))
        return self.finished("tool_calls", [RawCall(name, args) for name, args in kept])

    def _must_wait(self, name: str, calls: list[Call]) -> bool:
        """Whether a change may depend on the result of one of the step's other calls."""
        evidence = self._evidence
        follows_a_lookup = "first" in self._thought and any(call.name not in evidence.writes for call in calls)
        return name in evidence.writes and (evidence.has_a_condition or follows_a_lookup)

    def _with_planned(self, decision: Decision) -> list[str]:
        if not self._several or self._tries.objections:
            return list(decision.tools)
        plan = plan_in(decision.thought, self._tools)
        return [*decision.tools, *planned(self._evidence, self._tools, plan, decision.tools)][:MOST_CALLS]

    def _one_more(self, written: list[Call], name: str) -> Call | None:
        may_change = name in self._evidence.writes and self._asides.wants_an_action()
        if may_change or len(written) >= MOST_CALLS or self._critic.against_tool(name):
            return None
        written.append(Call(name, self._writer.arguments(self._tools[name], written)))
        checked = self._critic.checked(written[-1])
        return None if isinstance(checked, Objection) else checked

    def _answer(self) -> Reply | Objection:
        critic = AnswerCritic(self._tries)
        if objection := critic.against_answering(self._thought):
            return objection
        held: list[str] = []
        is_doubtful = critic.is_doubtful()
        has_acted = critic.may_claim_an_action()
        gate = Gate(held.append if is_doubtful else self._show, self._evidence, has_acted=has_acted)
        try:
            is_whole = self._writer.answer(self._language, gate.take)
            gate.close()
        except FalseClaim:
            return NOT_YET
        if is_doubtful and (objection := critic.against("".join(held))):
            return objection
        self._show("".join(held))
        return self.finished("stop" if is_whole else "length", [])

    def _show(self, text: str) -> None:
        if not self._shown:
            text = text.lstrip()
        self._shown += text
        self._on_delta(text)
