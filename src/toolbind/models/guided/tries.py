"""The tries of one step: the objections that the model has had, and what it is told when a value is lacking."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from toolbind.models.guided.asides import Asides
from toolbind.models.guided.evidence import Evidence, without_examples
from toolbind.models.guided.grounding import Lack
from toolbind.models.guided.leads import STILL_TO_DO, going_by, pointing_to, quoted
from toolbind.models.guided.reading.kinds import parameter_of, searches
from toolbind.models.guided.records import entry_described, id_named
from toolbind.models.guided.writer import Objection, Spec
from toolbind.models.transcript import Call, as_json

WHICH_ONE = "The user has not said which one, so I ask."

_LONGEST_MEANING = 60


class Tries:
    def __init__(self, evidence: Evidence, tools: Mapping[str, Spec], asides: Asides) -> None:
        self.evidence, self.tools, self.asides = evidence, tools, asides
        self.objections: list[Objection] = []
        self._doubted: set[object] = set()
        self._question = ""  # For the user, about the first detail that was missing.

    def to_the_user(self, thought: str) -> Objection:
        return Objection(thought, frozenset(self.tools))

    def to_one_of(self, tools: Collection[str], thought: str) -> Objection:
        return Objection(thought, frozenset(self.tools).difference(tools), must_call=True)

    def to_the_clock(self) -> Objection:
        return self.to_one_of(self.evidence.clocks, "I must first find out today's date.")

    def to_a_search(self, proposed: list[Call]) -> Objection | None:
        code = self.evidence.unused_code(proposed)
        searchers = {tool["name"] for tool in self.evidence.unused_readers if searches(tool)}
        if not (code and searchers) or self.objections:
            return None
        return self.to_one_of(searchers, f"I know nothing about {code} yet, so I search for it.")

    def is_new(self, doubt: object) -> bool:
        """True the first time that it is asked in a step."""
        is_new = doubt not in self._doubted
        self._doubted.add(doubt)
        return is_new

    def once_more(self, tool: str, thought: str) -> Objection:
        """The tool may be right and only its arguments wrong, so it is barred the second time."""
        if self.is_new(tool):
            return Objection(thought, must_call=thought.endswith("."))
        return Objection(thought, frozenset([tool]))

    def for_a_lack(self, tool: str, parameter: str, value: object, lack: Lack) -> Objection:
        evidence = self.evidence
        if lack is Lack.TODAY and not evidence.has_read_a_clock:
            return self.to_the_clock()
        if lack is Lack.RIGHT_DATE:
            meanings = ", ".join(f"{phrase} = {day}" for phrase, day in evidence.days_named.items())
            return self.once_more(tool, f"The {parameter} must be right: {meanings}.")
        if lack is Lack.RIGHT_TIME:
            return self.once_more(tool, going_by(evidence.request, parameter))
        if lack is Lack.QUERY:
            if tool in self._doubted:
                return self.to_the_user(WHICH_ONE)
            return self.once_more(tool, f"The {parameter} must be words from {quoted(evidence.request)}, such as")
        if lack is Lack.IDENTIFIER and (objection := self._to_the_results(tool, parameter, value)):
            return objection
        if isinstance(value, int | float) and evidence.was_asked_back and tool not in self._doubted:
            return self.once_more(tool, f"The {parameter} is just what the user said: {quoted([evidence.question])}.")
        barred = evidence.writes if tool in evidence.writes else frozenset([tool])
        if listers := [name for name in evidence.listers if len(parameter) > 3 and parameter in name]:
            return self.to_one_of(listers, f"{tool} needs the {parameter}, so I look it up.")
        if lack is Lack.IDENTIFIER and evidence.unused_readers:
            thought = f"{tool} needs the {parameter}, which I do not know yet, so I look it up with another tool."
            return Objection(thought, barred | set(evidence.clocks), must_call=len(self.objections) < 2)
        return self._to_a_question(tool, parameter, barred)

    def _to_the_results(self, tool: str, parameter: str, value: object) -> Objection | None:
        evidence = self.evidence
        if found := id_named(evidence, str(value)):
            return self.once_more(tool, f"The {parameter} of {as_json(value)} is {found}.")
        if self.objections:
            return None
        refusal = f"{as_json(value)} is no {parameter} from the results."
        if re.search(r"\d", str(value)) and (entry := entry_described(evidence)):
            return Objection(f"{refusal} {pointing_to(entry)}")
        return Objection(f"{refusal} {STILL_TO_DO}") if evidence.has_found_codes else None

    def _to_a_question(self, tool: str, parameter: str, barred: frozenset[str]) -> Objection:
        evidence = self.evidence
        schema = parameter_of(self.tools[tool], parameter)
        meaning = without_examples(schema.get("description", "")).strip(" ,，.。")[:_LONGEST_MEANING]
        need = f"{tool} needs the {parameter}, which I must not guess."
        ask = f'I ask the user for "{parameter}: {meaning}".' if meaning else f"I ask the user for the {parameter}."
        if self._question or not evidence.unused_readers:
            return self.to_the_user(self._question or f"{need} {ask}")
        if tool not in evidence.writes and evidence.may_act and self.asides.wants_an_action():
            return Objection(f"{need} So I go on without {tool}. {STILL_TO_DO}", barred)
        self._question = f"{need} {ask}"
        return Objection(f"{need} If no other tool gives it, {ask}", barred)
