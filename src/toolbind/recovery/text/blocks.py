"""Reads one stretch of call markup: its wrappers and the calls inside them, in any format."""

import re
from typing import Any

from toolbind.recovery.calls import MAX_CALLS, MAX_CHARS, CallRefused, Incomplete, TooLong, Unclear
from toolbind.recovery.loose_json import Reader, put
from toolbind.recovery.offered import Offered
from toolbind.recovery.shapes import Shape
from toolbind.recovery.text.call_objects import TextCall, call_from_object
from toolbind.recovery.text.tokens import (
    BARE_START,
    CLOSERS,
    HEADED,
    HEADS,
    LONE_CLOSERS,
    NAME_FIRST,
    OPENERS,
    Syntax,
    any_of,
    skip_space,
    start_of,
)
from toolbind.recovery.text.values import Braces, Elements

_OPENERS = re.compile(rf"(?:\s*+{any_of(OPENERS)})++")
_CLOSERS = re.compile(rf"(?:[\s;,}}\]]*?{any_of(CLOSERS)})++")
_TRAILER = re.compile(r"\s*+(?:</s>|[<\[][^>\]\s]{0,40}\Z)")
_BOUNDARY = re.compile(rf"(?=[<\[\]])(?P<closer>{any_of(CLOSERS)})|{start_of((*OPENERS, *HEADS, *LONE_CLOSERS))}")
_HEAD = re.compile(start_of(HEADS))
_CLOSED_JSON = re.compile(r"""(?:[^"'<]++|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')*+""", re.DOTALL)
_BETWEEN_CALLS = re.compile(r"[\s;,]*+")
_BARE_START = re.compile(BARE_START)
_FENCE = re.compile(r"```\w{0,10}\s*+")
_NAME = re.compile(r"(?P<name>[\w.:/-]{1,200}+)(?P<gap>\s*+)")
_PYTHON_CALL = re.compile(r"\[?\s*+([\w.-]{1,200}+)(?=\()")
_NAME_IN_JSON = re.compile(r"""name["'”]?\s*+[:：]\s*+["'“]([\w.:/-]{1,200})["'”]""")
_UNFINISHED = re.compile(r"([\w.:-]{0,200}+)\s*+([<\[\]`][^\n]{0,160}+)?\Z")
_UNFINISHED_TAG = re.compile(r"(?:<[^<>\s]{0,40}+)?\Z")
# After an unescaped quote, an object can seem to close early. What is left of it then follows.
_LEFTOVER = re.compile(r'[^<{"]*+"[^<{}]*+\}')


