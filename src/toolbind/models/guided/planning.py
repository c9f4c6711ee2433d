"""The checks on a turn's first thought. A fault in the plan would mislead every later step, so it is struck out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from toolbind.models.guided.evidence import Evidence
from toolbind.models.guided.leads import quoted
from toolbind.models.guided.reading.effects import REMOVES, opposite_of
from toolbind.models.guided.reading.plan import plan_in, up_to_the_plan
from toolbind.models.guided.writer import Decision, Objection, Spec

_NUMBERED = re.compile(r"(?<=id )\d+\b|(?<=#)\d+\b", re.IGNORECASE)


class Review(NamedTuple):
    plan: str
    objection: Objection | None = None


def review(evidence: Evidence, tools: Mapping[str, Spec], decision: Decision) -> Review:
    plan = up_to_the_plan(decision.thought)
    parts = plan_in(plan, tools)
    codes = [*evidence.made_up_codes(plan), *(each for each in _NUMBERED.findall(plan) if not evidence.has(each))]
    if codes:
        struck = re.sub(rf"\b(?:{'|'.join(map(re.escape, codes))})\b", "?", plan)
        can_look = bool(evidence.unused_readers) and not evidence.is_vague
        thought = f"The user only said {quoted(evidence.request)}, so I {'look it up' if can_look else 'ask'}."
        return Review(struck, Objection(f"I do not know the id. {thought}", evidence.changers, must_call=can_look))
    for part in parts:
        if REMOVES.match(part.text) and (remover := opposite_of(part.tool, tools)):
            mended = plan.replace(str(part), str(part._replace(tool=remover)))
            return Review(mended, Objection("So I", frozenset([part.tool])))
    if plan and decision.tools and not parts:
        return Review(plan, Objection("I have no such tool, and must not use one that does something else."))
    only_reads = bool(parts) and not any(part.tool in evidence.changers for part in parts)
    if only_reads and not decision.tools and decision.thought == plan:
        return Review(plan, Objection("I get it from the tool, not from memory.", must_call=True))
    return Review(plan)
