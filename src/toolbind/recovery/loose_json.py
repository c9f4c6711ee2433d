"""Reads JSON as models misspell it, and Python literals, in one pass.

It accepts other spellings of what is there and never supplies what is not: a missing quote, bracket or comma is a
refusal. Repair libraries close cut-off text, which is why none is used.
"""

import re
from typing import Any

from toolbind.recovery.calls import MAX_DEPTH, CallRefused, Incomplete, TooDeep
from toolbind.recovery.strict_json import finite, read_strict, same
from toolbind.recovery.strings import QUOTES, StringReader

OPEN_OBJECT, OPEN_ARRAY = "{｛", "[［【"
_CLOSERS = {"{": "}｝", "｛": "}｝", "[": "]］", "［": "]］", "【": "】", "(": ")）", "（": ")）"}
_WORDS = {"true": True, "false": False, "null": None, "none": None}

# A backslash and n between tokens is a line break that was escaped once too often.
_GAP = re.compile(r"(?:[\s\ufeff\u200b]+|\\[nrt]|(?://|#(?=\s))[^\n]*|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PREFIX = re.compile(r"[uUrR](?=[\"'])")
_WORD = re.compile(r"\w+")
_KEYWORD = re.compile(r"(\w+)\s*=")
_LAST_TOKEN = re.compile(r"[\w.+\\/-]*+\Z")


def read_whole(text: str) -> Any:
    """The one value that the text holds."""
    try:
        return read_strict(text)
    except ValueError:
        reader = Reader(text)
        value = reader.read()
        if reader.peek():
            raise reader.unexpected() from None
        return value


class Reader:
    def __init__(self, text: str, position: int = 0) -> None:
        self.text = text
        self.position = position
        self._strings = StringReader(text)

    def read(self) -> Any:
        """Read one value, and move past it."""
        start = self.position
        value = self._value(0)
        if self._strings.reconsider_paths():
            self.position = start
            value = self._value(0)
        return value

    def read_python_arguments(self) -> tuple[list[Any], dict[str, Any]]:
        """Read `("a", n=2)`, from its opening bracket."""
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        closers = self._open(0)
        while self._has_item(closers):
            if keyword := _KEYWORD.match(self.text, self.position):
                self.position = keyword.end()
                put(keywords, keyword[1], self.read(), self.position)
            else:
                positional.append(self.read())
            self._end_item(closers)
        return positional, keywords

    def peek(self) -> str:
        """Move to the next token and return its first character, or "" at the end."""
        char = self.text[self.position : self.position + 1]
        if char in "\\/#\ufeff\u200b" or char.isspace():
            self.position = _GAP.match(self.text, self.position).end()  # type: ignore[union-attr]
            return self.text[self.position : self.position + 1]
        return char

    def unexpected(self) -> CallRefused:
        if _LAST_TOKEN.match(self.text, self.position):
            return Incomplete(len(self.text))
        found = self.text[self.position : self.position + 20]
        return CallRefused(f"its arguments are not valid JSON at {found!r}", self.position)

    def _value(self, depth: int) -> Any:
        char = self.peek()
        if char in QUOTES or _PREFIX.match(self.text, self.position):
            return self._string()
        if char in _CLOSERS:
            return self._object(depth) if char in OPEN_OBJECT else self._array(depth)
        if number := _NUMBER.match(self.text, self.position):
            try:
                value = finite(number[0]) if number.lastindex else int(number[0])
            except ValueError:
                raise CallRefused("its arguments hold a number that is too large", number.end()) from None
            self.position = number.end()
            return value
        word = _WORD.match(self.text, self.position)
        if not word or word[0].lower() not in _WORDS:
            raise self.unexpected()
        self.position = word.end()
        return _WORDS[word[0].lower()]

    def _string(self) -> str:
        value, self.position = self._strings.read(self.position)
        return value

    def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        closers = self._open(depth)
        if self.peek() == "{":  # The doubled braces of a prompt template.
            members = self._object(depth + 1)
            self._expect(closers)
            return members
        while self._has_item(closers):
            key = self._key()
            self._expect(":：")
            put(members, key, self._value(depth + 1), self.position)
            self._end_item(closers)
        return members

    def _key(self) -> str:
        if self.peek() in QUOTES or _PREFIX.match(self.text, self.position):
            return self._string()
        word = _WORD.match(self.text, self.position)
        if not word:
            raise self.unexpected()
        self.position = word.end()
        return word[0]

    def _array(self, depth: int) -> list[Any]:
        items = []
        closers = self._open(depth)
        while self._has_item(closers):
            items.append(self._value(depth + 1))
            self._end_item(closers)
        return items

    def _open(self, depth: int) -> str:
        if depth >= MAX_DEPTH:
            raise TooDeep(self.position)
        self.position += 1
        return _CLOSERS[self.text[self.position - 1]]

    def _has_item(self, closers: str) -> bool:
        char = self.peek()
        if char and char in closers:
            self.position += 1
            return False
        return True

    def _end_item(self, closers: str) -> None:
        if self.peek() not in closers:
            self._expect(",，")

    def _expect(self, choices: str) -> None:
        char = self.peek()
        if not char or char not in choices:
            raise self.unexpected()
        self.position += 1


def put(members: dict[str, Any], key: str, value: Any, position: int) -> None:
    if key in members and not same(members[key], value):
        raise CallRefused(f"it gives {key[:80]!r} twice, with different values", position)
    members[key] = value
