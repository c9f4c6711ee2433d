"""Sorts streamed text into reasoning and answer, and keeps markup out of both."""

import re
import string
from collections.abc import Callable

from toolbind.recovery.offered import Offered
from toolbind.recovery.text.formats import ANSWER_TAGS, ORDINARY_TAGS, STRIPPED_THINKING, THINKING, ThinkingTags
from toolbind.recovery.text.prose import NAME_CHARS, Prose
from toolbind.recovery.text.thinking import FRAME, LONE_CLOSER, closer_or_call, closer_pattern, thinking_at
from toolbind.recovery.text.tokens import (
    CALL_TOKENS,
    HTML_CODE,
    LONGEST_START,
    TURN_TOKENS,
    UNFINISHED_BARE_START,
    any_of,
    lead_of,
    starts_like_prose,
)

_TOKENS = {
    *(*CALL_TOKENS, *TURN_TOKENS, *HTML_CODE, *HTML_CODE.values(), *ANSWER_TAGS, "[]<]"),
    *(closer for row in THINKING for closer in row.closers),
}
_LEADS = set(map(lead_of, _TOKENS))
_TOKEN_STARTS = frozenset(lead[:length] for lead in _LEADS for length in range(1, len(lead) + 1)) - {
    token for token in _TOKENS if not any(lead != token and lead.startswith(token) for lead in _LEADS)
}
_LONGEST_LEAD = max(map(len, _LEADS))
_MAY_START = re.compile(r"[<\[\]◁>-]|(?<![A-Za-z0-9_])[a-z]|t")
_UNFINISHED = re.compile(
    rf"{UNFINISHED_BARE_START}|<[^<>\s]{{0,60}}\Z"
    rf"|{any_of(lead_of(token) for token in _TOKENS if starts_like_prose(token) and '{' in token)}\S{{0,230}}\Z"
)
_WORDY_STARTS = tuple(start for start in _TOKEN_STARTS if re.fullmatch(r"[\w -]+", start))
_INDENT = re.compile(r"\n\r?\n(?: {4}|\t)")
_SPECIAL = re.compile(r"[<>\[\]{`~\n◁=:]")
# What a run of these means depends on what comes next.
_RUN_CHARS = string.whitespace + "`~"


