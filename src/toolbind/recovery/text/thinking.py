"""Patterns for thinking and for the frames around an answer, which a whole reply and a stream read alike."""

import re
from functools import cache

from toolbind.recovery.text.formats import FRAMES, THINKING, ThinkingTags
from toolbind.recovery.text.tokens import BARE_START, HEADS, LONE_CLOSERS, OPENERS, any_of, start_of

FRAME = re.compile(any_of(FRAMES))
LONE_CLOSER = re.compile(rf"(?=[<\[◁]){any_of(LONE_CLOSERS)}")
_OPENER = re.compile("|".join(f"({any_of(row.openers)})" for row in THINKING))


def thinking_at(text: str, position: int) -> tuple[ThinkingTags, re.Match[str]] | None:
    opener = _OPENER.match(text, position)
    return (THINKING[opener.lastindex - 1], opener) if opener and opener.lastindex else None


@cache
def closer_pattern(row: ThinkingTags) -> re.Pattern[str]:
    return re.compile(any_of(row.closers))


@cache
def closer_or_call(row: ThinkingTags) -> re.Pattern[str]:
    return re.compile(rf"(?P<closer>{any_of(row.closers)})|{start_of(OPENERS | HEADS)}|(?=[\[{{])(?:{BARE_START})")
