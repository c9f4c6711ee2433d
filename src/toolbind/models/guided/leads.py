"""The words that a thought begins with. Left to begin alone, a small model copies the last result and forgets why."""

from __future__ import annotations

import re
from collections.abc import Callable

from toolbind.models.guided.evidence import Evidence
from toolbind.models.prompted import neutralise

STILL_TO_DO = "Still to do:"
IS_IT_DONE = "Is that all that the user asked for?"
FOLLOW_UP = "This is the last request again, with one change. In full, the user wants"

_LONGEST_QUOTE = 200
_BETWEEN_PARTS = re.compile(r"[，；？。、和再;?]|[,.] |并且?|然后|顺便|以及|\b(?:and|also|then)\b", re.IGNORECASE)
_IS_A_FOLLOW_UP = re.compile(
    r".{1,14}(?:呢|也是|也一样)\W?|(?:and|what about|how about|same for) .{1,30}|.{1,20} (?:too|as well)\W?", re.I
)


def lead_for(evidence: Evidence, wants_an_action: Callable[[], bool]) -> str:
    said = f"The user said {_quoted(evidence.request)}."
    if not evidence.done:
        if evidence.was_asked_back:
            return f"{said} {STILL_TO_DO}"
        is_a_follow_up = evidence.earlier and _IS_A_FOLLOW_UP.fullmatch(evidence.question.strip())
        return FOLLOW_UP if is_a_follow_up else "The user"
    latest = evidence.done[-1]
    if latest.result.response_metadata.get("outcome") == "rejected":
        return f"{said} They then did not approve {latest.call.name}, so I tell them that it was not done."
    if latest.failed:
        return f"{said} {latest.call.name} failed, because"
    if evidence.has_a_condition and not evidence.has_acted:
        return f"{said} The result shows that"
    names = dict.fromkeys(done.call.name for done in evidence.done if not done.failed)
    # Asked what is left, a model finds something; asked whether that is all, it agrees.
    is_more_likely = _has_more_parts(evidence) or evidence.can_follow_up or (evidence.may_act and wants_an_action())
    return f"{said} I have called {', '.join(names)}. {STILL_TO_DO if is_more_likely else IS_IT_DONE}"


def _has_more_parts(evidence: Evidence) -> bool:
    parts = [part for part in _BETWEEN_PARTS.split(evidence.request[0]) if len(part.strip()) > 1]
    return len(parts) > sum(done.call.name not in evidence.clocks for done in evidence.done)


def _quoted(texts: list[str]) -> str:
    shortened = (neutralise(" ".join(text.split())[:_LONGEST_QUOTE]) for text in texts)
    return " and ".join(f'"{text}"' for text in shortened)