class MarkupFilter:
    """Holds back a tail that may grow into a marker, and everything from the first marker in the answer on.

    Only the whole reply shows what a marker was: a call, a mention, or a draft that a late `</think>` takes back.
    With `expects_closer`, the model is known to think without an opening tag, and text waits for the closing one.
    """

    def __init__(self, offered: Offered, is_asked_for: Callable[[str], bool], expects_closer: bool) -> None:
        self._offered, self._is_asked_for = offered, is_asked_for
        self._prose = Prose(offered)
        self._step: Callable[[str], str] | None = self._await_closer if expects_closer else self._open
        self._held: list[str] = []
        self._waiting: list[str] = []
        self._last = ""  # The character before the held text.
        self._thinking: ThinkingTags | None = None
        self._reasoning = self._between_thoughts = ""
        self._follows_thought = self._has_answered = self._trims = False

    def feed(self, delta: str) -> tuple[str, str]:
        """The answer and the reasoning that are safe to show now."""
        if self._step is None or not delta:
            return "", ""
        if self._has_answered and not self._held and not _SPECIAL.search(delta) and not delta[-1].isspace():
            word = delta[len(delta.rstrip(NAME_CHARS)) :]
            if not (word and self._offered.begins_a_name(word)) and not delta.endswith(_WORDY_STARTS):
                self._last = delta[-1]
                return delta, ""
        self._held.append(delta)
        if not delta.strip(_RUN_CHARS) or delta.isspace():
            return "", ""  # It settles nothing, and scanning a growing run again and again would be quadratic.
        answer, step = "", None
        while self._step is not None and self._step != step:
            step, text, self._held = self._step, "".join(self._held), []
            answer = step(text)
        reasoning, self._reasoning = self._reasoning, ""
        return answer, reasoning

    def _await_closer(self, text: str) -> str:
        if LONE_CLOSER.search(self._last + text):
            whole = "".join([*self._waiting, text])
            closer = LONE_CLOSER.search(whole)
            assert closer
            self._step, self._held = self._open, [whole]
            if not thinking_at(whole.lstrip(), 0):
                self._thinking = next(row for row in THINKING if closer_pattern(row).match(closer[0]))
                self._step, self._trims = self._think, True
            self._last = ""
        else:
            self._waiting.append(text)
            self._last = (self._last + text)[-_LONGEST_LEAD * 2 :]
        return ""

    def _open(self, text: str) -> str:
        """Before the answer, where thinking and frames may stand."""
        while True:
            rest = text.lstrip()
            if _INDENT.search(text, 0, len(text) - len(rest)):
                self._step, self._held = self._answer, [text]
                return ""
            found = thinking_at(rest, 0)
            if found and not (found[1][0] in ORDINARY_TAGS and self._is_asked_for(found[1][0])):
                self._thinking, self._step, self._trims = found[0], self._think, True
                self._held, self._last = [rest[found[1].end() :]], ">"
                return ""
            frame = FRAME.match(rest) or LONE_CLOSER.match(rest)
            if not frame:
                break
            text, self._last, self._trims = rest[frame.end() :], ">", True
            self._follows_thought = frame.re is LONE_CLOSER
        self._held = [text]
        if not self._last and text[:8] == STRIPPED_THINKING.openers[0][: len(text)]:
            self._step = None if len(text) >= 8 else self._open
        elif tag := next((tag for tag in ANSWER_TAGS if rest.startswith(tag)), None):
            if self._follows_thought and not self._is_asked_for(tag):
                self._held = [rest[len(tag) :]]
            self._step = self._answer
        elif self._settled(rest):
            self._step = self._answer
        return ""

    def _think(self, text: str) -> str:
        assert self._thinking
        patterns = closer_or_call if self._offered.schemas else closer_pattern
        start, text = len(self._last), self._last + text
        mark, settled = patterns(self._thinking).search(text, start), max(start, self._settled(text))
        closer = mark and closer_pattern(self._thinking).match(text, mark.start())
        end = mark.start() if mark and (closer or mark.start() < settled) else settled
        if thought := text[start:end].strip() if self._trims else text[start:end].rstrip():
            self._reasoning += self._between_thoughts + thought if self._trims else thought
            self._trims, self._between_thoughts = False, "\n\n"
        if closer:
            self._step, self._follows_thought, self._trims = self._open, True, True
            self._held, self._last = [text[closer.end() :]], ">"
        elif end < settled:
            self._step = None  # A drafted call, whose values may hold the closer.
        else:
            self._held, self._last = [text[end:]], text[:end][-1:]
        return ""

    def _answer(self, text: str) -> str:
        start, text = len(self._last), self._last + text
        end, at_markup = self._prose.next_mark(text, start, self._settled(text))
        released = text[start:end].rstrip() if at_markup else text[start:end]
        if self._trims and not self._has_answered:
            released = released.lstrip()
        self._has_answered |= bool(released)
        self._step = None if at_markup else self._answer
        self._held, self._last = [text[end:]] if end < len(text) else [], text[:end][-1:]
        return released

    def _settled(self, text: str) -> int:
        """How much of the text no later delta can turn into markup, or into whitespace before it."""
        end = len(text)
        for start in _MAY_START.finditer(text, max(0, end - _LONGEST_LEAD)):
            if text[start.start() :] in _TOKEN_STARTS:
                end = start.start()
                break
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - LONGEST_START)):
            end = min(end, unfinished.start())
        settled = text[:end].rstrip()
        stem = settled.rstrip(NAME_CHARS)
        if settled.endswith("[]"):
            settled = settled[:-2]
        elif len(stem) < len(settled) and self._offered.begins_a_name(settled[len(stem) :]):
            settled = stem
        end = len(settled)
        while end and (settled[end - 1] in "`~" or settled[end - 1].isspace()):
            end -= 1
        return end
