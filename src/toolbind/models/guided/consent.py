"""Whether the user asked for this very change, once it is known that they want one."""

from __future__ import annotations

import re
from typing import TypeGuard

from toolbind.models.guided.evidence import Done, Evidence, stands_in
from toolbind.models.guided.reading.effects import REMOVES, names_a_change
from toolbind.models.guided.reading.kinds import is_identifier
from toolbind.models.guided.reading.numbers import numbers_in
from toolbind.models.guided.reading.requests import SEVERAL, allows_another_value, clauses_of
from toolbind.models.transcript import Call

_JOINS = re.compile(r"[和与跟及、并再两俩]|然后|\b(?:and|then|two|three)\b", re.IGNORECASE)


def goes_beyond_the_plan(evidence: Evidence, tool: str) -> bool:
    """A model that is stuck, or is asked what is left, makes a change that it never listed."""
    changes = [done for done in evidence.done if done.call.name in evidence.changers and not done.failed]
    if evidence.has_a_fallback and any(done.call.name == tool for done in changes):
        return not _may_want_more(evidence, len(changes) + 1)  # The second choice is a clause, and no further wish.
    planned = [part for part in evidence.plan if part.tool in evidence.changers]
    if tool not in evidence.changers or not planned or any(part.tool == tool for part in evidence.parts_left):
        return False
    return not (_may_want_more(evidence, len(planned)) or (evidence.has_a_condition and not changes))


def only_wants_a_removal(evidence: Evidence) -> bool:
    """Of changes, that is. Such a request is never met by creating something."""
    request = " ".join(evidence.request)
    is_planned = any(part.tool in evidence.changers for part in evidence.plan)
    return (
        bool(REMOVES.search(request))
        and not (is_planned or names_a_change(REMOVES.sub("", request)))
        and bool(evidence.done)
    )


def replaced_value(evidence: Evidence, call: Call) -> str | None:
    """The parameter whose value the user gave and a tool refused, if `call` has another without their leave."""
    refused = _refused(evidence, call)
    if not refused or allows_another_value(" ".join(evidence.request)):
        return None
    for name, before in refused.call.args.items():
        digits = re.sub(r"\D", "", str(before)).lstrip("0")
        was_given = stands_in(str(before), evidence.said) or (
            isinstance(before, int | float) and before in evidence.numbers_said
        )
        is_rewritten = digits in re.sub(r"\D", "", str(call.args.get(name, before)))  # The same, in another format.
        if digits and was_given and (call.args.get(name) != before if is_number(before) else not is_rewritten):
            return name
    return None


def nearer_limit(evidence: Evidence, call: Call) -> tuple[str, float] | None:
    """After "between 17 and 30" refused 15, the value to try is 17."""
    if not (refused := _refused(evidence, call)):
        return None
    for name, value in call.args.items():
        before = refused.call.args.get(name)
        if is_number(value) and is_number(before) and not is_identifier(name):
            limits = numbers_in(refused.result.text) - {before}
            if len(limits) == 2 and value in limits and not min(limits) < before < max(limits):
                nearest = min(limits) if before < min(limits) else max(limits)
                if nearest != value:
                    return name, nearest
    return None


def _may_want_more(evidence: Evidence, accounted_for: int) -> bool:
    request = evidence.request[0]
    clauses = sum(map(names_a_change, clauses_of(request)))
    return clauses > accounted_for or bool(SEVERAL.search(request) or _JOINS.search(request))


def _refused(evidence: Evidence, call: Call) -> Done | None:
    """The tool's latest call, if it failed and no other part of the request is for that tool."""
    tries = [done for done in evidence.done if done.call.name == call.name]
    has_other_parts = sum(part.tool == call.name for part in evidence.plan) > 1
    return tries[-1] if tries and tries[-1].failed and not has_other_parts else None


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
