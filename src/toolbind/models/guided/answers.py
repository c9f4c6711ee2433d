"""The rules that an answer must pass."""

from __future__ import annotations

import re

from toolbind.models.guided.claims import asks_or_declines
from toolbind.models.guided.evidence import asks_for_a_detail, plain, stands_in
from toolbind.models.guided.leads import STILL_TO_DO, as_fields
from toolbind.models.guided.reading.effects import names_a_change
from toolbind.models.guided.reading.numbers import numbers_in
from toolbind.models.guided.tries import Tries
from toolbind.models.guided.writer import Objection

NOT_YET = Objection(f"I have not done it yet, and must not say that I have. {STILL_TO_DO}")

_AN_ID = re.compile(r"(?<![a-z])(?:id|key)(?![a-z])|[编单]号", re.IGNORECASE)
_FIGURE = re.compile(r"(?<![\d.])\d++(?:\.\d+)?(?![.、)] )")  # Not the number of a list's item.


class AnswerCritic:
    def __init__(self, tries: Tries) -> None:
        evidence = tries.evidence
        self._tries, self._evidence = tries, evidence
        called = {done.call.name for done in evidence.done}
        self._skips_the_plan = bool(evidence.plan) and not called
        self._skips_a_lookup = any(part.tool not in called | evidence.changers for part in evidence.plan)

    def against_answering(self, thought: str) -> Objection | None:
        """Asked before the answer is written."""
        evidence = self._evidence
        if self._tries.objections or not evidence.done:
            return None
        if evidence.may_act and evidence.has_a_fallback and self._tries.asides.wants_an_action():
            return Objection(f"{thought} The user gave another choice for this case. {STILL_TO_DO}")
        return self._to_a_list() or self._tries.to_a_search([])

    def is_doubtful(self) -> bool:
        """After any trouble, none of the answer is shown before all of it has passed."""
        had_trouble = bool(self._tries.objections) or self._evidence.has_failed
        return had_trouble or self._skips_the_plan or self._skips_a_lookup or self._owes_a_call()

    def may_claim_an_action(self) -> bool:
        """An earlier turn's action may be mentioned, but not in reply to a request for a new one."""
        evidence = self._evidence
        if evidence.done:
            return evidence.has_acted
        return evidence.acts_in(evidence.earlier) and not self._tries.asides.wants_an_action()

    def against(self, answer: str) -> Objection | None:
        """Asked of a doubtful answer, once it is whole."""
        if not (asks_or_declines(answer) or asks_for_a_detail(answer)):
            if self._owes_a_call():
                return NOT_YET
            if failed := self._evidence.failed_change:
                return self._tries.to_the_user(f"{failed} failed, so I say that I could not do it, and why.")
            if instead := self._untold_second_choice(answer):
                return self._tries.to_the_user(f"I must say why the first try failed, and that I used {instead}.")
        if self._skips_the_plan and asks_for_a_detail(answer):
            return self._against_asking(answer)
        return self._against_figures(answer) if self._skips_the_plan or self._skips_a_lookup else None

    def _untold_second_choice(self, answer: str) -> str:
        instead = self._evidence.done_instead
        is_told = any(stands_in(str(value), plain(answer)) for value in instead.values())
        return "" if is_told or self._tries.objections else as_fields(instead)

    def _to_a_list(self) -> Objection | None:
        """A model that has looked up the wrong kind of id concludes that the thing does not exist."""
        evidence, latest = self._evidence, self._evidence.done[-1]
        only_reads = bool(evidence.plan) and not any(part.tool in evidence.writes for part in evidence.plan)
        if not (only_reads and latest.failed and evidence.listers and evidence.takes_an_identifier(latest.call.name)):
            return None
        lead = f"That id was wrong, so I look for the right one with {' or '.join(evidence.listers)}."
        return self._tries.to_one_of(evidence.listers, lead)

    def _owes_a_call(self) -> bool:
        evidence = self._evidence
        is_first_try = not (evidence.done or self._tries.objections)
        is_planned = evidence.was_asked_back and any(part.tool in evidence.changers for part in evidence.plan)
        names_one = evidence.may_act and (is_planned or names_a_change(evidence.question))
        return is_first_try and names_one and self._tries.asides.wants_an_action()

    def _against_asking(self, answer: str) -> Objection | None:
        """A model asks for what it has just been told, or for an id that it could look up."""
        evidence = self._evidence
        if self._tries.objections:
            return None
        if evidence.was_asked_back:
            return Objection("The user has just told me. I find the rest myself.", must_call=True)
        if (
            evidence.listers
            and not evidence.is_vague
            and _AN_ID.search(answer)
            and evidence.takes_an_identifier(evidence.plan[0].tool)
        ):
            return Objection("I look the id up.", evidence.writes, must_call=True)
        return None

    def _against_figures(self, answer: str) -> Objection | None:
        """A model that knows that it needs a tool still makes up the result."""
        evidence = self._evidence
        known = evidence.numbers_said | numbers_in(f"{evidence.found} {evidence.remarks.values()}")
        is_made_up = not known.issuperset(map(float, _FIGURE.findall(answer)))
        if not is_made_up or len(self._tries.objections) > 1:
            return None
        if all(part.tool in evidence.changers for part in evidence.plan):
            return None if self._tries.objections else NOT_YET
        if evidence.unused_readers:
            return Objection("I must get the figures from a tool.", evidence.changers, must_call=True)
        return None
