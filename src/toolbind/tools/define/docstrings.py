"""Parameter descriptions from Google, NumPy and Sphinx docstrings, as people really type them.

The strict parsers need tidy indentation and English headings. This one is given the real parameter names instead, and
lets them settle what the layout leaves open.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection
from typing import NamedTuple

_PARAMETER_HEADINGS = re.compile(
    r"(?:(?:keyword|other|optional|required|input) )?(?:arg|argument|param|parameter|kwarg|input)s?"
    r"|(?:输入|请求|函数|工具|可选|必填|必需)?(?:参数|參數)(?:说明|說明|列表|描述|解释)?(?:如下)?|入参|形参|输入"
)
_OTHER_HEADINGS = re.compile(
    r"(?:return|yield|raise|throw|example|note|warning|output|result|usage|reference|attribute|exception)s?|see also"
    r"|(?:返回|输出|回傳)(?:值|结果|参数|说明|格式)?|结果|(?:抛出)?异常|抛出|(?:使用)?示例|例子|用法|注意(?:事项)?|备注|说明"
)
_HEADING = r"[#*【\s]*(\w+(?: \w+)?)(?: ?[(（]\w+[)）])?[*\s]*(?:[:：】][*:：\s]*(.*))?"
_NAME = r"[`*]{0,3}[^\W\d]\w*[`*]{0,3}"
_ENTRY = (
    rf"(?:[-*•·+]\s*|\d+[.)、]\s*)?(?:参数 +)?({_NAME}(?:\s*[,，、]\s*{_NAME})*)"
    r"(?:\s*[(（\[].{0,200}?[)）\]])??(?:\s*([:：](?:\*\*(?=\s))?|[-–—]+(?=\s)|--|[–—]+)\s*|\s+(?![(（\[\s])|$)(.*)"
)
_SPHINX = r"[:：@]\s*(param|parameter|arg|argument|key|keyword|type)\s+(.+)"
# What NumPy's style puts after a name, and its description below: `int, optional`, `list of str`, `{"a", "b"}`.
_ONE_TYPE = r"(?:[\w.-]++(?:\[[^:]{0,200}\])?|\{[^:]{0,200}\})"
_TYPE = rf"(?a){_ONE_TYPE}(?:(?:, ?| ?\| ?| or | of ){_ONE_TYPE}){{0,8}}(?:, default.*)?"
_TYPE_NAMES = ("str", "int", "float", "bool", "list", "dict", "List", "Dict", "Optional", "Literal")
_INLINE_HEADING = r"(?<=[.。!！;；]) ?(?=(?:Args|参数)[:：])"


class Docstring(NamedTuple):
    description: str
    parameters: dict[str, str]


class _Line(NamedTuple):
    indent: int
    text: str


class _Entry(NamedTuple):
    names: list[str]
    separated: bool
    text: str


def parse_docstring(text: str | None, names: Collection[str]) -> Docstring:
    """Move what describes parameters out of `text`. Every other section stays in the description."""
    text = inspect.cleandoc((text or "").replace("\u3000", "  ").replace("\xa0", " "))
    if not text or ("\n" not in text and ":" not in text and "：" not in text):
        return Docstring(text.strip(), {})
    rows = re.sub(_INLINE_HEADING, "\n", text).splitlines()
    return _Reader([_Line(len(row) - len(row.lstrip()), row.strip()) for row in rows], names).read()


class _Reader:
    def __init__(self, lines: list[_Line], names: Collection[str]) -> None:
        self.lines = lines
        self.names = names
        self.found: dict[str, str] = {}

    def read(self) -> Docstring:
        kept: list[str] = []
        at, in_other_section = 0, False
        while at < len(self.lines):
            line = self.lines[at]
            end = self._sphinx_field(at) or self._section(at)
            if not end and at and not in_other_section and self._is_known(entry := _entry(line.text)):
                end = self._entries(at, line.indent, headed=False) if entry and entry.separated else None
            if end:
                at = end
                continue
            in_other_section = in_other_section or _is_heading(line.text, _OTHER_HEADINGS)
            kept.append(" " * line.indent + line.text if line.text else "")
            at += 1
        return Docstring(re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), self.found)

    def _sphinx_field(self, at: int) -> int | None:
        """Read a `:param name: text` field, and return where it ends."""
        line = self.lines[at]
        if not line.text.startswith((":", "：", "@")) or not (field := re.fullmatch(_SPHINX, line.text)):
            return None
        first_word, _, rest = field[2].partition(" ")
        head, *tail = re.split("[:：]", field[2], maxsplit=1)
        typed_name = re.sub(r"[(（].*", "", head).split()[-1:]
        if first_word in self.names and not (tail and set(typed_name) <= set(self.names)):
            name, text = first_word, rest.lstrip(":： ")
        elif tail and typed_name:
            name, text = typed_name[0].strip("*\\"), tail[0].strip()
        else:
            return None
        end = at + 1
        while end < len(self.lines) and self.lines[end].indent > line.indent and self.lines[end].text[:1] not in ":@":
            text = _join(text, self.lines[end].text)
            end += 1
        if field[1] != "type":
            self.found[name] = text
        return end

    def _section(self, at: int) -> int | None:
        """Read a parameter section, and return where it ends. One that holds only prose is left alone."""
        line = self.lines[at]
        heading = re.fullmatch(_HEADING, line.text)
        if not heading or not _PARAMETER_HEADINGS.fullmatch(heading[1].lower()):
            return None
        inline = heading[2] or ""
        if inline.lower().strip(".。") in ("none", "无", "无参数"):
            return at + 1
        if (first := _entry(inline)) and self._is_known(first):
            starts = "|".join(map(re.escape, self.names))
            next_entry = rf"[,，;；\s]\s*(?=(?:{starts})\s*[:：(（])"
            if not first.separated:
                next_entry += rf"|[,，;；]\s*(?=(?:{starts})\s)"
            pieces = re.split(next_entry, inline)
            following = self.lines[at + 1] if at + 1 < len(self.lines) else line
            indent = following.indent if self._is_known(_entry(following.text)) else line.indent
            self.lines[at : at + 1] = [_Line(indent, piece.rstrip(",，;；")) for piece in pieces]
            return self._entries(at, line.indent)
        if inline and not inline.startswith("#"):
            return None
        if at + 1 < len(self.lines) and (end := self._sphinx_field(at + 1)):
            return end
        numpy = self._is_underlined(at)
        return self._entries(at + 1 + numpy, line.indent, numpy=numpy)

    def _entries(self, start: int, margin: int, *, numpy: bool = False, headed: bool = True) -> int | None:
        """Read entries from `start`, under a heading indented by `margin`. Return where they end, if there are any."""
        current: list[str] = []
        end, level, text_is_type = None, None, False
        for at in range(start, len(self.lines)):
            line, after_gap = self.lines[at], end is not None and end < at
            if not line.text:
                continue
            entry = _entry(line.text)
            deeper = level is not None and line.indent > level
            outside = level is not None and line.indent <= margin < level
            if self._is_underlined(at):
                break
            if entry and self._is_known(entry) and self._starts_entry(entry, at, deeper, outside or after_gap):
                pass
            elif line.text.startswith((":", "@")) or _is_heading(line.text, _PARAMETER_HEADINGS):
                if not deeper:
                    break
                entry = None
            elif deeper:
                entry = None
            elif outside or _is_heading(line.text, _OTHER_HEADINGS):
                break
            elif level is None and line.text.lower().strip(".。") in ("none", "无"):
                return at + 1
            elif current and not after_gap and self.found[current[0]].endswith((",", "，", "、")):
                entry = None
            elif not (headed and entry and entry.separated and _looks_like_parameters(entry.names)):
                if after_gap or not current or (line.indent <= margin and (not headed or (entry and entry.separated))):
                    break
                entry = None
            if entry:
                current, level = entry.names, line.indent if level is None else level
                is_type = bool(re.fullmatch(_TYPE, entry.text))
                # Under `Parameters:` too, people write `a : int` with the description below it.
                text_is_type = numpy or (is_type and " : " in line.text and entry.text.startswith(_TYPE_NAMES))
                self.found.update(dict.fromkeys(current, "" if text_is_type and is_type else entry.text))
            else:
                text = _join("" if text_is_type else self.found[current[0]], line.text)
                self.found.update(dict.fromkeys(current, text))
                text_is_type = False
            end = at + 1
        return end

    def _starts_entry(self, entry: _Entry, at: int, deeper: bool, set_apart: bool) -> bool:
        """Whether a line that opens with a parameter's name describes it, or only mentions it."""
        if entry.names[0] in self.found:
            return False
        if not entry.separated and (deeper or (set_apart and entry.text)):
            return False
        if entry.separated and not deeper:
            return True
        later = (_entry(line.text) for line in self.lines[at + 1 :] if line.indent <= self.lines[at].indent)
        return not any(other and other.separated and entry.names[0] in other.names for other in later)

    def _is_known(self, entry: _Entry | None) -> bool:
        return entry is not None and all(name in self.names for name in entry.names)

    def _is_underlined(self, at: int) -> bool:
        below = self.lines[at + 1].text if at + 1 < len(self.lines) else ""
        return len(below) > 2 and not below.strip("-=")


def _entry(text: str) -> _Entry | None:
    if not (match := re.fullmatch(_ENTRY, text)):
        return None
    return _Entry(re.findall(r"\w+", match[1]), bool(match[2]), match[3])


def _is_heading(text: str, words: re.Pattern[str]) -> bool:
    heading = re.fullmatch(_HEADING, text)
    return bool(heading and words.fullmatch(heading[1].lower()))


def _looks_like_parameters(names: list[str]) -> bool:
    """A renamed or misspelt parameter, as opposed to a remark such as `Important:`."""
    return all(name.isascii() and not name[0].isupper() for name in names)


def _join(text: str, more: str) -> str:
    """Chinese wraps with no space."""
    return text + more if not text or min(text[-1], more[0]) >= "\u2e80" else f"{text} {more}"
