"""Signs that a change has a wrong value. Each can mislead, so a model that writes the call again has its way."""

from __future__ import annotations

import re

from toolbind.models.guided.consent import is_number
from toolbind.models.guided.evidence import plain, stands_in
from toolbind.models.guided.leads import going_by, quoted
from toolbind.models.guided.reading.kinds import is_identifier, parameter_of, sets_a_value
from toolbind.models.guided.reading.numbers import numbers_in
from toolbind.models.guided.reading.requests import differences_in, first_choice_in, is_unconditional
from toolbind.models.guided.tries import Tries
from toolbind.models.guided.writer import Objection
from toolbind.models.transcript import Call
from toolbind.schema.nodes import choices_of
from toolbind.tools.search.words import words

_NO_COUNT = re.compile(
    r"[周期第].|[\d一两二三四五六七八九十]+ ?(?:[点号日月]|[ap]m)|[a-z]+[-_]?\d+|\d+(?:[-:]\d+)+|\bat \w+"
)


def doubt_about(tries: Tries, call: Call) -> Objection | None:
    request = plain(" ".join(tries.evidence.request))
    for sign in (_first_choice_skipped, _difference_as_a_total, _count_ignored, _other_choice_named):
        if (objection := sign(tries, call, request)) and tries.is_new(sign):
            return objection
    return None


def _first_choice_skipped(tries: Tries, call: Call, request: str) -> Objection | None:
    evidence, first = tries.evidence, first_choice_in(request)
    if not first or any(done.call.name not in evidence.clocks for done in evidence.done):
        return None
    values = [f"{each:g}" if is_number(each) else str(each) for each in call.args.values()]
    if any(each and stands_in(each, request) and not stands_in(each, first) for each in values):
        return Objection(f"The rest is only for the case that this fails, so I first try {quoted([first])}.")
    return None


def _difference_as_a_total(tries: Tries, call: Call, request: str) -> Objection | None:
    """Something would be set to 3, where the user wants three more."""
    evidence = tries.evidence
    differences = differences_in(request) if sets_a_value(tries.tools[call.name]) else set()
    for name, value in _amounts(call).items():
        if value not in differences:
            continue
        reason = f"{value:g} is only the difference, and {call.name} needs the new {name}."
        if evidence.unused_readers and plain(name) not in evidence.found and len(evidence.done) < 2:
            barred = evidence.writes | {done.call.name for done in evidence.done}
            return Objection(f"{reason} I look up the present one.", barred, must_call=True)
        return Objection(f"{reason} The present one is")
    return None


def _count_ignored(tries: Tries, call: Call, request: str) -> Objection | None:
    """The call has 1, or an earlier message's number, in place of the request's only number."""
    evidence, amounts = tries.evidence, _amounts(call)
    counts = numbers_in(_NO_COUNT.sub(" ", request)) - {1}
    if len(counts) != 1 or len(amounts) != 1 or len(evidence.plan) > 1 or evidence.has_failed:
        return None
    [(name, value)] = amounts.items()
    is_stale = value == 1 or value in evidence.numbers_said
    if is_stale and is_unconditional(request) and not counts & numbers_in(str(call.args)):
        return Objection(going_by(evidence.request, name), must_call=True)
    return None


def _other_choice_named(tries: Tries, call: Call, request: str) -> Objection | None:
    evidence, tool = tries.evidence, tries.tools[call.name]
    if evidence.has_failed or len(evidence.plan) > 1 or not is_unconditional(request):
        return None
    for name in tool["parameters"].get("properties", ()):
        schema = parameter_of(tool, name)
        choices = [each for each in choices_of(schema) if isinstance(each, str) and words(each)]
        if len(choices) < 2:
            continue
        said = " ".join(evidence.request)
        said = tries.asides.in_english(said) if choices[0].isascii() else said
        named = [each for each in choices if set(words(said)).issuperset(words(each))]
        if len(named) == 1 and named[0] not in [call.args.get(name, schema.get("default")), *call.args.values()]:
            return Objection(going_by([said], name), must_call=True)
    return None


def _amounts(call: Call) -> dict[str, float]:
    return {name: value for name, value in call.args.items() if is_number(value) and not is_identifier(name)}
