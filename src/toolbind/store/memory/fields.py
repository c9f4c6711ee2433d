"""The parts of a value that a query is matched against, named by paths such as `chapters[*].title`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

_STEP = re.compile(r"\[[^\]]*\]|\{[^}]*\}|[^.\[{]+")
_POSITION = re.compile(r"\[\s*(-?\d+)\s*\]")


def parts_at(value: Mapping[str, Any], paths: Sequence[str]) -> list[Any]:
    """The path "$" is the whole value."""
    found = (part for path in paths for part in _follow(value, [] if path == "$" else _STEP.findall(path)))
    return [part for part in found if part is not None and part != ""]


def text_of(part: Any) -> str:
    """What is embedded. The order of a dict's keys makes no difference."""
    if isinstance(part, Mapping | list | tuple):
        return json.dumps(to_jsonable_python(part, fallback=str), ensure_ascii=False, sort_keys=True)
    return str(part)


def leaves(part: Any) -> Iterator[str]:
    """The keys and the plain values, with none of JSON's escapes to run into the words."""
    if isinstance(part, Mapping):
        part = list(part.items())
    if isinstance(part, list | tuple):
        for inner in part:
            yield from leaves(inner)
    elif part is not None:
        yield str(part)


def _follow(value: Any, steps: Sequence[str]) -> Iterator[Any]:
    if not steps:
        yield value
        return
    for inner in _step_into(value, steps[0]):
        yield from _follow(inner, steps[1:])


def _step_into(value: Any, step: str) -> Iterable[Any]:
    if step.startswith("{"):
        return parts_at(value, [path.strip() for path in step[1:-1].split(",")])
    if isinstance(value, Mapping):
        return value.values() if step == "*" else [value.get(step)]
    if not isinstance(value, list | tuple):
        return ()
    if step in ("*", "[*]"):
        return value
    position = _POSITION.fullmatch(step)
    if position and -len(value) <= int(position[1]) < len(value):
        return [value[int(position[1])]]
    return ()
