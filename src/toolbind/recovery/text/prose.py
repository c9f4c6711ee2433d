"""Walks a reply past its code, quotations and thinking, to the next place where a call may start.

It never looks far ahead, so the same walk serves a whole reply and a stream.
"""

import re
import string

from toolbind.recovery.offered import MAX_NAME, Offered
from toolbind.recovery.text.markers import AFTER_NAME, BARE_START, HTML_CODE, MARKERS, THINKING, any_of

NAME_CHARS = string.ascii_letters + string.digits + "_.-"

_PAIRS = THINKING | HTML_CODE
_CALL = rf"(?P<call>{any_of(MARKERS)}|{BARE_START})"
_PLAIN = re.compile(
    rf"(?=[<\[{{`~>\n◁])(?:{_CALL}|(?P<pair>{any_of(_PAIRS)})|(?P<ticks>`++)(?P<alone>(?=[ \t\r]*+\n))?"
    r"|(?:\A|\n[ \t]*+)(?:(?P<tildes>~{3,}+)|(?P<quote>>))|(?P<indent>\n\r?\n(?: {4}|\t)))"
)
_INLINE = re.compile(rf"(?=[<\[{{`\n])(?:{_CALL}|(?P<ticks>`++)|(?P<line>(?=\n))(?P<blank>(?=\n[ \t\r]*+\n))?)")
_FENCE = re.compile(r"(?:\n[ \t]*+|(?<=[}\]>]))(`{3,}+|~{3,}+)(?=[ \t\r]*+(?:\n|\Z))")
_ENDS = {
    "quote": re.compile(r"(?=\n)"),
    "indent": re.compile(r"(?=\n\S|```)"),
    **{opener: re.compile(re.escape(closer)) for opener, closer in _PAIRS.items()},
}


class Prose:
    def __init__(self, offered: Offered) -> None:
        self._offered = offered
        self._pattern = _PLAIN
        self._fence = ""
        self._may_wrap = False

    def next_call(self, text: str, position: int, limit: int) -> tuple[int, bool]:
        """Walk from `position` over the tokens that start before `limit`. Returns where, and whether at a call."""
        floor = position
        while (token := self._pattern.search(text, position)) and token.start() < limit:
            position = token.end()
            if self._pattern is _INLINE:
                position = self._in_inline_code(token)
            elif self._pattern is not _PLAIN:
                if self._pattern is not _FENCE or token[1].startswith(self._fence):
                    self._pattern = _PLAIN
            elif not token["call"]:
                self._enter(token)
            elif (name := token["named"] or token["called"]) is None or self._offered.match(name):
                return self._call_start(text, token, floor), True
            floor = position
        return max(position, limit), False

    def may_precede_marker(self, word: str) -> bool:
        return self._offered.begins_a_name(word) or "function".startswith(word)

    def _call_start(self, text: str, token: re.Match[str], floor: int) -> int:
        if token[0] not in AFTER_NAME:
            return token.start()
        before = text[floor : token.start()].rstrip()
        if before.endswith("[]"):
            return floor + len(before) - 2
        word = before[-MAX_NAME - 1 :]
        word = word[len(word.rstrip(NAME_CHARS)) :]
        is_name = word == "function" or (self._offered.begins_a_name(word) and self._offered.match(word))
        return floor + len(before) - len(word) if is_name else token.start()

    def _enter(self, token: re.Match[str]) -> None:
        if token["ticks"]:
            self._pattern, self._fence, self._may_wrap = _INLINE, token["ticks"], token["alone"] is not None
        elif token["tildes"]:
            self._pattern, self._fence = _FENCE, token["tildes"]
        else:
            self._pattern = _ENDS[token["pair"] or str(token.lastgroup)]

    def _in_inline_code(self, token: re.Match[str]) -> int:
        """A stray backtick, as in (´・ω・`), hides only the rest of its line. A quoted call may take several."""
        if token["call"]:
            self._may_wrap = True
        elif token["ticks"]:
            if token["ticks"] == self._fence:
                self._pattern = _PLAIN
        elif len(self._fence) >= 3:
            self._pattern = _FENCE
        elif self._may_wrap and token["blank"] is None:
            return token.end() + 1
        else:
            self._pattern = _PLAIN
        return token.end()
