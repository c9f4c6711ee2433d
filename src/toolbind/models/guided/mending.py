"""Slips in a value that the conversation settles. They are put right without asking the model again."""

from __future__ import annotations

import re

from toolbind.models.guided.evidence import Evidence, codes_in
from toolbind.models.guided.reading.kinds import shows_a_code, wants_a_code
from toolbind.models.guided.reading.language import words_of
from toolbind.models.guided.reading.requests import says_no
from toolbind.schema.nodes import Schema

_DAY_AND_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(?::00)?")
_SHOWS_A_DAY = re.compile(r"\d{4}-\d\d-\d\d|yyyy", re.IGNORECASE)
_SHOWS_A_TIME = re.compile(r"\d:\d\d|hh:mm", re.IGNORECASE)
_STUTTER = re.compile(r"\b([A-Z][a-z]+) \1\b")
_PROPER_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_MEANS_YES = re.compile(r"(?:is )?(?:approved?|accept(?:ed)?|enabled?|active|allow(?:ed)?|on)")


def mended(evidence: Evidence, name: str, value: object, schema: Schema, *, is_the_only_change: bool) -> object:
    description = schema.get("description", "")
    if value is True and is_the_only_change and _MEANS_YES.fullmatch(words_of(name)):
        return not says_no(" ".join(evidence.request))
    if not isinstance(value, str):
        return value
    if both := _DAY_AND_TIME.fullmatch(value):
        wants_a_day, wants_a_time = bool(_SHOWS_A_DAY.search(description)), bool(_SHOWS_A_TIME.search(description))
        return value if wants_a_day == wants_a_time else both[1] if wants_a_day else both[2]
    if " " in value and wants_a_code(name, description) and shows_a_code(description) and len(codes_in(value)) == 1:
        return codes_in(value)[0]  # Without the words that stood beside it.
    once = _STUTTER.sub(r"\1", value)
    return once if once != value and evidence.has(once) and not evidence.has(value) else value


def as_named(evidence: Evidence, value: object) -> str | None:
    """The user's "Lakers", for a model that wrote "Los Angeles Lakers"."""
    if not (isinstance(value, str) and _PROPER_NAME.fullmatch(value)):
        return None
    names = _PROPER_NAME.findall(evidence.question[1:])  # Any word has a capital at the start.
    return next((name for name in names if value.endswith(f" {name}") or value.startswith(f"{name} ")), None)
