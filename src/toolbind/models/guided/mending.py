"""Slips in the form of a value that is otherwise right. They are put right without asking the model again."""

from __future__ import annotations

import re

from toolbind.models.guided.evidence import Evidence
from toolbind.schema.nodes import Schema

_DAY_AND_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(?::00)?")
_SHOWS_A_DAY = re.compile(r"\d{4}-\d\d-\d\d|yyyy", re.IGNORECASE)
_SHOWS_A_TIME = re.compile(r"\d:\d\d|hh:mm", re.IGNORECASE)
_STUTTER = re.compile(r"\b([A-Z][a-z]+) \1\b")


def mended(evidence: Evidence, value: object, schema: Schema) -> object:
    if not isinstance(value, str):
        return value
    if both := _DAY_AND_TIME.fullmatch(value):
        description = schema.get("description", "")
        wants_a_day, wants_a_time = bool(_SHOWS_A_DAY.search(description)), bool(_SHOWS_A_TIME.search(description))
        return value if wants_a_day == wants_a_time else both[1] if wants_a_day else both[2]
    once = _STUTTER.sub(r"\1", value)
    return once if once != value and evidence.has(once) and not evidence.has(value) else value
