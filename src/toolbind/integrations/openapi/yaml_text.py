"""YAML as the JSON data that OpenAPI means by it: keys are text, and so are `no`, 09:30 and 2026-03-01.

It is built from the parser's events. PyYAML's own loaders take several times as long, and put no bound on aliases.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from toolbind.errors import ConfigurationError, needs_extra

with needs_extra("openapi"):
    import yaml

MAX_VALUES = 5_000_000
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


def parse_yaml(text: str, place: str) -> Any:
    events = yaml.parse(text, yaml.CSafeLoader)
    try:
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        return first and _Builder(events).value(first)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigurationError(f"{place}{line}: this is not valid YAML ({error.problem}).") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise ConfigurationError(f"Cannot read {place} as YAML: {error!s:.160}") from None
    except RecursionError:
        raise ConfigurationError(f"{place}: a value is nested too deeply.") from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0
        """The values so far, with each alias counted as all that it stands for."""

    def value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor))
        before = self._count
        self._count += 1
        if isinstance(event, yaml.ScalarEvent):
            value = _plain_scalar(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item) for item in self._children()]
        else:
            value = self._mapping()
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            parsed_key, value = self.value(event), self.value(next(self._events))
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(parsed_key)
            if key != "<<":
                mapping[key] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                mapping = {**merged, **mapping}
        return mapping

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise ValueError(f"*{anchor} names no value that ends before it.")
        value, size = self._anchors[anchor]
        self._count += size
        if self._count > MAX_VALUES:
            raise ValueError(f"its aliases stand for more than {MAX_VALUES:,} values.")
        return value


def _plain_scalar(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    return _CONSTANTS.get(text, text)
