"""Walks a reply past its code and quotations, to the next place where a call, thinking or other markup may start.

It never looks far ahead, so the same walk serves a whole reply and a stream.
"""

import re
import string

from toolbind.recovery.offered import MAX_NAME, Offered
from toolbind.recovery.text.tokens import AFTER_NAME, BARE_START, CALL_TOKENS, HTML_CODE, TURN_TOKENS, any_of, start_of

NAME_CHARS = string.ascii_letters + string.digits + "_.-"

_INITIALS = re.escape("".join(sorted({token[0] for token in CALL_TOKENS | TURN_TOKENS})))
_MARK = rf"(?P<turn>(?=[<\[◁t>]){any_of(TURN_TOKENS)})|(?P<call>{start_of(CALL_TOKENS)}|{BARE_START})"
_PLAIN = re.compile(
    rf"(?=[{_INITIALS}{{`~\n])(?:{_MARK}|(?P<pair>{any_of(HTML_CODE)})|(?P<ticks>`++)(?P<alone>(?=[ \t\r]*+\n))?"
    r"|(?:\A|\n[ \t]*+)(?:(?P<tildes>~{3,}+)|(?P<quote>>(?!>>\w)))|(?P<indent>\n\r?\n(?: {4}|\t)))"
)
_INLINE = re.compile(
    rf"(?=[<\[{{`\n])(?:(?P<call>{start_of(CALL_TOKENS)}|{BARE_START})"
    r"|(?P<ticks>`++)|(?P<line>(?=\n))(?P<blank>(?=\n[ \t\r]*+\n))?)"
)
_FENCE = re.compile(r"(?:\n[ \t]*+|(?<=[}\]>]))(`{3,}+|~{3,}+)(?=[ \t\r]*+(?:\n|\Z))")
_ENDS = {
    "quote": re.compile(r"(?=\n)"),
    "indent": re.compile(r"(?=\n\S|```)"),
    **{opener: re.compile(re.escape(closer)) for opener, closer in HTML_CODE.items()},
}


class Prose:
    """With no tools on offer, calls are prose too."""

    def __init__(self, offered: Offered) -> None:
        self._offered = offered
        self._pattern = _PLAIN
        self._fence = ""
        self._may_wrap = False

    def next_mark(self, text: str, position: int, limit: int) -> tuple[int, bool]:
        """Walk from `position` over the tokens that start before `limit`. Returns where, and whether at markup."""
        floor = position
        while (token := self._pattern.search(text, position)) and token.start() < limit:
            position = token.end()
            if self._pattern is _INLINE:
                position = self._in_inline_code(token)
            elif self._pattern is not _PLAIN:
                if self._pattern is not _FENCE or token[1].startswith(self._fence):
                    self._pattern = _PLAIN
            elif token["turn"]:
                return token.start(), True
            elif not token["call"]:
                self._enter(token)
            elif not self._offered.schemas:
                continue
            elif (name := token["named"] or token["called"]) is None or self._offered.match(name):
                return self._call_start(text, token, floor), True
            floor = position
        return max(position, limit), False

    def _call_start(self, text: str, token: re.Match[str], floor: int) -> int:
        if token[0] not in AFTER_NAME:
            return token.start()
        before = text[floor : token.start()].rstrip()
        if before.endswith("[]"):
            return floor + len(before) - 2
        word = before[-MAX_NAME - 1 :]
        word = word[len(word.rstrip(NAME_CHARS)) :]
        is_name = self._offered.begins_a_name(word) and self._offered.match(word)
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
