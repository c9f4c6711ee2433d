"""The rules that a proposed call or answer must pass, and what the model is told when it does not."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import NamedTuple

from toolbind.models.guided import asides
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
    names_a_change,
    searches,
    shows_a_code,
)
from toolbind.models.guided.leads import STILL_TO_DO
from toolbind.models.guided.records import better_match
from toolbind.models.guided.writer import Spec, Writer
from toolbind.models.transcript import Call, as_json

_LONGEST_MEANING = 60
_WORD = re.compile("[A-Z][a-z]+")
_FULL_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")
_WANTS_ENGLISH = re.compile(r"english|pinyin|英文|拼音", re.IGNORECASE)


class Objection(NamedTuple):
    thought: str
    """Said in the model's own voice, as the start of its next thought."""
    barred: frozenset[str] = frozenset()
    must_call: bool = False


class Critic:
    """Judges the tries of one step. `objections` holds those that the model has been given."""

    def __init__(self, writer: Writer, evidence: Evidence, tools: Mapping[str, Spec], *, is_forced: bool) -> None:
        self._writer, self._evidence, self._tools, self._is_forced = writer, evidence, tools, is_forced
        self._writes = evidence.writes
        self._question = ""  # For the user, about the first detail that was missing.
        self._sources: dict[str, str] = {}
        self.objections: list[Objection] = []

    def against_tool(self, name: str) -> Objection | None:
        """Asked before any arguments are written."""
        if self._is_forced:
            return None
        effect = effect_of(self._tools[name])
        wish = "action" if effect is Effect.READS else self._wish
        if wish == "chat" or (wish == "question" and effect is Effect.CHANGES):
            return Objection("The user has not asked me to change anything.", self._writes)
        if self._evidence.needs_a_clock and date_parameters(self._tools[name]):
            return self._to_the_clock()
        return None

    def checked(self, call: Call) -> Call | Objection:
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
                args[name] = self._as_the_user_wrote(value, schema) if is_write else value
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

    def against_answering(self, thought: str) -> Objection | None:
        evidence = self._evidence
        if self.objections or not evidence.done:
            return None
        if evidence.may_act and evidence.has_a_fallback and self.wants_an_action():
            return Objection(f"{thought} The user gave another choice for this case. {STILL_TO_DO}")
        return self._to_a_search([])

    def expects_a_call(self) -> bool:
        """Whether an answer at this point, unless it asks or declines, would only pretend."""
        evidence = self._evidence
        is_first_try = not (evidence.done or self.objections)
        return is_first_try and evidence.may_act and names_a_change(evidence.question) and self.wants_an_action()

    def may_claim_an_action(self) -> bool:
        """An earlier turn's action may be mentioned, but not in reply to a request for a new one."""
        evidence = self._evidence
        if evidence.done:
            return evidence.has_acted
        return evidence.acts_in(evidence.earlier) and not self.wants_an_action()

    def wants_an_action(self) -> bool:
        return self._wish == "action"

    def _objection_to(self, tool: str, parameter: str, value: object, lack: Lack) -> Objection:
        evidence = self._evidence
        if lack is Lack.TODAY and not evidence.has_read_a_clock:
            return self._to_the_clock()
        if lack is Lack.RIGHT_DATE:
            days = relative_days(evidence.question, evidence.today or date.today())
            meanings = ", ".join(f"{phrase} = {day}" for phrase, day in days.items())
            return self._once_more(tool, f"The {parameter} must be right: {meanings}.")
        if lack is Lack.IDENTIFIER and evidence.has_found_codes and not self.objections:
            return Objection(f"{as_json(value)} is no {parameter} from the results. {STILL_TO_DO}")
        barred = self._writes if tool in self._writes else frozenset([tool])
        if lack is Lack.IDENTIFIER and evidence.unused_readers:
            thought = f"{tool} needs the {parameter}, which I do not know yet, so I look it up with another tool."
            return Objection(thought, barred | set(evidence.clocks), must_call=len(self.objections) < 2)
        schema = self._tools[tool]["parameters"].get("properties", {}).get(parameter, {})
        meaning = without_examples(schema.get("description", "")).strip(" ,，.。")[:_LONGEST_MEANING]
        need = f"{tool} needs the {parameter}, which I must not guess."
        ask = f'I ask the user for "{parameter}: {meaning}".' if meaning else f"I ask the user for the {parameter}."
        if self._question or not evidence.unused_readers:
            return Objection(self._question or f"{need} {ask}", frozenset(self._tools))
        self._question = f"{need} {ask}"
        if tool not in self._writes and evidence.may_act and self.wants_an_action():
            return Objection(f"{need} So I go on without {tool}. {STILL_TO_DO}", barred)
        return Objection(f"{need} If no other tool gives it, {ask}", barred)

    def _to_a_search(self, proposed: list[Call]) -> Objection | None:
        code = self._evidence.unused_code(proposed)
        searchers = {tool["name"] for tool in self._evidence.unused_readers if searches(tool)}
        if not (code and searchers) or self.objections:
            return None
        others = frozenset(self._tools) - searchers
        return Objection(f"I know nothing about {code} yet, so I search for it.", others, must_call=True)

    def _to_the_clock(self) -> Objection:
        others = frozenset(self._tools) - set(self._evidence.clocks)
        return Objection("I must first find out today's date.", others, must_call=True)

    def _once_more(self, tool: str, thought: str) -> Objection:
        """The tool may be right and only its arguments wrong, so it is barred the second time."""
        return Objection(thought, frozenset([tool] if self.objections else []))

    def _is_meant(self, value: str) -> bool:
        """A word of the user's accounts for one value: after 北京 gave Beijing, it does not give Shanghai."""
        evidence, source = self._evidence, self._source_of(value)
        if not (is_a_name(source) and stands_in(source, evidence.said)):
            return False
        used = (each for done in evidence.done if not done.failed for each in done.call.args.values())
        rivals = (each for each in used if isinstance(each, str) and _WORD.fullmatch(each) and each != value)
        return not (_WORD.fullmatch(value) and any(self._source_of(each) == source for each in rivals))

    def _source_of(self, value: str) -> str:
        if value not in self._sources:
            self._sources[value] = asides.source_of(self._writer, " ".join(self._evidence.questions), value)
        return self._sources[value]

    def _as_the_user_wrote(self, value: object, schema: object) -> object:
        """A payment to 李四 is not one to "Li Si", unless the parameter asks for English."""
        if isinstance(value, str) and _FULL_NAME.fullmatch(value) and not _WANTS_ENGLISH.search(str(schema)):
            return self._sources.get(value, value)
        return value

    @cached_property
    def _wish(self) -> str:
        evidence = self._evidence
        return "action" if evidence.was_asked_back else asides.wish_in(self._writer, evidence.questions or [""])
