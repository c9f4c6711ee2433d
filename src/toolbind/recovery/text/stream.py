"""Keeps call markup out of streamed text."""

import re
import string

from toolbind.recovery.offered import Offered
from toolbind.recovery.text.markers import HTML_CODE, LONGEST_START, MARKERS, THINKING, UNFINISHED_BARE_START
from toolbind.recovery.text.prose import NAME_CHARS, Prose

_TOKENS = (*MARKERS, *THINKING, *THINKING.values(), *HTML_CODE, *HTML_CODE.values())
_TOKEN_STARTS = frozenset(token[:length] for token in _TOKENS for length in range(1, len(token)))
_LONGEST_TOKEN = max(map(len, _TOKENS))
_BRACKET = re.compile(r"[<\[◁]")
_UNFINISHED_BARE_START = re.compile(UNFINISHED_BARE_START)
_SPECIAL = re.compile(r"[<>\[{`~\n◁]")
# What a run of these means depends on what comes next.
_RUN_CHARS = string.whitespace + "`~"


class MarkupFilter:
    """Holds back a tail that may grow into a marker, and everything from the first marker on.

    Only the whole reply shows what a marker was: a call, a mention, or a draft that a late `</think>` takes back.
    """

    def __init__(self, offered: Offered) -> None:
        self._prose = Prose(offered)
        self._last_released = ""
        self._held: list[str] = []
        self._stopped = False

    def feed(self, delta: str) -> str:
        if self._stopped or not delta:
            return ""
        if not self._held and not _SPECIAL.search(delta) and not delta[-1].isspace():
            word = delta[len(delta.rstrip(NAME_CHARS)) :]
            if not (word and self._prose.may_precede_marker(word)):
                self._last_released = delta[-1]
                return delta
        self._held.append(delta)
        if not delta.strip(_RUN_CHARS) or delta.isspace():
            return ""  # It settles nothing, and scanning a growing run again and again would be quadratic.
        start = len(self._last_released)
        text = self._last_released + "".join(self._held)
        end, self._stopped = self._prose.next_call(text, start, self._settled(text))
        released = text[start:end].rstrip() if self._stopped else text[start:end]
        self._held = [text[end:]] if end < len(text) else []
        self._last_released = text[:end][-1:]
        return released

    def _settled(self, text: str) -> int:
        """How much of the text no later delta can turn into markup, or into whitespace before it."""
        end = len(text)
        for bracket in _BRACKET.finditer(text, max(0, end - _LONGEST_TOKEN)):
            if text[bracket.start() :] in _TOKEN_STARTS:
                end = bracket.start()
                break
        if bare := _UNFINISHED_BARE_START.search(text, max(0, len(text) - LONGEST_START)):
            end = min(end, bare.start())
        settled = text[:end].rstrip()
        stem = settled.rstrip(NAME_CHARS)
        if settled.endswith("[]"):
            settled = settled[:-2]
        elif self._prose.may_precede_marker(settled[len(stem) :]):
            settled = stem
        end = len(settled)
        while end and (settled[end - 1] in "`~" or settled[end - 1].isspace()):
            end -= 1
        return end
