"""The tools that a model was offered: which one a name means, and the shape of its arguments."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from toolbind.recovery.shapes import Shape

MAX_NAME = 200
_TOKEN = re.compile(r"<[^<>]{1,60}>|\[/?[A-Z_]{1,20}\]|\bto=")
_CHANNEL_WORDS = re.compile(r"(?:assistant|commentary|analysis|json|function|\s)*+")


class Offered:
    """Everything here is worked out on first use, so that binding a thousand tools costs nothing."""

    def __init__(self, schemas: Mapping[str, Any]) -> None:
        self.schemas = schemas
        self._shapes: dict[str | None, Shape] = {}

    def match(self, name: str) -> str | None:
        """The one tool that has this name but for case, whitespace, tokens and a namespace. Never a similar one."""
        if name in self.schemas:
            return name
        if len(name) > MAX_NAME:
            return None
        if "<" in name or "[" in name or "=" in name:
            name = _without_tokens(name)
        name = re.sub(r":\d+$", "", "".join(name.split()))  # Kimi numbers its calls: functions.f:0
        for start in (0, *(separator.end() for separator in re.finditer(r"[.:/]|__", name))):
            if name[start:] in self.schemas:
                return name[start:]
            if matches := self._by_folded_name.get(name[start:].casefold()):
                return matches[0] if len(matches) == 1 else None
        return None

    def begins_a_name(self, word: str) -> bool:
        word = word.casefold()
        index = bisect_left(self._folded_names, word)
        return index < len(self._folded_names) and self._folded_names[index].startswith(word)

    def shape(self, name: str | None) -> Shape:
        """An unknown tool takes anything."""
        name = name if name in self.schemas else None
        if name not in self._shapes:
            self._shapes[name] = Shape(None if name is None else self.schemas[name])
        return self._shapes[name]

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.schemas:
            names.setdefault("".join(name.split()).casefold(), []).append(name)
        return names

    @cached_property
    def _folded_names(self) -> list[str]:
        return sorted(self._by_folded_name)


def _without_tokens(name: str) -> str:
    """Servers leave control tokens in names, as in `f<|channel|>commentary`."""
    words = [piece for piece in _TOKEN.split(name) if not _CHANNEL_WORDS.fullmatch(piece)]
    return words[0] if len(words) == 1 else name
