"""One guided step: the model proposes, the rules object, and the model tries again with less to choose from."""

from __future__ import annotations

from datetime import date
from typing import Any, NamedTuple

from toolbind.models.guided import asides
from toolbind.models.guided.claims import FalseClaim, Gate
from toolbind.models.guided.dates import relative_days
from toolbind.models.guided.evidence import Evidence, stands_in, without_examples
from toolbind.models.guided.grounding import Grounding, Lack, is_a_name
from toolbind.models.guided.kinds import (
    Effect,
    date_parameters,
    effect_of,
    is_an_answer,
    is_free_text,
    is_identifier,
    searches,
    shows_a_code,
)
from toolbind.models.guided.language import CHINESE, UNKNOWN, language_label, names_a_language
from toolbind.models.guided.leads import STILL_TO_DO, lead_for
from toolbind.models.guided.prompt import guided_passages
from toolbind.models.guided.records import better_match
from toolbind.models.guided.writer import Choices, CutOff, Decision, Writer
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.transcript import Call, as_json
from toolbind.recovery import RawCall

_TRIES = 5
_UNASKED = "The user has not asked me to change anything."
_LONGEST_MEANING = 60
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
        self._is_forced = choice not in (None, "none")
        self._several = request.options.get("parallel_tool_calls", choice in (None, "required"))
        self._evidence = Evidence(request.messages, request.tools)
        self._writes = self._evidence.writes
        self._passages = guided_passages(request.messages, request.tools, writer.notation, self._evidence.remarks)
        self._language = language_label(self._evidence.questions)
        if names_a_language(self._evidence.instructions):
            self._language = UNKNOWN
        self._thought = self._shown = self._question = ""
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
        if self._objections:
            lead, _, must_call = self._objections[-1]
        else:
            lead, must_call = lead_for(self._evidence, self._wants_an_action), False
        may_answer = not (names and (self._is_forced or must_call))
        return Choices(names, may_answer, self._several, lead)

    def _calls(self, decision: Decision) -> Reply | Objection:
        written: list[Call] = []
        kept: list[Call] = []
        objections = []
        for name in decision.tools:
            if kept and name in self._writes and self._evidence.has_a_condition:
                break  # Whether it is wanted depends on a result.
            if self._is_unasked(name):
                objections.append(Objection(_UNASKED, self._writes))
                break
            if self._evidence.needs_a_clock and date_parameters(self._tools[name]) and not self._is_forced:
                objections.append(self._to_the_clock())
                break
            written.append(Call(name, self._writer.arguments(self._tools[name], written)))
            checked = self._checked(written[-1])
            if isinstance(checked, Objection):
                objections.append(checked)
            elif checked not in kept:
                kept.append(checked)
        if not kept:
            return objections[0]
        return self.finished("tool_calls", [RawCall(name, args) for name, args in kept])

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
                search = None if is_write else self._to_a_search([call])
                return search or self._objection_to(call.name, name, value, lack)
        for name, value in args.items():
            is_a_code = is_identifier(name) or (shows_a_code(str(value)) and not is_free_text(name))
            if is_a_code and (words := better_match(self._evidence, str(value))):
                return self._once_more(call.name, f'{value} is not the one with "{words}". {STILL_TO_DO}')
        call = Call(call.name, args)
        if any(call == done.call for done in self._evidence.done):
            return self._once_more(call.name, f"I have already called {call.name} like that. {STILL_TO_DO}")
        return call

    def _objection_to(self, tool: str, parameter: str, value: object, lack: Lack) -> Objection:
        evidence = self._evidence
        if lack is Lack.TODAY and not evidence.has_read_a_clock:
            return self._to_the_clock()
        if lack is Lack.RIGHT_DATE:
            days = relative_days(evidence.question, evidence.today or date.today())
            meanings = ", ".join(f"{phrase} = {day}" for phrase, day in days.items())
            return self._once_more(tool, f"The {parameter} must be right: {meanings}.")
        if lack is Lack.IDENTIFIER and evidence.has_found_codes and not self._objections:
            return Objection(f"{as_json(value)} is no {parameter} from the results. {STILL_TO_DO}")
        barred = self._writes if tool in self._writes else frozenset([tool])
        if lack is Lack.IDENTIFIER and evidence.unused_readers:
            thought = f"{tool} needs the {parameter}, which I do not know yet, so I look it up with another tool."
            return Objection(thought, barred | set(evidence.clocks), must_call=len(self._objections) < 2)
        schema = self._tools[tool]["parameters"].get("properties", {}).get(parameter, {})
        meaning = without_examples(schema.get("description", "")).strip(" ,，.。")[:_LONGEST_MEANING]
        need = f"{tool} needs the {parameter}, which I must not guess."
        ask = f'I ask the user for "{parameter}: {meaning}".' if meaning else f"I ask the user for the {parameter}."
        if self._question or not evidence.unused_readers:
            return Objection(self._question or f"{need} {ask}", frozenset(self._tools))
        self._question = f"{need} {ask}"
        if tool not in self._writes and evidence.may_act and self._wants_an_action():
            return Objection(f"{need} So I go on without {tool}. {STILL_TO_DO}", barred)
        return Objection(f"{need} If no other tool gives it, {ask}", barred)

    def _to_a_search(self, proposed: list[Call]) -> Objection | None:
        code = self._evidence.unused_code(proposed)
        searchers = {tool["name"] for tool in self._evidence.unused_readers if searches(tool)}
        if not (code and searchers) or self._objections:
            return None
        others = frozenset(self._tools) - searchers
        return Objection(f"I know nothing about {code} yet, so I search for it.", others, must_call=True)

    def _to_the_clock(self) -> Objection:
        others = frozenset(self._tools) - set(self._evidence.clocks)
        return Objection("I must first find out today's date.", others, must_call=True)

    def _once_more(self, tool: str, thought: str) -> Objection:
        """The tool may be right and only its arguments wrong, so it is barred the second time."""
        return Objection(thought, frozenset([tool] if self._objections else []))

    def _is_meant(self, value: str) -> bool:
        source = asides.source_of(self._writer, " ".join(self._evidence.questions), value)
        return is_a_name(source) and stands_in(source, self._evidence.said)

    def _wish(self) -> str:
        evidence = self._evidence
        return "action" if evidence.was_asked_back else asides.wish_in(self._writer, evidence.questions or [""])

    def _wants_an_action(self) -> bool:
        return self._wish() == "action"

    def _is_unasked(self, name: str) -> bool:
        effect = effect_of(self._tools[name])
        if self._is_forced or effect is Effect.READS:
            return False
        return self._wish() == "chat" or (self._wish() == "question" and effect is Effect.CHANGES)

    def _answer(self) -> Reply | Objection:
        evidence = self._evidence
        if evidence.done and (search := self._to_a_search([])):
            return search
        is_giving_up = evidence.done and evidence.may_act and not self._objections
        if is_giving_up and evidence.has_a_fallback and self._wants_an_action():
            return Objection(f"{self._thought} The user gave another choice for this case. {STILL_TO_DO}")
        held: list[str] = []
        is_doubtful = bool(self._objections) or evidence.has_failed  # Then none of it is shown before all has passed.
        has_acted = evidence.acts_in(evidence.done or evidence.earlier)
        gate = Gate(held.append if is_doubtful else self._show, evidence.found, has_acted=has_acted)
        try:
            is_whole = self._writer.answer(self._language, gate.take)
            gate.close()
        except FalseClaim:
            return Objection(f"I have not done it yet, and must not say that I have. {STILL_TO_DO}")
        self._show("".join(held))
        return self.finished("stop" if is_whole else "length", [])

    def _show(self, text: str) -> None:
        if not self._shown:
            text = text.lstrip()
        self._shown += text
        self._on_delta(text)