class Block:
    """The markup that starts at `start`. With no calls and not `says_none`, it is stray tags or a mention of them."""

    def __init__(self, text: str, start: int, offered: Offered, cut_off: bool) -> None:
        self.start = self.end = self.read_to = start
        self.calls: list[TextCall] = []
        self.is_marked = False  # A marker shows that it is meant as a call.
        self.says_none = False
        self._text = text
        self._offered = offered
        self._cut_off = cut_off
        self._name = ""
        self._read()

    def refuse(self, refusal: CallRefused) -> None:
        self.calls = [call._replace(refusal=call.refusal or refusal) for call in self.calls]

    def _read(self) -> None:
        self.is_marked = self._take(_OPENERS)
        position = skip_space(self._text, self.end)
        try:
            while len(self.calls) <= MAX_CALLS and (end := self._read_calls(position)):
                self.end = end
                position = _BETWEEN_CALLS.match(self._text, end).end()  # type: ignore[union-attr]
                if not self._goes_on(position):
                    break
        except CallRefused as refusal:
            self._give_up(position, refusal)
            return
        self.is_marked |= self._take(_CLOSERS)
        if self.calls:
            self._take(_TRAILER)
        self.read_to = self.end

    def _take(self, pattern: re.Pattern[str]) -> bool:
        match = pattern.match(self._text, self.end)
        if match:
            self.end = match.end()
        return match is not None

    def _goes_on(self, position: int) -> bool:
        """Whether another call follows with no token before it."""
        if _BARE_START.match(self._text, position):
            return True
        python = _PYTHON_CALL.match(self._text, position) if self.is_marked else None
        return bool(python and self._text[position - 1] in "\n;, " and self._text[self.end - 1] == ")")

    def _read_calls(self, position: int) -> int | None:
        """Add the calls that start here, and return where they end."""
        text, self._name = self._text, ""
        if _HEAD.match(text, position):
            return self._read_headed(position)
        start = fence.end() if self.is_marked and (fence := _FENCE.match(text, position)) else position
        python = _PYTHON_CALL.match(text, start)
        if python and (text[start] == "[" or self.is_marked or self._offered.match(python[1])):
            return self._after_fence(self._read_python(start), start > position)
        if text.startswith(("{", "[", "｛"), start) and not any(s.separator_at(text, start) for s in NAME_FIRST):
            return None if _CLOSERS.match(text, start) else self._after_fence(self._read_json(start), start > position)
        if (name := _NAME.match(text, position)) and (end := self._read_named(name)):
            return end
        rest = _UNFINISHED.match(text, position) if self.is_marked and not _CLOSERS.match(text, position) else None
        if rest and (self._cut_off or (rest[1] and self._offered.begins_a_name(rest[1]))):
            raise Incomplete(len(text))
        return None

    def _read_headed(self, position: int) -> int | None:
        text = self._text
        for syntax in HEADED:
            if head := syntax.head_at(text, position):
                break
        else:
            if _UNFINISHED.match(text, position) and (self.is_marked or self._cut_off):
                self.is_marked = True
                raise Incomplete(len(text))
            if self.is_marked:
                raise CallRefused("its markup does not name a tool", position)
            return None
        start = skip_space(text, head.end())
        if not (self.is_marked or self._arguments_follow(syntax, head, start)):
            return None
        self.is_marked, self._name = True, head["name"].strip()
        args, end = self._read_arguments(syntax, start)
        return self._add(args, position, end)

    def _arguments_follow(self, syntax: Syntax, head: re.Match[str], start: int) -> bool:
        if self._text.startswith(("<", "]<", "{") if syntax.row.argument else "{", start):
            return True
        is_plain_words = "<" not in head[0] and not self._offered.match(head["name"])
        return not is_plain_words and bool(_UNFINISHED_TAG.match(self._text, start))

    def _read_named(self, name: re.Match[str]) -> int | None:
        """GLM, Mistral, DeepSeek V3 and Kimi K2 put the name first, outside the arguments."""
        text, start = self._text, name.end()
        self._name = name["name"]
        syntax, separator = _syntax_after_name(text, start)
        start = skip_space(text, separator.end()) if separator else start
        is_offered = self._offered.match(self._name)
        call_id = separator.groupdict().get("id") if separator else None
        if re.fullmatch(r"functions\..+:\d+", self._name):
            call_id = self._name
        if closers := _CLOSERS.match(text, start):
            if not (separator or is_offered or (self.is_marked and "_" in self._name)):
                return None
            self.is_marked = True
            return self._add({}, name.start(), closers.end(), call_id)
        has_elements = syntax is not None and syntax.row.argument is not None
        has_object = text.startswith(("{", "```"), start)
        is_set_apart = separator or is_offered or (self.is_marked and name["gap"] != " ")
        if not (has_elements or (separator and is_offered) or (has_object and is_set_apart)):
            return None
        self.is_marked = True
        args, end = self._read_arguments(syntax, start)
        return self._add(args, name.start(), end, call_id)

    def _read_arguments(self, syntax: Syntax | None, start: int) -> tuple[Any, int]:
        text = self._text
        self._check_size(start)
        if syntax and syntax.row.values == "braces":
            reader = Braces(text, start)
            return reader.read(), reader.position
        if syntax and syntax.row.argument and not text.startswith("{", start):
            return Elements(text, syntax, self._shape()).read(start, self._cut_off)
        fence = _FENCE.match(text, start)
        args, end = self._read_value(fence.end() if fence else start)
        end = self._after_fence(end, bool(fence))
        closer = skip_space(text, end)
        if syntax and syntax.row.end and text.startswith(syntax.row.end, closer):
            end = closer + len(syntax.row.end)
        return args, end

    def _read_json(self, start: int) -> int:
        try:
            value, end = self._read_value(start)
        except CallRefused as refusal:
            named = _NAME_IN_JSON.search(self._text, start, refusal.position)
            self._name = named[1] if named else ""
            raise
        self.says_none = value in ([], {})
        source = self._text[start:end]
        if not value:
            return end
        items = value if isinstance(value, list) else [value]
        self.calls += [call_from_object(item, source, self._offered) for item in items[: MAX_CALLS + 1]]
        return end

    def _read_python(self, start: int) -> int:
        self._check_size(start)
        text, in_list = self._text, self._text[start] == "["
        reader = Reader(text, start)
        found: list[tuple[str, dict[str, Any]]] = []
        while len(found) <= MAX_CALLS and (call := _PYTHON_CALL.match(text, reader.position)):
            self._name, reader.position = call[1], call.end()
            positional, args = reader.read_python_arguments()
            parameters = list(self._shape().properties)
            if len(positional) > len(parameters):
                raise CallRefused("its arguments have no names", reader.position)
            for key, value in zip(parameters, positional, strict=False):
                put(args, key, value, reader.position)
            found.append((self._name, args))
            if not in_list or reader.peek() not in (",", "，"):
                break
            reader.position += 1
        if in_list:
            if reader.peek() != "]":
                raise reader.unexpected()
            reader.position += 1
        source = text[start : reader.position]
        self.calls += [TextCall(name, args, source) for name, args in found]
        return reader.position

    def _read_value(self, start: int) -> tuple[Any, int]:
        self._check_size(start)
        reader = Reader(self._text, start)
        value = reader.read()
        if leftover := _LEFTOVER.match(self._text, reader.position):
            raise CallRefused("text that may belong to its arguments stands outside their braces", leftover.end())
        return value, reader.position

    def _give_up(self, start: int, refusal: CallRefused) -> None:
        """Record a broken call. Reading goes on after it only where its end is plain to see."""
        text = self._text
        self.read_to = max(refusal.position, start)
        starts_like_a_call = _BARE_START.match(text, start) or _HEAD.match(text, start)
        if not (self._name or isinstance(refusal, Incomplete | TooLong) or starts_like_a_call):
            return
        following = None if self.is_marked else _BARE_START.search(text, self.read_to)
        boundary = _BOUNDARY.search(text, self.read_to, following.start() if following else len(text))
        closer = boundary if boundary and boundary["closer"] else None
        self.is_marked |= closer is not None
        self.end = len(text) if self.is_marked else self.read_to
        if closer and not isinstance(refusal, Unclear) and _ends_at(text, start, closer.start()):
            self.end = closer.start()
            self._take(_CLOSERS)
        self.calls.append(TextCall(self._name, None, text[start : self.read_to], refusal=refusal))

    def _add(self, args: Any, start: int, end: int, call_id: str | None = None) -> int:
        self.calls.append(TextCall(self._name, args, self._text[start:end], call_id))
        return end

    def _after_fence(self, end: int, is_fenced: bool) -> int:
        closer = skip_space(self._text, end)
        return closer + 3 if is_fenced and self._text.startswith("```", closer) else end

    def _shape(self) -> Shape:
        return self._offered.shape(self._offered.match(self._name))

    def _check_size(self, start: int) -> None:
        if len(self._text) - start > MAX_CHARS:
            raise TooLong(len(self._text))


def _syntax_after_name(text: str, position: int) -> tuple[Syntax | None, re.Match[str] | None]:
    for syntax in NAME_FIRST:
        separator = syntax.separator_at(text, position)
        if separator or (syntax.first_argument and text.startswith(syntax.first_argument, position)):
            return syntax, separator
    return None, None


def _ends_at(text: str, start: int, closer: int) -> bool:
    """Whether a closing token after a broken call is the call's own, and not text inside one of its values."""
    body = text[start:closer].rstrip()
    is_json = body.endswith(("}", "]")) and "call:" not in body[:5]
    return is_json and bool(_CLOSED_JSON.fullmatch(body)) and not _BOUNDARY.search(body, 1)
