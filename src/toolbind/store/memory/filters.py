"""Which values pass a search's `filter`, and which namespaces a listing's conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.store.memory.items import Labels, MatchCondition

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def check_filter(filter: object) -> None:
    """A misspelt operator must not read as "nothing found"."""
    if filter is None:
        return
    if not isinstance(filter, Mapping) or _has_operator(filter):
        raise ConfigurationError(f'filter is a dict of fields, such as {{"age": {{"$gt": 30}}}}, not {filter!r:.80}.')
    for wanted in filter.values():
        if not isinstance(wanted, Mapping):
            continue
        if not _has_operator(wanted):
            check_filter(wanted)
        elif unknown := [name for name in wanted if name not in _COMPARISONS]:
            raise ConfigurationError(f"A filter has no operator {unknown[0]!r}. Use {', '.join(_COMPARISONS)}.")


def passes(value: object, wanted: object) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list | tuple) and len(value) == len(wanted) and all(map(passes, value, wanted))
    if not isinstance(wanted, Mapping):
        return value == wanted
    if _has_operator(wanted):
        return all(_compare(name, value, other) for name, other in wanted.items())
    return isinstance(value, Mapping) and all(passes(_field(value, name), part) for name, part in wanted.items())


def meets(namespace: Labels, condition: MatchCondition) -> bool:
    end, path = condition
    if len(namespace) < len(path):
        return False
    start = 0 if end == "prefix" else len(namespace) - len(path)
    return all(wanted in ("*", label) for wanted, label in zip(path, namespace[start:], strict=False))


def _has_operator(wanted: Mapping[Any, Any]) -> bool:
    return any(str(name).startswith("$") for name in wanted)


def _field(value: Any, name: Any) -> Any:
    """A field of that very name, or else the end of a path such as "address.city"."""
    if name in value:
        return value[name]
    for step in str(name).split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _compare(name: str, value: Any, other: Any) -> bool:
    """Order is by number, also for numbers in text. Other text, such as ISO dates, goes by its characters."""
    if name not in ("$eq", "$ne") and (isinstance(value, str) or isinstance(other, str)):
        with suppress(TypeError, ValueError, OverflowError):
            value, other = float(value), float(other)
    try:
        return _COMPARISONS[name](value, other)
    except TypeError:  # The field is missing, or of another kind.
        return False
