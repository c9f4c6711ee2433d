"""The words that a thought begins with. Left to begin alone, a small model copies the last result and forgets why."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from toolbind.models.guided.evidence import Evidence
from toolbind.models.guided.reading.numbers import numbers_in
from toolbind.models.guided.reading.requests import COMPARES, afterthought_in, asks_for_a_sum, wishes_in
from toolbind.models.guided.reading.results import Listed
from toolbind.models.guided.writer import WANTS
from toolbind.models.prompted import neutralise
from toolbind.models.transcript import as_json

STILL_TO_DO = "Still to do:"
IS_IT_DONE = "Is that all that the user asked for?"
IT_NEEDS = "It needs"
THE_ENTRY = f"{IT_NEEDS} the entry with"
WORK_IT_OUT = "From the results, I work it out:"
RESULT_SHOWS = "The result shows that"
FIRST = f"The user {WANTS}"
IN_FULL = f"With the message before, the user {WANTS}"
FOLLOW_UP = f"This is the last request again, with one change. The user {WANTS}"

_LONGEST_QUOTE = 200


def lead_for(evidence: Evidence, wants_an_action: Callable[[], bool]) -> str:
    if not evidence.done:
        return IN_FULL if evidence.was_asked_back else FOLLOW_UP if evidence.is_a_follow_up else FIRST
    return f"The user said {quoted(evidence.request)}. {_after_a_result(evidence, wants_an_action)}"


def _after_a_result(evidence: Evidence, wants_an_action: Callable[[], bool]) -> str:
    latest = evidence.done[-1]
    if latest.result.response_metadata.get("outcome") == "rejected":
        return f"They then did not approve {latest.call.name}, so I tell them that it was not done."
    if latest.failed:
        return f"{latest.call.name} failed, because"
    left = [part for part in evidence.parts_left if part.tool not in evidence.changers or wants_an_action()]
    if latest.found_nothing and not evidence.has_a_condition:
        if left and evidence.listers:
            return f"{latest.call.name} found nothing, so I try {' or '.join(evidence.listers)}."
        if _may_shorten(evidence):
            [query] = latest.call.args.values()
            return f"{latest.call.name} found nothing. I search again with a shorter part of {as_json(query)}, which is"
    is_a_list = len(evidence.latest_entries) > 1
    picks_an_entry = is_a_list and bool(left) and evidence.takes_an_identifier(left[0].tool)
    if evidence.has_a_condition and not evidence.has_acted:
        is_decided = any(done.call.name not in evidence.clocks for done in evidence.done[:-1])
        if not (picks_an_entry and is_decided):
            return RESULT_SHOWS
    if left and not (evidence.has_a_condition and evidence.has_acted):
        return f"{STILL_TO_DO} {left[0]}. {THE_ENTRY if picks_an_entry else IT_NEEDS}"
    if instead := as_fields(evidence.done_instead):
        return f"The first try failed, and then {latest.call.name} succeeded with {instead}. I tell the user both."
    names = dict.fromkeys(done.call.name for done in evidence.done if not done.failed)
    if (further := afterthought_in(evidence.question)) and max(len(evidence.plan), len(evidence.done)) < 2:
        return f"I have called {latest.call.name}. They also want {quoted([further])}, for which I"
    # Asked what is left, a model finds something; asked whether that is all, it agrees.
    is_more_likely = (
        evidence.can_follow_up
        or wishes_in(evidence.request[0]) > len(evidence.done)
        or (evidence.may_act and wants_an_action())
    )
    if not (is_more_likely or evidence.has_acted) and is_a_list and COMPARES.search(evidence.question):
        return "From the results, I compare them all:"
    if not (is_more_likely or evidence.has_acted) and _needs_arithmetic(evidence):
        return WORK_IT_OUT
    return f"I have called {', '.join(names)}. {STILL_TO_DO if is_more_likely else IS_IT_DONE}"


def _may_shorten(evidence: Evidence) -> bool:
    """Whether the only search so far was for some words, and not for a date or a code."""
    values = list(evidence.done[-1].call.args.values())
    is_words = (
        len(values) == 1 and isinstance(values[0], str) and len(values[0]) > 2 and not re.search(r"\d", values[0])
    )
    return is_words and sum(done.found_nothing for done in evidence.done) == 1


def _needs_arithmetic(evidence: Evidence) -> bool:
    used = numbers_in(str([done.call.args for done in evidence.done]))
    return asks_for_a_sum(evidence.question, used) and bool(evidence.numbers_found)


def as_fields(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={as_json(value)}" for key, value in values.items())


def pointing_to(entry: Listed) -> str:
    """Only the id: a result's own words must never stand in the model's voice."""
    return f"{THE_ENTRY} id={entry.id}, which has"


def going_by(said: list[str], parameter: str) -> str:
    return f"The user said {quoted(said)}, so the {parameter} is"


def quoted(texts: list[str]) -> str:
    shortened = (neutralise(" ".join(text.split())[:_LONGEST_QUOTE]) for text in texts)
    return " and ".join(f'"{text}"' for text in shortened)
