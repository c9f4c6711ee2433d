"""One guided step: the model proposes, the rules object, and the model tries again with less to choose from."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from toolbind.models.guided import asides
from toolbind.models.guided.claims import FalseClaim, Gate
from toolbind.models.guided.evidence import Evidence, stands_in
from toolbind.models.guided.grounding import Grounding, Lack, is_a_name
from toolbind.models.guided.kinds import is_an_answer, only_reads
from toolbind.models.guided.language import CHINESE, UNKNOWN, language_label, names_a_language
from toolbind.models.guided.prompt import guided_passages
from toolbind.models.guided.writer import Choices, CutOff, Decision, Writer
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.transcript import Call, as_json
from toolbind.recovery import RawCall

_TRIES = 5
_CONDITION = re.compile(
    r"如果|要是|若|假如|的话|否则|不然|就|\b(?:if|unless|otherwise|in case|or else)\b", re.IGNORECASE
)
_NOT_DONE = {CHINESE: "抱歉，这件事我没能完成。"}


class Objection(NamedTuple):
    thought: str
    """Said in the model's own voice, as the start of its next thought."""
    barred: frozenset[str] = frozenset()
    must_call: bool = False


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
        self._writes = frozenset(name for name, tool in self._tools.items() if not only_reads(tool))
        self._is_forced = choice not in (None, "none")
        self._several = request.options.get("parallel_tool_calls", choice in (None, "required"))
        self._evidence = Evidence(request.messages, request.tools)
        self._passages = guided_passages(request.messages, request.tools, writer.notation, self._evidence.remarks)
        self._language = language_label(self._evidence.questions)
        if names_a_language(self._evidence.instructions):
            self._language = UNKNOWN
        self._thought = self._shown = ""
        self._objections: list[Objection] = []

    def reply(self) -> Reply:
        for tries_left in reversed(range(_TRIES)):
            decision = self._writer.decide(self._passages, self._choices(is_last=not tries_left))
            self._thought = decision.thought
            outcome = self._calls(decision) if decision.tools else self._answer()
            if isinstance(outcome, Reply):
                return outcome
            self._objections.append(outcome)
        self._show(_NOT_DONE.get(self._language, "Sorry, I could not do that."))
        return self.finished("stop", [])

    def finished(self, reason: str, calls: list[RawCall]) -> Reply:
        metadata: dict[str, Any] = {"thought": self._thought}
        if self._objections:
            metadata["objections"] = [objection.thought for objection in self._objections]
        return Reply(self._shown, calls, reason, metadata=metadata)

    def _choices(self, *, is_last: bool) -> Choices:
        barred = {name for objection in self._objections for name in objection.barred}
        names = [name for name in self._tools if name not in barred and (self._is_forced or not is_last)]
        latest = self._objections[-1] if self._objections else Objection("")
        may_answer = not (names and (self._is_forced or latest.must_call))
        return Choices(names, may_answer, self._several, latest.thought)

    def _calls(self, decision: Decision) -> Reply | Objection:
        written: list[Call] = []
        kept: list[Call] = []
        objections = []
        for name in decision.tools:
            if kept and name in self._writes and _CONDITION.search(self._evidence.question):
                break  # Whether it is wanted depends on a result.
            written.append(Call(name, self._writer.arguments(self._tools[name], written)))
            checked = self._checked(written[-1])
            if isinstance(checked, Objection):
                objections.append(checked)
            elif checked not in kept:
                kept.append(checked)
        if not kept:
            return objections[0]
        return self.finished("tool_calls", [RawCall(name, json.dumps(args, ensure_ascii=False)) for name, args in kept])

    def _checked(self, call: Call) -> Call | Objection:
        """The call without the optional values that were made up, or what is wrong with it."""
        tool = self._tools[call.name]
        is_write = call.name in self._writes
        if self._is_forced and (is_an_answer(tool) or (len(self._tools) == 1 and not is_write)):
            return call
        grounding = Grounding(self._evidence, tool, self._is_meant)
        args = {}
        for name, value in call.args.items():
            schema = tool["parameters"].get("properties", {}).get(name)
            lack = next(grounding.lacks(name, value, schema if isinstance(schema, dict) else {}), None)
            if lack is None:
                args[name] = value
            elif name in tool["parameters"].get("required", ()) or lack in (Lack.TODAY, Lack.RIGHT_DATE):
                return self._objection_to(call.name, name, lack)
        call = Call(call.name, args)
        if any(call == done.call for done in self._evidence.done):
            return self._once_more(call.name, f"I have already called {call.name} with {as_json(args)}.")
        if is_write and not self._is_forced and not self._is_asked_for():
            return Objection("The user has not asked me to change anything.", self._writes)
        return call

    def _objection_to(self, tool: str, parameter: str, lack: Lack) -> Objection:
        evidence = self._evidence
        if lack is Lack.TODAY and not any(done.call.name in evidence.clocks for done in evidence.done):
            others = frozenset(self._tools) - set(evidence.clocks)
            return Objection("I must first find out today's date.", others, must_call=True)
        if lack is Lack.RIGHT_DATE:
            meanings = [remark for remark in evidence.remarks.values() if remark]
            return self._once_more(tool, f"The {parameter} must be right: {meanings[-1]}.")
        barred = self._writes | {tool}
        if lack is Lack.IDENTIFIER and evidence.can_look_up:
            thought = f"{tool} needs the {parameter}, which I do not know yet, so I look it up with another tool."
            return Objection(thought, barred | set(evidence.clocks), must_call=not self._objections)
        return Objection(f"{tool} needs the {parameter}, which I have not been told, and must not guess.", barred)

    def _once_more(self, tool: str, thought: str) -> Objection:
        """The tool may be right and only its arguments wrong, so it is barred the second time."""
        return Objection(thought, frozenset([tool] if self._objections else []))

    def _is_meant(self, value: str) -> bool:
        source = asides.source_of(self._writer, " ".join(self._evidence.questions), value)
        return is_a_name(source) and stands_in(source, self._evidence.said)

    def _is_asked_for(self) -> bool:
        evidence = self._evidence
        return evidence.was_asked_back or asides.wants_an_action(self._writer, evidence.questions or [""])

    def _answer(self) -> Reply | Objection:
        evidence = self._evidence
        recent = evidence.done or evidence.earlier
        has_acted = any(done.call.name in self._writes and not done.failed for done in recent)
        gate = Gate(self._show, evidence.found, has_acted=has_acted)
        try:
            is_whole = self._writer.answer(self._language, gate.take)
            gate.close()
        except FalseClaim:
            return Objection("I have not done it yet, and must not say that I have.")
        return self.finished("stop" if is_whole else "length", [])

    def _show(self, text: str) -> None:
        if not self._shown:
            text = text.lstrip()
        self._shown += text
        self._on_delta(text)
