"""Arguments that are not JSON: one element for each, elements inside elements, and Gemma's braces.

Values are not escaped, so a closing tag ends one only where the call's markup goes on after it.
"""

import re
from typing import Any

from toolbind.recovery.calls import MAX_DEPTH, CallRefused, Incomplete, TooDeep, Unclear
from toolbind.recovery.loose_json import Reader, put, read_whole
from toolbind.recovery.shapes import Shape
from toolbind.recovery.text.formats import BRACE_QUOTES
from toolbind.recovery.text.tokens import Syntax, skip_space

_UNFINISHED = re.compile(r"[^>]{0,300}+\Z|[<\]][^\n]{0,80}+\s*+[^\n>]{0,40}+\Z")
_LAST_TAGS = re.compile(r"</function>\s*+</[\w:]*tool_call>")
_CDATA = re.compile(r"\s*+<!\[CDATA\[")
_BARE_KEY = re.compile(r"""[^:,{}\[\]<>"'\n]{1,200}+""")
_BARE_VALUE = re.compile(r"""[^,{}\[\]<>"']++(?=[,}\]])""")


class Elements:
    """Reads the arguments of one call."""

    def __init__(self, text: str, syntax: Syntax, shape: Shape) -> None:
        self._text, self._syntax, self._shape = text, syntax, shape

    def read(self, position: int, cut_off: bool) -> tuple[dict[str, Any], int]:
        """The arguments that start at `position`, and where the call ends."""
        text, syntax, shape = self._text, self._syntax, self._shape
        args: dict[str, Any] = {}
        while True:
            position = skip_space(text, position)
            if end := syntax.end.match(text, position):
                position = end.end()
                break
            if opener := syntax.opener.match(text, position):
                value, position = self._value(opener)
                put(args, opener["key"].strip(), value, position)
            elif position == len(text) and not (cut_off or shape.is_open) and args.keys() == shape.properties.keys():
                break  # The closing tags are missing, and no argument can be.
            else:
                raise self._broken_at(position)
        later = syntax.tags.search(text, position) if syntax.row.values != "nested" else None
        if later and later["closer"]:
            raise Unclear("a value holds closing tags, so it is unclear where the call ends", later.end())
        return args, position

    def _value(self, opener: re.Match[str]) -> tuple[Any, int]:
        member = self._shape.member(opener["key"].strip())
        style = self._syntax.row.values
        if style == "nested":
            return self._nested(opener, member, 0)
        if style == "cdata" and (section := _CDATA.match(self._text, opener.end())):
            value, end = self._cdata(section.end())
        else:
            value, end = self._plain(opener)
        if style == "lines":
            newline = "\r\n" if value.startswith("\r\n") else "\n"
            value = value.removeprefix(newline).removesuffix(newline)
        return _typed(value, opener.groupdict().get("type"), member), end

    def _plain(self, opener: re.Match[str]) -> tuple[str, int]:
        text, syntax = self._text, self._syntax
        start, depth = opener.end(), 0
        may_be_unclosed = (
            syntax.row.values == "lines"
        )  # Qwen often leaves out the closer before a tag on the next line.
        for tag in syntax.tags.finditer(text, start):
            if may_be_unclosed and text[tag.start() - 1] == "\n":
                is_next_key = tag["opener"] and tag["key"] != opener["key"] and tag["key"] in self._shape.properties
                if is_next_key or _LAST_TAGS.match(text, tag.start()):
                    return text[start : tag.start()], tag.start()
            may_be_unclosed = False
            if tag["opener"]:
                depth += 1
            elif tag["closer"] and depth:
                depth -= 1
            elif tag["closer"]:
                after = skip_space(text, tag.end())
                if after == len(text) or syntax.opener.match(text, after) or syntax.end.match(text, after):
                    return text[start : tag.start()], after
        raise Incomplete(len(text))

    def _cdata(self, start: int) -> tuple[str, int]:
        text, end, depth = self._text, start, 0
        while (found := text.find("]]>", end)) >= 0:
            depth += text.count("<![CDATA[", end, found) - 1
            end = found + 3
            if depth < 0 and (closer := self._syntax.closer.match(text, skip_space(text, end))):
                return text[start:found].replace("]]]]><![CDATA[>", "]]>"), closer.end()
        raise Incomplete(len(text))

    def _nested(self, opener: re.Match[str], shape: Shape, depth: int) -> tuple[Any, int]:
        if depth > MAX_DEPTH:
            raise TooDeep(opener.end())
        text, syntax = self._text, self._syntax
        children: list[tuple[str, Any]] = []
        position = opener.end()
        while child := syntax.opener.match(text, skip_space(text, position)):
            is_item = list in shape.types and (child["key"] == "item" or dict not in shape.types)
            member = shape.item(len(children)) if is_item else shape.member(child["key"])
            value, position = self._nested(child, member, depth + 1)
            children.append(("" if is_item else child["key"], value))
        tag = syntax.tags.search(text, position)
        if tag is None:
            raise Incomplete(len(text))
        closer, inner = syntax.closer.match(text, tag.start()), text[position : tag.start()]
        if not closer or closer["key"] != opener["key"] or (children and inner.strip()):
            raise self._broken_at(tag.start())
        return _assembled(children, inner, shape, closer.end()), closer.end()

    def _broken_at(self, position: int) -> CallRefused:
        if _UNFINISHED.match(self._text, position):
            return Incomplete(len(self._text))
        return CallRefused(f"its markup breaks off at {self._text[position : position + 20]!r}", position)


def _assembled(children: list[tuple[str, Any]], inner: str, shape: Shape, position: int) -> Any:
    if not children:
        if inner.strip() or str in shape.types or not shape.types & {list, dict}:
            return shape.read_untyped(inner)
        return [] if list in shape.types else {}
    if not any(key for key, _ in children):
        return [value for _, value in children]
    members: dict[str, Any] = {}
    for key, value in children:
        put(members, key or "item", value, position)
    return members


def _typed(value: str, declared: str | None, shape: Shape) -> Any:
    if declared is None:
        return shape.read_untyped(value)
    if declared in ("true", "string"):
        return value
    try:
        decoded = read_whole(value)
    except CallRefused:
        return value
    # Where only a string will do, `1.50` stays as it was written.
    kind = float if isinstance(decoded, float) else type(decoded)
    return value if str in shape.types and decoded is not None and kind not in shape.types else decoded


class Braces(Reader):
    """JSON with bare keys, whose strings stand unescaped between two tokens, or bare if a server stripped those."""

    def _value(self, depth: int) -> Any:
        self.peek()
        if (quoted := self._quoted()) is not None:
            return quoted
        if not (bare := _BARE_VALUE.match(self.text, self.position)):
            return super()._value(depth)
        self.position = bare.end()
        try:
            return read_whole(bare[0].strip())
        except CallRefused:
            return bare[0].strip()

    def _key(self) -> str:
        self.peek()
        if (quoted := self._quoted()) is not None:
            return quoted
        if not (bare := _BARE_KEY.match(self.text, self.position)):
            return super()._key()
        self.position = bare.end()
        return bare[0].strip()

    def _quoted(self) -> str | None:
        quote = next((quote for quote in BRACE_QUOTES if self.text.startswith(quote, self.position)), None)
        if quote is None:
            return None
        start = self.position + len(quote)
        end = self.text.find(quote, start)
        if end < 0:
            raise Incomplete(len(self.text))
        self.position = end + len(quote)
        return self.text[start:end]
