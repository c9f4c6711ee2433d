"""The rules that a proposed call or answer must pass, and what the model is told when it does not."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from toolbind.models.guided import asides
from toolbind.models.guided.consent import goes_beyond_the_plan, nearer_limit, only_wants_a_removal, replaced_value
from toolbind.models.guided.evidence import Evidence, asks_for_a_detail, stands_in, without_examples
from toolbind.models.guided.grounding import Grounding, Lack, is_a_name
from toolbind.models.guided.leads import IT_NEEDS, RESULT_SHOWS, STILL_TO_DO, THE_ENTRY, WORK_IT_OUT, quoted
from toolbind.models.guided.mending import mended
from toolbind.models.guided.reading.kinds import (
    Effect,
    date_parameters,
    effect_of,
    is_an_answer,
    names_a_change,
    opposite_of,
    parameter_of,
    searches,
    wants_a_code,
)
from toolbind.models.guided.reading.numbers import numbers_in
from toolbind.models.guided.reading.plan import Part
from toolbind.models.guided.reading.results import Entry
from toolbind.models.guided.records import Pick, entry_described, id_named
from toolbind.models.guided.writer import Objection, Spec, Writer
from toolbind.models.prompted import neutralise
from toolbind.models.transcript import Call, as_json

UNASKED = "The user has not asked me to change anything"

_LONGEST_MEANING = 60
_LONGEST_ENTRY = 200
_MOST_EMPTY_RESULTS = 3
_AN_ID = re.compile(r"(?<![a-z])(?:id|key)(?![a-z])|[编单]号", re.IGNORECASE)
_WORD = re.compile("[A-Z][a-z]+")
_FULL_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")
_WANTS_ENGLISH = re.compile(r"english|pinyin|英文|拼音", re.IGNORECASE)


class Critic:
    """Judges the tries of one step. `objections` holds those that the model has been given."""

    def __init__(self, writer: Writer, evidence: Evidence, tools: Mapping[str, Spec], *, is_forced: bool) -> None:
        self._writer, self._evidence, self._tools, self._is_forced = writer, evidence, tools, is_forced
        self._writes = evidence.writes
        self._question = ""  # For the user, about the first detail that was missing.
        self._sources: dict[str, str] = {}
        self._doubted: set[str] = set()
        self.objections: list[Objection] = []

    def against_tool(self, name: str) -> Objection | None:
        """Asked before any arguments are written."""
        if self._is_forced:
            return None
        effect = effect_of(self._tools[name])
        wish = "action" if effect is Effect.READS else self._wish
        if wish == "chat":
            return Objection(f"{UNASKED}.", self._writes)
        if wish == "question" and effect is Effect.CHANGES:
            has_the_facts = self._evidence.done and not self._evidence.can_follow_up
            sequel = WORK_IT_OUT if has_the_facts else "The tool that only tells them is"
            return Objection(f"{UNASKED}, and only wants to know. {sequel}", self._evidence.changers)
        if self._evidence.needs_a_clock and date_parameters(self._tools[name]):
            return self._to_the_clock()
        if goes_beyond_the_plan(self._evidence, name):
            return Objection(f"The user has not asked for {name} now. {STILL_TO_DO}", frozenset([name]))
        if only_wants_a_removal(self._evidence) and (remover := opposite_of(name, self._tools)):
            return Objection(
                f"The user wants something removed. {STILL_TO_DO} {remover}. {IT_NEEDS}", frozenset([name])
            )
        if sum(done.call.name == name and done.found_nothing for done in self._evidence.done) >= _MOST_EMPTY_RESULTS:
            return Objection(f"{name} has found nothing, so I stop using it. {STILL_TO_DO}", frozenset([name]))
        return None

    def checked(self, call: Call, plan: Sequence[Part]) -> Call | Objection:
        """The call without the optional values that were made up, or what is wrong with it."""
        tool = self._tools[call.name]
        is_write = call.name in self._writes
        if self._is_forced and (is_an_answer(tool) or (len(self._tools) == 1 and not is_write)):
            return call
        leads_to_a_change = any(part.tool in self._evidence.changers for part in plan)
        grounding = Grounding(self._evidence, tool, self._is_meant, leads_to_a_change=leads_to_a_change)
        args = {}
        for name, written in call.args.items():
            schema = parameter_of(tool, name)
            value = mended(self._evidence, written, schema)
            lack = next(grounding.lacks(name, value, schema), None)
            if lack is None:
                args[name] = self._as_the_user_wrote(value, schema) if is_write else value
            elif name in tool["parameters"].get("required", ()) or lack in (Lack.TODAY, Lack.RIGHT_DATE):
                search = None if is_write else self._to_a_search([call])
                return search or self._objection_to(call.name, name, value, lack)
        call = Call(call.name, args)
        if any(call == done.call for done in self._evidence.done):
            return self._against_a_repeat(call, plan)
        return self._against_the_choice(call) or call

    def _against_a_repeat(self, call: Call, plan: Sequence[Part]) -> Objection:
        evidence = self._evidence
        if plan and not evidence.parts_left and not evidence.has_failed:
            if call.name in evidence.changers:
                return Objection("All of it is done, so I tell the user.", frozenset(self._tools))
            return Objection(f"I have that result already. {RESULT_SHOWS}", frozenset([call.name]))
        if not call.args:
            self._doubted.add(call.name)
        return self._once_more(call.name, f"I have already called {call.name} like that. {STILL_TO_DO}")

    def _against_the_choice(self, call: Call) -> Objection | None:
        """Every value is real, and may still not be the one that the user wants."""
        evidence = self._evidence
        is_a_change = call.name in evidence.changers
        for name, value in call.args.items():
            if not wants_a_code(name, str(value)):
                continue
            pick = Pick(evidence, str(value), partial(asides.in_english, self._writer))
            if entry := pick.better_match():
                return self._once_more(call.name, f"{value} is the wrong one. {_as_the_entry(entry)}")
            if is_a_change and pick.is_a_guess():
                return Objection("The user has not said which one, so I ask.", frozenset(self._tools))
        if is_a_change and (parameter := replaced_value(evidence, call)):
            thought = f"The user has not allowed another {parameter}, so I tell them why {call.name} failed."
            return Objection(thought, frozenset(self._tools))
        if limit := nearer_limit(evidence, call):
            return self._once_more(call.name, f"The nearest {limit[0]} that is allowed is {limit[1]:g}.")
        return None

    def against_answering(self, thought: str) -> Objection | None:
        evidence = self._evidence
        if self.objections or not evidence.done:
            return None
        if evidence.may_act and evidence.has_a_fallback and self.wants_an_action():
            return Objection(f"{thought} The user gave another choice for this case. {STILL_TO_DO}")
        return self._to_a_search([])

    def against_no_call(self, answer: str, plan: Sequence[Part]) -> Objection | None:
        """A model skips its plan: it invents the result, or asks for what it has been told or could look up."""
        evidence = self._evidence
        if evidence.done or not plan:
            return None
        if not asks_for_a_detail(answer):
            known = evidence.numbers_said | numbers_in(f"{evidence.found} {evidence.remarks.values()}")
            is_invented = any(float(number) not in known for number in re.findall(r"\d{2,}(?:\.\d+)?", answer))
            if is_invented and evidence.unused_readers and len(self.objections) < 2:
                return Objection("I must get the figures from a tool.", evidence.changers, must_call=True)
            return None
        if self.objections:
            return None
        if evidence.was_asked_back:
            return Objection("The user has just told me. I find the rest myself.", must_call=True)
        if evidence.listers and _AN_ID.search(answer) and evidence.takes_an_identifier(plan[0].tool):
            return Objection("I look the id up.", self._writes, must_call=True)
        return None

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
            meanings = ", ".join(f"{phrase} = {day}" for phrase, day in evidence.days_named.items())
            return self._once_more(tool, f"The {parameter} must be right: {meanings}.")
        if lack is Lack.QUERY:
            if tool in self._doubted:
                return Objection("The user has not said which one, so I ask.", frozenset(self._tools))
            return self._once_more(tool, f"The {parameter} must be words from {quoted(evidence.request)}, such as")
        if lack is Lack.IDENTIFIER and (found := id_named(evidence, str(value))):
            return self._once_more(tool, f"The {parameter} of {as_json(value)} is {found}.")
        if lack is Lack.IDENTIFIER and not self.objections and re.search(r"\d", str(value)):
            if entry := entry_described(evidence):
                return Objection(f"{as_json(value)} is no {parameter} from the results. {_as_the_entry(entry)}")
        if lack is Lack.IDENTIFIER and evidence.has_found_codes and not self.objections:
            return Objection(f"{as_json(value)} is no {parameter} from the results. {STILL_TO_DO}")
        if isinstance(value, int | float) and evidence.was_asked_back and tool not in self._doubted:
            return self._once_more(tool, f"The {parameter} is just what the user said: {quoted([evidence.question])}.")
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
        if tool not in self._writes and evidence.may_act and self.wants_an_action():
            return Objection(f"{need} So I go on without {tool}. {STILL_TO_DO}", barred)
        self._question = f"{need} {ask}"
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
        was_doubted = tool in self._doubted
        self._doubted.add(tool)
        return Objection(thought, frozenset([tool] * was_doubted), must_call=thought.endswith(".") and not was_doubted)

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


def _as_the_entry(entry: Entry) -> str:
    return f"{THE_ENTRY} {neutralise(entry.text)[:_LONGEST_ENTRY]}. So"
