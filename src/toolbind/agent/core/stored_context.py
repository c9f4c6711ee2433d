"""The context's changes and the state's values as JSON. What JSON lacks is `{"$type": name, "value": ...}`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from types import NoneType
from typing import Any

from toolbind.agent.core.context import fields_of
from toolbind.agent.core.state import ContextChange
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, as_message

_TYPE = "$type"
_MESSAGE = "toolbind:message"
_NO_CLASS = (LookupError, AttributeError, TypeError, ValueError)
_LOST = object()
"""Stands for a value that could not be stored."""


def _as_pairs(value: dict[Any, Any]) -> list[Any]:
    return [[key, item] for key, item in value.items()]


def _called(kind: Any, value: Any) -> Any:
    return kind(value)


# By each class's name: how to write an instance as plain data, and how to make one from that.
_STANDARD: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    **dict.fromkeys(("builtins:tuple", "builtins:set", "builtins:frozenset"), (list, _called)),
    **dict.fromkeys(("builtins:bytes", "builtins:bytearray"), (lambda it: it.hex(), lambda kind, it: kind.fromhex(it))),
    **dict.fromkeys(
        ("builtins:dict", "collections:Counter", "collections:OrderedDict"),
        (_as_pairs, lambda kind, pairs: kind(dict(pairs))),
    ),
    **dict.fromkeys(("decimal:Decimal", "fractions:Fraction", "uuid:UUID"), (str, _called)),
    **dict.fromkeys(("pathlib:PosixPath", "pathlib:WindowsPath"), (str, _called)),
    **dict.fromkeys(
        ("datetime:datetime", "datetime:date", "datetime:time"),
        (lambda it: it.isoformat(), lambda kind, it: kind.fromisoformat(it)),
    ),
    "datetime:timedelta": (lambda it: [it.days, it.seconds, it.microseconds], lambda kind, parts: kind(*parts)),
    "collections:deque": (lambda it: [list(it), it.maxlen], lambda kind, parts: kind(*parts)),
}


def dump_changes(changes: Iterable[ContextChange]) -> list[Any]:
    stored = []
    for action, path, value in changes:
        try:
            stored.append([action, _dump(path), _dump(value)])
        except (TypeError, RecursionError):
            stored.append([action, [key if type(key) is int else str(key) for key in path], {_TYPE: None}])
    return stored


def load_changes(stored: Iterable[Any]) -> list[ContextChange]:
    changes: list[ContextChange] = []
    for action, path, value in stored:
        try:
            changes.append((action, _load(path), _load(value)))
        except _NO_CLASS:
            changes.append((action, path, _LOST))
    return changes


def dump_value(value: Any) -> Any:
    """Raises TypeError if it cannot be stored. A subclass of one of JSON's types is stored as that type."""
    try:
        return _dump(value)
    except (TypeError, RecursionError):
        try:
            return _dump(json.loads(json.dumps(value)))
        except Exception as error:  # A subclass's own `items` or `__iter__` may raise anything.
            raise TypeError(type(value).__qualname__) from error


def load_value(stored: Any) -> Any:
    """An object whose class this process lacks comes back as its fields."""
    return _load(stored, lenient=True)


def check_storable(changes: Iterable[ContextChange]) -> None:
    """Refuse to go on from a store, if a change that still counts is not in it."""
    lost: list[list[Any]] = []
    for action, path, value in changes:
        if action != "extend":
            lost = [each for each in lost if each[: len(path)] != path]
        try:
            _dump([path, value])
        except (TypeError, RecursionError):
            lost.append(path)
    if lost:
        raise ConfigurationError(
            f"The run changed the context's {describe_path(lost[0])} to a value that cannot be stored, so it cannot be "
            "paused or resumed. Keep data there, and pass clients and other objects in with context=."
        )


def describe_path(path: list[Any]) -> str:
    return repr(".".join(map(str, path)))


def _dump(value: Any) -> Any:
    kind = type(value)
    if kind in (str, int, float, bool, NoneType):
        return value
    if kind is list:
        return [_dump(item) for item in value]
    if kind is dict and _TYPE not in value and all(type(key) is str for key in value):
        return {key: _dump(item) for key, item in value.items()}
    if isinstance(value, BaseMessage):
        return {_TYPE: _MESSAGE, "value": _dump(value.model_dump())}
    standard = f"{kind.__module__.partition('.')[0]}:{kind.__qualname__}"
    if standard in _STANDARD:
        return {_TYPE: standard, "value": _dump(_STANDARD[standard][0](value))}
    name = f"{kind.__module__}:{kind.__qualname__}"
    if "<locals>" in name or not _is_record(kind):
        raise TypeError(name)
    return {_TYPE: name, "value": value.name if hasattr(kind, "__members__") else _dump(fields_of(value))}


def _load(stored: Any, *, lenient: bool = False) -> Any:
    if isinstance(stored, list):
        return [_load(item, lenient=lenient) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if _TYPE not in stored:
        return {key: _load(item, lenient=lenient) for key, item in stored.items()}
    value = _load(stored["value"], lenient=lenient)
    try:
        return _typed(stored[_TYPE], value)
    except _NO_CLASS:
        if lenient:
            return value
        raise


def _typed(type_name: str, value: Any) -> Any:
    if type_name == _MESSAGE:
        return as_message(value)
    module, name = type_name.split(":")
    if type_name in _STANDARD:
        return _STANDARD[type_name][1](getattr(import_module(module), name), value)
    kind: Any = sys.modules[module]  # Stored text must not be able to import a module, or to call just any class.
    for part in name.split("."):
        kind = getattr(kind, part)
    if not _is_record(kind):
        raise TypeError(name)
    if hasattr(kind, "__members__"):
        return kind[value]
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**value)
    record = object.__new__(kind)
    for field, item in value.items():
        object.__setattr__(record, field, item)
    return record


def _is_record(kind: object) -> bool:
    """An enum, a dataclass or a Pydantic model."""
    marks = ("__members__", "__dataclass_fields__", "model_construct")
    return isinstance(kind, type) and any(hasattr(kind, mark) for mark in marks)
