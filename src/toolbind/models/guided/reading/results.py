"""The entries of a tool's result."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import NamedTuple

from toolbind.models.guided.reading.kinds import is_identifier

_CODE = re.compile(r"[A-Za-z]+[-_]?\d[\w-]*", re.ASCII)
_LEADING_ID = re.compile(rf"([\w.@-]+): |\W*({_CODE.pattern}|\d+(?![\d.:/-]))", re.ASCII)
_NOTHING = re.compile(
    r"^(?:\[]|{}|null|None|)$|没有?找到|未[找查]到|找不到|查无|没有.*(?:记录|结果)|^No |not found", re.I
)
_LONGEST_NOTHING = 80


class Listed(NamedTuple):
    id: str
    """Empty if it shows none."""
    text: str


def is_empty(result: str) -> bool:
    return len(result) < _LONGEST_NOTHING and bool(_NOTHING.search(result.strip()))


def entries_in(result: str) -> list[Listed]:
    lines = as_rows(result).splitlines()
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads("\n".join(lines)), dict) and all(
            isinstance(each, str) for each in data.values()
        ):
            lines = [f"{key}: {name}" for key, name in data.items()]  # Ids and their names.
    return [Listed(_id_in(line), line) for line in lines]


def _id_in(line: str) -> str:
    start = _LEADING_ID.match(line)
    return next(filter(None, start.groups())) if start else ""


def as_rows(result: str) -> str:
    """Records as one line each, which a small model reads better than JSON, and in fewer tokens."""
    try:
        data = json.loads(result, parse_float=str, parse_int=str)  # Digits stay as they were written.
        return "\n".join(_rows(data)) or result
    except (ValueError, RecursionError):
        return result


def _rows(data: object) -> list[str]:
    if _are_records(data) and isinstance(data, list):
        return [_row(record) for record in data]
    if not isinstance(data, dict):
        return []
    if _are_records(list(data.values())):
        return [_row(record, key) for key, record in data.items()]
    if sum(map(_are_records, data.values())) != 1:
        return []
    return [
        "\n".join([f"{key}:", *_rows(part)]) if _are_records(part) else _fields({key: part})
        for key, part in data.items()
    ]


def _are_records(data: object) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(each, dict) and each for each in data)


def _row(record: dict[str, object], key: str = "") -> str:
    """The id stands last as well as first: a model finds what follows a description, not what precedes it."""
    if key:
        return f"{_inline(key)}: {_fields(record)}" + (f", id={key}" if _CODE.fullmatch(key) else "")
    name, first = next(iter(record.items()))
    if len(record) > 1 and (is_identifier(name) or _CODE.fullmatch(str(first))):
        rest = {each: value for each, value in record.items() if each != name}
        return f"{_inline(first)}: {_fields({**rest, name: first})}"
    return f"- {_fields(record)}"


def _fields(record: dict[str, object]) -> str:
    return ", ".join(f"{_inline(name)}={_inline(value)}" for name, value in record.items())


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return f"({_fields(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    is_plain = isinstance(value, str) and value and not re.search(r"[=\r\n]|, ", value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
