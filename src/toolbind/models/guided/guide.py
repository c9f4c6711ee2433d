"""One guided step: the model proposes, the rules object, and the model tries again with less to choose from."""

from __future__ import annotations

from typing import Any

from toolbind.models.guided.claims import FalseClaim, Gate, asks_or_declines
from toolbind.models.guided.critic import Critic, Objection
from toolbind.models.guided.evidence import Evidence
from toolbind.models.guided.kinds import is_an_answer
from toolbind.models.guided.language import CHINESE, UNKNOWN, language_label, names_a_language
from toolbind.models.guided.leads import STILL_TO_DO, lead_for
from toolbind.models.guided.prompt import guided_passages
from toolbind.models.guided.writer import Choices, CutOff, Decision, Writer
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.transcript import Call
from toolbind.recovery import RawCall

_TRIES = 5
_NOT_YET = Objection(f"I have not done it yet, and must not say that I have. {STILL_TO_DO}")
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
        self._critic = Critic(writer, self._evidence, self._tools, is_forced=self._is_forced)
        self._passages = guided_passages(request.messages, request.tools, writer.notation, self._evidence.remarks)
        self._language = language_label(self._evidence.questions)
        if names_a_language(self._evidence.instructions):
            self._language = UNKNOWN
        self._thought = self._shown = ""

    def reply(self) -> Reply:
        for tries_left in reversed(range(_TRIES)):
            decision = self._writer.decide(self._passages, self._choices(is_last=not tries_left))
            self._thought = decision.thought
            outcome = self._calls(decision) if decision.tools else self._answer()
            if isinstance(outcome, Reply):
                return outcome
            self._critic.objections.append(outcome)
        self._show(_NOT_DONE.get(self._language, "Sorry, I could not do that."))
        return self.finished("stop", [])

    def finished(self, reason: str, calls: list[RawCall]) -> Reply:
        metadata: dict[str, Any] = {"thought": self._thought}
        if self._critic.objections:
            metadata["objections"] = [objection.thought for objection in self._critic.objections]
        return Reply(self._shown, calls, reason, metadata=metadata)

    def _choices(self, *, is_last: bool) -> Choices:
        barred = {name for objection in self._critic.objections for name in objection.barred}
        barred -= {name for name, tool in self._tools.items() if self._is_forced and is_an_answer(tool)}
        names = [name for name in self._tools if name not in barred and (self._is_forced or not is_last)]
        if self._critic.objections:
            lead, _, must_call = self._critic.objections[-1]
        else:
            lead, must_call = lead_for(self._evidence, self._critic.wants_an_action), False
        may_answer = not (names and (self._is_forced or must_call))
        return Choices(names, may_answer, self._several, lead)

    def _calls(self, decision: Decision) -> Reply | Objection:
        written: list[Call] = []
        kept: list[Call] = []
        objections = []
        for name in decision.tools:
            if kept and name in self._evidence.writes and self._evidence.has_a_condition:
                break  # Whether it is wanted depends on a result.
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
        return self.finished("tool_calls", [RawCall(name, args) for name, args in kept])

    def _answer(self) -> Reply | Objection:
        evidence = self._evidence
        if objection := self._critic.against_answering(self._thought):
            return objection
        held: list[str] = []
        expects_a_call = self._critic.expects_a_call()
        # After any trouble, none of the answer is shown before all of it has passed.
        is_doubtful = bool(self._critic.objections) or evidence.has_failed or expects_a_call
        has_acted = self._critic.may_claim_an_action()
        gate = Gate(held.append if is_doubtful else self._show, evidence.found, has_acted=has_acted)
        try:
            is_whole = self._writer.answer(self._language, gate.take)
            gate.close()
        except FalseClaim:
            return _NOT_YET
        if expects_a_call and not asks_or_declines("".join(held)):
            return _NOT_YET
        self._show("".join(held))
        return self.finished("stop" if is_whole else "length", [])

    def _show(self, text: str) -> None:
        if not self._shown:
            text = text.lstrip()
        self._shown += text
        self._on_delta(text)
