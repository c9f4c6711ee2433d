"""Formats that put each argument in an element of its own: Qwen3-Coder, GLM, DeepSeek's DSML and Kimi K3.

Values are not escaped, so a closing tag ends one only where the call's markup goes on after it.
"""

import re
from typing import Any

from toolbind.recovery.calls import Incomplete, Refusal
from toolbind.recovery.loose_json import put, read_whole
from toolbind.recovery.shapes import Shape
from toolbind.recovery.text.markers import CLOSERS, HEADS, OPENERS, any_of

_SPACE = re.compile(r"\s*+")
_UNFINISHED = re.compile(r"[^>]{0,300}+\Z|<[^\n]{0,80}+\s*+\Z")
_NEXT_WRAPPER = any_of((*OPENERS, *CLOSERS, *HEADS))
_LAST_TAGS = re.compile(r"</function>\s*+</tool_call>")


class Dialect:
    def __init__(self, *, head: str, opener: str, closer: str, end: str) -> None:
        self.head = re.compile(head)
        self.opener = re.compile(opener)
        self.end = re.compile(rf"{end}|(?={_NEXT_WRAPPER})")
        self.tags = re.compile(rf"(?P<opener>{opener})|(?P<closer>{closer})|(?P<head>{head})|{end}")


_DSML = r"[｜|]{1,2}DSML[｜|]{1,2} ?"
QWEN = Dialect(
    head=r"<function=[\"']?(?P<name>[^<>\"'\n]{1,200})[\"']?>",
    opener=r"<parameter=[\"']?(?P<key>[^<>\"'\n]{1,200})[\"']?>",
    closer=r"</parameter>",
    end=r"</function>",
)
GLM = Dialect(
    head=r"<tool_call>",
    opener=r"<arg_key>(?P<key>[^<>]{1,200})</arg_key>\s*+<arg_value>",
    closer=r"</arg_value>",
    end=r"(?=</tool_call>)",
)
DSML = Dialect(
    head=rf'<{_DSML}invoke name="(?P<name>[^"\n]{{1,200}})" ?>',
    opener=rf'<{_DSML}parameter name="(?P<key>[^"\n]{{1,200}})"(?: string="(?P<type>\w{{1,9}})")? ?>',
    closer=rf"</{_DSML}parameter>",
    end=rf"</{_DSML}invoke>",
)
KIMI = Dialect(
    head=r'<\|open\|>call tool="(?P<name>[^"\n]{1,200})"[^<>]{0,80}<\|sep\|>',
    opener=r'<\|open\|>argument key="(?P<key>[^"\n]{1,200})"(?: type="(?P<type>\w{1,9})")?<\|sep\|>',
    closer=r"<\|close\|>argument<\|sep\|>",
    end=r"<\|close\|>call<\|sep\|>",
)


def read_elements(
    text: str, position: int, dialect: Dialect, shape: Shape, cut_off: bool
) -> tuple[dict[str, Any], int]:
    """The arguments that start at `position`, and where the call ends."""
    args: dict[str, Any] = {}
    while True:
        position = skip_space(text, position)
        if end := dialect.end.match(text, position):
            position = end.end()
            break
        if opener := dialect.opener.match(text, position):
            value, position = _read_value(text, opener, dialect, shape)
            put(args, opener["key"].strip(), _typed(value, opener, dialect, shape), position)
        elif position == len(text) and not cut_off and not shape.is_open and args.keys() == shape.properties.keys():
            break  # The closing tags are missing, and no argument can be.
        elif _UNFINISHED.match(text, position):
            raise Incomplete(len(text))
        else:
            raise Refusal(f"its markup breaks off at {text[position : position + 20]!r}", position)
    later = dialect.tags.search(text, position)
    if later and later["closer"]:
        raise Refusal("a value holds closing tags, so it is unclear where the call ends", later.end())
    return args, position


def skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def _read_value(text: str, opener: re.Match[str], dialect: Dialect, shape: Shape) -> tuple[str, int]:
    start, depth = opener.end(), 0
    may_be_unclosed = dialect is QWEN  # It often leaves out </parameter> before a tag on the next line.
    for tag in dialect.tags.finditer(text, start):
        if may_be_unclosed and text[tag.start() - 1] == "\n":
            is_next_key = tag["opener"] and tag["key"] != opener["key"] and tag["key"] in shape.properties
            if is_next_key or _LAST_TAGS.match(text, tag.start()):
                return text[start : tag.start()], tag.start()
        may_be_unclosed = False
        if tag["opener"]:
            depth += 1
        elif tag["closer"] and depth:
            depth -= 1
        elif tag["closer"]:
            after = skip_space(text, tag.end())
            if after == len(text) or dialect.opener.match(text, after) or dialect.end.match(text, after):
                return text[start : tag.start()], after
    raise Incomplete(len(text))


def _typed(value: str, opener: re.Match[str], dialect: Dialect, shape: Shape) -> Any:
    member = shape.member(opener["key"].strip())
    declared = opener.groupdict().get("type")
    if dialect is QWEN:  # It sets each value on lines of its own.
        newline = "\r\n" if value.startswith("\r\n") else "\n"
        value = value.removeprefix(newline).removesuffix(newline)
    if declared is None:
        return member.read_untyped(value)
    if declared in ("true", "string"):
        return value
    try:
        decoded = read_whole(value)
    except Refusal:
        return value
    # Where only a string will do, `1.50` stays as it was written.
    return value if str in member.types and decoded is not None and type(decoded) not in member.types else decoded
