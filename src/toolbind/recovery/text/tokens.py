"""The table of formats as regular expressions. Everything that scans text takes its tokens from here."""

import re
from collections.abc import Iterable
from functools import cached_property

from toolbind.recovery.text.formats import ANSWER_TAGS, CALL_FORMATS, FRAMES, THINKING, CallFormat

PLACEHOLDERS = {
    "name": r"""["']?(?P<name>[^<>"'\n]{1,200}+)["']?""",
    "word": r"(?P<name>[\w.:/-]{1,200}+)",
    "label": r"[\w.:/-]{0,200}+",
    "key": r"""["']?(?P<key>[^<>"'\n]{1,200}+)["']?""",
    "tag": r"(?P<key>[^<>/\n][^<>\n]{0,199}+)",
    "id": r"(?P<id>[\w-]{1,64}+)",
    "gap": r"\s*+",
    "space": r"[ Ġ]?",
    "suffix": r"(?::\w{1,40}+)?",
    "attributes": r"""(?:\s++(?:string|type)=["'](?P<type>\w{1,9})["']|\s++\w++="[^"<>\n]{0,80}+"){0,4}+\s?""",
    "type_element": r"(?:<ifm\|arg_type>(?P<type>[^<>]{0,80}+)</ifm\|arg_type>\s*+)?",
    "header": r"(?:\s|<\|channel\|>|<\|constrain\|>|commentary|analysis|json|code){0,12}+(?:<\|message\|>)?",
    "before_list": r"""(?=\[[^"'\w])""",
    "before_braces": r"(?=\{)",
    "before_stripped_call": r"(?=assistantcommentary)",
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAMED_GROUP = re.compile(r"\(\?P<\w+>")
_SPACE = re.compile(r"\s*+")


def pattern_of(token: str) -> str:
    parts = _PLACEHOLDER.split(token)
    return "".join(PLACEHOLDERS[part] if index % 2 else re.escape(part) for index, part in enumerate(parts))


def any_of(tokens: Iterable[str]) -> str:
    """One pattern for all the tokens, with no groups. Of two that start alike, the longer is tried first."""
    ordered = sorted({token for token in tokens if token}, key=lambda token: (-len(token), token))
    return _NAMED_GROUP.sub("(?:", f"(?:{'|'.join(map(pattern_of, ordered)) or '(?!)'})")


def lead_of(token: str) -> str:
    """The literal text that a token starts with."""
    return _PLACEHOLDER.split(token)[0]


def skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


OPENERS = frozenset(opener for row in CALL_FORMATS for opener, _ in row.wrappers)
CLOSERS = frozenset(closer for row in CALL_FORMATS for _, closer in row.wrappers if closer)
HEADS = frozenset(head for row in CALL_FORMATS for head in row.heads)
THINKING_OPENERS = frozenset(opener for row in THINKING for opener in row.openers)
LONE_CLOSERS = frozenset(closer for row in THINKING if row.may_open_in_prompt for closer in row.closers)


class Syntax:
    """The patterns of one row, each compiled when a reply first needs it."""

    def __init__(self, row: CallFormat) -> None:
        self.row = row
        self._opener, self._closer = row.argument or ("", "")
        self.first_argument = lead_of(self._opener) if not row.heads else ""

    def head_at(self, text: str, position: int) -> re.Match[str] | None:
        return _first_match(self.row.heads, text, position)

    def separator_at(self, text: str, position: int) -> re.Match[str] | None:
        return _first_match(self.row.after_name, text, position)

    @cached_property
    def opener(self) -> re.Pattern[str]:
        return re.compile(pattern_of(self._opener))

    @cached_property
    def closer(self) -> re.Pattern[str]:
        return re.compile(pattern_of(self._closer))

    @cached_property
    def end(self) -> re.Pattern[str]:
        """A call also ends where the next wrapper or call starts."""
        return re.compile(rf"{any_of([self.row.end])}|(?={any_of((*OPENERS, *CLOSERS, *HEADS))})")

    @cached_property
    def tags(self) -> re.Pattern[str]:
        others = any_of((*(self.row.heads or (opener for opener, _ in self.row.wrappers)), self.row.end))
        return re.compile(rf"(?P<opener>{pattern_of(self._opener)})|(?P<closer>{any_of([self._closer])})|{others}")


def _first_match(tokens: Iterable[str], text: str, position: int) -> re.Match[str] | None:
    for token in tokens:
        if text.startswith(lead_of(token), position) and (match := re.compile(pattern_of(token)).match(text, position)):
            return match
    return None


HEADED = [Syntax(row) for row in CALL_FORMATS if row.heads]
NAME_FIRST = [Syntax(row) for row in CALL_FORMATS if not row.heads and (row.after_name or row.argument)]
# All that is left of a call's start once a server has eaten its opener is a name, and one of these.
AFTER_NAME = frozenset(
    {"</tool_call>"}
    | {syntax.first_argument for syntax in NAME_FIRST if syntax.first_argument}
    | {lead_of(token) for syntax in NAME_FIRST for token in syntax.row.after_name}
)
CALL_TOKENS = OPENERS | CLOSERS | HEADS | AFTER_NAME
TURN_TOKENS = THINKING_OPENERS | LONE_CLOSERS | {*FRAMES, *ANSWER_TAGS.values()}
HTML_CODE = {"<code>": "</code>", "<pre>": "</pre>", "<!--": "-->"}


def starts_like_prose(token: str) -> bool:
    return token[0] not in "<[]◁"


def start_of(tokens: Iterable[str]) -> str:
    """A pattern for where one of the tokens may start. One that starts like prose must be there whole."""
    tokens = list(tokens)
    bracketed = any_of(lead_of(token) for token in tokens if not starts_like_prose(token))
    wordy = [token for token in tokens if starts_like_prose(token)]
    initials = re.escape("".join(sorted({token[0] for token in wordy})))
    if not wordy:
        return rf"(?=[<\[\]◁]){bracketed}"
    return rf"(?:(?=[<\[\]◁]){bracketed}|(?=[{initials}])(?:(?<![A-Za-z0-9_])|(?=>)){any_of(wordy)})"


# How a JSON or Pythonic call starts when it has no marker. Bounded, so that a stream can tell within a few words.
BARE_START = (
    r"""(?:\[\s{0,20})?\{\s{0,20}["'](?:name["'] ?: ?["'](?P<named>[\w.:/-]{1,200})["']"""
    r"""|(?:arguments|parameters|function)["']|type["'] ?: ?["']function)"""
    r"|\[\s{0,20}(?P<called>[\w.-]{1,200})\("
)
UNFINISHED_BARE_START = (
    r"""(?:(?:\[\s{0,20})?\{\s{0,20}(?:["'](?:[napft][\w.:/ "'-]{0,220})?)?|\[\s{0,20}[\w.-]{0,200})\Z"""
)
LONGEST_START = 270
