"""The rules that a proposed call must pass."""

from __future__ import annotations

from toolbind.models.guided.consent import goes_beyond_the_plan, nearer_limit, only_wants_a_removal, replaced_value
from toolbind.models.guided.doubts import doubt_about
from toolbind.models.guided.grounding import Grounding, Lack, translated_value
from toolbind.models.guided.leads import IT_NEEDS, RESULT_SHOWS, STILL_TO_DO, WORK_IT_OUT, pointing_to, quoted
from toolbind.models.guided.mending import as_named, mended
from toolbind.models.guided.reading.effects import opposite_of
from toolbind.models.guided.reading.kinds import date_parameters, is_an_answer, parameter_of, wants_a_code
from toolbind.models.guided.records import Pick
from toolbind.models.guided.tries import WHICH_ONE, Tries
from toolbind.models.guided.writer import Objection
from toolbind.models.transcript import Call

UNASKED = "The user has not asked me to change anything"

_MOST_EMPTY_RESULTS = 3
_NEVER_LEFT_OUT = (Lack.TODAY, Lack.RIGHT_DATE, Lack.RIGHT_TIME)


class Critic:
    def __init__(self, tries: Tries, *, is_forced: bool) -> None:
        self._tries, self._is_forced = tries, is_forced
        self._evidence, self._tools, self._asides = tries.evidence, tries.tools, tries.asides

    def against_tool(self, name: str) -> Objection | None:
        """Asked before any arguments are written."""
        evidence, barred = self._evidence, frozenset([name])
        if self._is_forced:
            return None
        if name in evidence.writes and self._asides.wish == "chat":
            return Objection(f"{UNASKED}.", evidence.writes)
        if name in evidence.changers and self._asides.wish == "question":
            return self._against_changing_for_a_question()
        if evidence.needs_a_clock and (name in evidence.changers or date_parameters(self._tools[name])):
            return self._tries.to_the_clock()
        if goes_beyond_the_plan(evidence, name):
            return Objection(f"The user has not asked for {name} now. {STILL_TO_DO}", barred)
        if only_wants_a_removal(evidence) and (remover := opposite_of(name, self._tools)):
            return Objection(f"The user wants something removed. {STILL_TO_DO} {remover}. {IT_NEEDS}", barred)
        if sum(done.call.name == name and done.found_nothing for done in evidence.done) >= _MOST_EMPTY_RESULTS:
            return Objection(f"{name} has found nothing, so I stop using it. {STILL_TO_DO}", barred)
        return None

    def checked(self, call: Call) -> Call | Objection:
        """The call without the optional values that were made up, or what is wrong with it."""
        evidence, tool = self._evidence, self._tools[call.name]
        is_write = call.name in evidence.writes
        if self._is_forced and (is_an_answer(tool) or (len(self._tools) == 1 and not is_write)):
            return call
        if (name := translated_value(evidence, tool, call)) and self._tries.is_new(translated_value):
            thought = f"The {name} must be in Chinese, copied from {quoted(evidence.request)}."
            return Objection(thought, must_call=True)
        changes = [part.tool for part in evidence.plan if part.tool in evidence.changers]
        grounding = Grounding(evidence, tool, self._asides.is_meant, leads_to_a_change=bool(changes))
        args = {}
        for name, written in call.args.items():
            schema = parameter_of(tool, name)
            value = mended(evidence, name, written, schema, is_the_only_change=changes == [call.name])
            lack = next(grounding.lacks(name, value, schema), None)
            if lack is None:
                args[name] = self._asides.as_the_user_wrote(value, schema) if is_write else value
            elif lack is Lack.DETAIL and (shorter := as_named(evidence, value)):
                args[name] = shorter
            elif name in tool["parameters"].get("required", ()) or lack in _NEVER_LEFT_OUT:
                search = None if is_write else self._tries.to_a_search([call])
                return search or self._tries.for_a_lack(call.name, name, value, lack)
        call = Call(call.name, args)
        if any(call == done.call for done in evidence.done):
            return self._against_a_repeat(call)
        return self._against_the_choice(call) or call

    def _against_changing_for_a_question(self) -> Objection:
        evidence, reason = self._evidence, f"{UNASKED}, and only wants to know."
        if evidence.done and not evidence.can_follow_up:
            return Objection(f"{reason} {WORK_IT_OUT}", evidence.changers)
        used = {done.call.name for done in evidence.done}
        return Objection(f"{reason} The tool that only tells them is", evidence.changers | used, must_call=bool(used))

    def _against_a_repeat(self, call: Call) -> Objection:
        evidence = self._evidence
        if evidence.plan and not evidence.has_failed and all(part.tool == call.name for part in evidence.parts_left):
            if call.name not in evidence.changers:
                barred = frozenset([] if evidence.parts_left and not self._tries.objections else [call.name])
                return Objection(f"I have that result already. {RESULT_SHOWS}", barred)
            if not evidence.parts_left:
                return self._tries.to_the_user("All of it is done, so I tell the user.")
        thought = f"I have already called {call.name} like that. {STILL_TO_DO}"
        return self._tries.once_more(call.name, thought) if call.args else Objection(thought, frozenset([call.name]))

    def _against_the_choice(self, call: Call) -> Objection | None:
        """Every value is real, and may still not be the one that the user wants."""
        evidence, tries = self._evidence, self._tries
        is_a_change = call.name in evidence.changers
        for name, value in call.args.items():
            if not wants_a_code(name, str(value)):
                continue
            pick = Pick(evidence, str(value), self._asides.in_english)
            if entry := pick.better_match():
                return tries.once_more(call.name, f"{value} is the wrong one. {pointing_to(entry)}")
            if is_a_change and pick.is_a_guess():
                return tries.to_the_user(WHICH_ONE)
        if is_a_change and (parameter := replaced_value(evidence, call)):
            return tries.to_the_user(f"The user has not allowed another {parameter}, so I say why {call.name} failed.")
        if is_a_change and (objection := doubt_about(tries, call)):
            return objection
        if limit := nearer_limit(evidence, call):
            return tries.once_more(call.name, f"The nearest {limit[0]} that is allowed is {limit[1]:g}.")
        return None
