"""Reads one stretch of call markup: its wrappers and the calls inside them, in any format."""

import re
from typing import Any

from toolbind.recovery.calls import MAX_CALLS, MAX_CHARS, Incomplete, Refusal, TooLong
from toolbind.recovery.loose_json import Reader, put
from toolbind.recovery.offered import Offered
from toolbind.recovery.shapes import Shape
from toolbind.recovery.text.call_objects import TextCall, call_from_object
from toolbind.recovery.text.elements import DSML, GLM, KIMI, QWEN, read_elements, skip_space
from toolbind.recovery.text.markers import (
    BARE_START,
    BEFORE_JSON,
    CLOSERS,
    END_OF_TURN,
    HEADS,
    OPENERS,
    THINKING,
    any_of,
)

_OPENERS = re.compile(rf"(?:\s*+{any_of(OPENERS)})++")
_CLOSERS = re.compile(rf"(?:[\s;,}}\]]*+{any_of(CLOSERS)})++")
_TRAILER = re.compile(rf"\s*+(?:{any_of(END_OF_TURN)}|[<\[][^>\]\s]{{0,40}}\Z)")
_BOUNDARY = re.compile(rf"(?=[<\[◁])(?:(?P<closer>{any_of(CLOSERS)})|{any_of((*OPENERS, *HEADS, *THINKING.values()))})")
_HEAD = re.compile(any_of(HEADS))
_BETWEEN_CALLS = re.compile(r"[\s;,]*+")
_BARE_START = re.compile(BARE_START)
_FENCE = re.compile(r"```\w{0,10}\s*+")
_NAME = re.compile(rf"(?P<typed>function\s*+{any_of(BEFORE_JSON)}\s*+)?(?P<name>[\w.:/-]{{1,200}}+)\s*+")
_BEFORE_JSON = re.compile(rf"(?:\[CALL_ID\](?P<id>\w{{1,64}})\s*+)?{any_of(BEFORE_JSON)}\s*+")
_PYTHON_CALL = re.compile(r"\[?\s*+([\w.-]{1,200}+)(?=\()")
_NAME_IN_JSON = re.compile(r"""name["'”]?\s*+[:：]\s*+["'“]([\w.:/-]{1,200})["'”]""")
_UNFINISHED = re.compile(r"([\w.:-]{0,200}+)\s*+([<\[`][^\n]{0,80}+)?\Z")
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

    def _read(self) -> None:
        self.is_marked = self._take(_OPENERS)
        position = skip_space(self._text, self.end)
        try:
            while len(self.calls) <= MAX_CALLS and (end := self._read_calls(position)):
                self.end = end
                position = _BETWEEN_CALLS.match(self._text, end).end()  # type: ignore[union-attr]
                if not _BARE_START.match(self._text, position):
                    break
        except Refusal as refusal:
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

    def _read_calls(self, position: int) -> int | None:
        """Add the calls that start here, and return where they end."""
        text, self._name = self._text, ""
        if _HEAD.match(text, position):
            return self._read_headed(position)
        start = fence.end() if self.is_marked and (fence := _FENCE.match(text, position)) else position
        python = _PYTHON_CALL.match(text, start)
        if python and (text[start] == "[" or self._offered.match(python[1])):
            return self._after_fence(self._read_python(start), start > position)
        if text.startswith(("{", "[", "｛"), start) and not _BEFORE_JSON.match(text, start):
            return None if _CLOSERS.match(text, start) else self._after_fence(self._read_json(start), start > position)
        if (name := _NAME.match(text, position)) and (end := self._read_named(name)):
            return end
        rest = _UNFINISHED.match(text, position) if self.is_marked and not _CLOSERS.match(text, position) else None
        if rest and (self._cut_off or (rest[1] and self._offered.begins_a_name(rest[1]))):
            raise Incomplete(len(text))
        return None

    def _read_headed(self, position: int) -> int | None:
        text = self._text
        for dialect in (QWEN, DSML, KIMI):
            if head := dialect.head.match(text, position):
                break
        else:
            if _UNFINISHED.match(text, position) and (self.is_marked or self._cut_off):
                self.is_marked = True
                raise Incomplete(len(text))
            return None
        start = skip_space(text, head.end())
        if not (self.is_marked or start == len(text) or text.startswith(("<", "{"), start)):
            return None
        self.is_marked, self._name = True, head["name"]
        self._check_size(start)
        if text.startswith("{", start):  # Llama 3.1 and others: <function=f>{"x": "a"}</function>
            args, end = self._read_value(start)
            closer = dialect.end.match(text, skip_space(text, end))
            end = closer.end() if closer else end
        else:
            args, end = read_elements(text, start, dialect, self._shape(), self._cut_off)
        return self._add(args, position, end)

    def _read_named(self, name: re.Match[str]) -> int | None:
        """GLM, Mistral, DeepSeek V3 and Kimi K2 put the name first, outside the arguments."""
        text, start = self._text, name.end()
        self._name = name["name"]
        if text.startswith("<arg_key>", start):
            self.is_marked = True
            self._check_size(start)
            args, end = read_elements(text, start, GLM, self._shape(), self._cut_off)
            return self._add(args, name.start(), end)
        separator = _BEFORE_JSON.match(text, start)
        if not (separator or name["typed"] or self._offered.match(self._name)):
            return None
        start = separator.end() if separator else start
        call_id = self._name if re.fullmatch(r"functions\..+:\d+", self._name) else separator and separator["id"]
        if closers := _CLOSERS.match(text, start):
            self.is_marked = True
            return self._add({}, name.start(), closers.end(), call_id)
        fence = _FENCE.match(text, start)
        is_sure = separator and self._offered.match(self._name)
        if not (is_sure or fence or text.startswith("{", start)):
            return None
        self.is_marked = True
        args, end = self._read_value(fence.end() if fence else start)
        return self._add(args, name.start(), self._after_fence(end, bool(fence)), call_id)

    def _read_json(self, start: int) -> int:
        try:
            value, end = self._read_value(start)
        except Refusal as refusal:
            named = _NAME_IN_JSON.search(self._text, start, refusal.position)
            self._name = named[1] if named else ""
            raise
        self.says_none = value in ([], {})
        source = self._text[start:end]
        items = value if isinstance(value, list) else [value] if value else []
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
                raise Refusal("its arguments have no names", reader.position)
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
            raise Refusal("text that may belong to its arguments stands outside their braces", leftover.end())
        return value, reader.position

    def _give_up(self, start: int, refusal: Refusal) -> None:
        """Record a broken call. Reading goes on after it only where its end is plain to see."""
        text = self._text
        self.read_to = max(refusal.position, start)
        if not (self._name or isinstance(refusal, Incomplete | TooLong) or _BARE_START.match(text, start)):
            return
        following = None if self.is_marked else _BARE_START.search(text, self.read_to)
        boundary = _BOUNDARY.search(text, self.read_to, following.start() if following else len(text))
        closer = boundary if boundary and boundary["closer"] else None
        self.is_marked |= closer is not None
        self.end = len(text) if self.is_marked else self.read_to
        if closer and not _BOUNDARY.search(text, start + 1, closer.start()):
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
