"""The run's context: each step works on a copy, and what it changed is part of its outcome.

Data is copied, whatever holds it: collections, dataclasses, Pydantic models, and objects with no methods. Any other
object inside the context, such as a client or a connection, is shared.
"""

from __future__ import annotations

import copy
import dataclasses
from collections import UserDict, UserList, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from inspect import isroutine
from types import NoneType, SimpleNamespace
from typing import Any

from toolbind.agent.core.state import ContextChange
from toolbind.errors import ConfigurationError

_ATOMS = frozenset({str, int, float, bool, bytes, NoneType})
_SEQUENCES = (list, deque, tuple)
_RESOURCE_METHODS = ("close", "aclose", "__enter__", "__aenter__", "__del__", "invoke")

Copies = dict[int, Any]
"""Each copy, by the id of its original."""


def make_context(given: Any, schema: type | None) -> Any:
    takes_no_fields = getattr(schema, "__init__", None) is object.__init__  # It only annotates the keys.
    if schema is None or not isinstance(given, dict | None) or issubclass(schema, dict) or (given and takes_no_fields):
        return {} if given is None else copy_context(given)
    try:
        return copy_context(schema(**(given or {})))
    except (TypeError, ValueError) as error:
        if given is None:
            return {}
        raise ConfigurationError(f"The context does not fit {schema.__name__}: {error}") from error


def copy_context(context: Any, copies: Copies | None = None) -> Any:
    """The context itself is copied even if it has methods, unless it is a resource."""
    fields = fields_of(context)
    if fields is None:
        return context
    return _copy_with_fields(context, fields, {} if copies is None else copies)


class WorkingCopy:
    """One step's copy of the context, with the run's changes so far applied."""

    __slots__ = ("_before", "_copies", "context")

    def __init__(self, context: Any, changes: Iterable[ContextChange]) -> None:
        if changes:
            context = copy_context(context)
            for change in changes:
                with suppress(LookupError, TypeError, AttributeError):  # The context was given anew, without it.
                    _apply(context, change)
        self._before = context
        self._copies: Copies = {}
        self.context = copy_context(context, self._copies)

    def changes(self) -> list[ContextChange]:
        return list(self._compare(self._before, self.context, [], set()))

    def _compare(self, old: Any, new: Any, path: list[Any], visited: set[int]) -> Iterator[ContextChange]:
        """It never asks an object of the user's for `==`, whose answer may be costly or not a bool."""
        if old is new:
            return
        if id(old) not in self._copies or self._copies[id(old)] is not new:
            if not (type(old) is type(new) and type(old) in _ATOMS and old == new):
                yield "set", path, _copy(new, {})
            return
        if id(old) in visited:
            return
        visited.add(id(old))
        if isinstance(old, set | bytearray):
            if old != new:
                yield "set", path, copy.copy(new)
        elif not isinstance(old, _SEQUENCES):
            yield from self._compare_fields(fields_of(old) or {}, fields_of(new) or {}, path, visited)
        elif len(new) < len(old):
            yield "set", path, _copy(new, {})
        else:
            for index, (item, changed) in enumerate(zip(old, new, strict=False)):
                if item is not changed:
                    yield from self._compare(item, changed, [*path, index], visited)
            if len(new) > len(old):
                yield "extend", path, _copy(list(new)[len(old) :], {})

    def _compare_fields(
        self, old: dict[Any, Any], new: dict[Any, Any], path: list[Any], visited: set[int]
    ) -> Iterator[ContextChange]:
        for key in old:
            if key not in new:
                yield "delete", [*path, key], None
        for key, value in new.items():
            if key not in old:
                yield "set", [*path, key], _copy(value, {})
            elif old[key] is not value:
                yield from self._compare(old[key], value, [*path, key], visited)


def fields_of(value: Any) -> dict[Any, Any] | None:
    """A dict's items or an object's attributes. None if that is not all there is to it."""
    kind = type(value)
    if isinstance(value, dict):
        return dict(value)
    if hasattr(kind, "model_extra"):
        return {**vars(value), **(value.model_extra or {})}
    if isinstance(value, SimpleNamespace):
        return dict(vars(value))
    if not (dataclasses.is_dataclass(kind) or _is_plain(kind)):
        return None
    state: Any = object.__getstate__(value)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return {**(attributes or {}), **slots}


def _is_resource(kind: type) -> bool:
    """A copy of one could close what the original holds."""
    return any(hasattr(kind, name) for name in _RESOURCE_METHODS)


def _is_plain(kind: Any) -> bool:
    """Whether its instances are nothing but their attributes."""
    is_special = kind is object or kind.__new__ is not object.__new__ or hasattr(kind, "model_extra")
    return not is_special and not _is_resource(kind)


@lru_cache(maxsize=1024)
def _is_data(kind: type) -> bool:
    if _is_resource(kind):
        return False
    if issubclass(kind, (dict, set, bytearray, SimpleNamespace, UserDict, UserList, *_SEQUENCES)):
        return True
    if dataclasses.is_dataclass(kind) or hasattr(kind, "model_extra"):
        return True
    members = [name for name in dir(kind) if not name.startswith("_") or name in ("__call__", "__getattr__")]
    return _is_plain(kind) and not any(isroutine(getattr(kind, name, None)) for name in members)


def _copy(value: Any, copies: Copies) -> Any:
    kind: type = type(value)
    if kind in _ATOMS or not _is_data(kind):
        return value
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, tuple):
        items = [_copy(item, copies) for item in value]
        if all(item is original for item, original in zip(items, value, strict=True)):
            return value
        return copies.setdefault(id(value), tuple.__new__(type(value), items))
    if isinstance(value, set | bytearray):
        return copies.setdefault(id(value), copy.copy(value))
    if isinstance(value, list | deque):
        sequence = copies[id(value)] = copy.copy(value)
        sequence.clear()
        sequence.extend([_copy(item, copies) for item in value])
        return sequence
    return _copy_with_fields(value, fields_of(value) or {}, copies)


def _copy_with_fields(value: Any, fields: dict[Any, Any], copies: Copies) -> Any:
    kind = type(value)
    if kind is dict:
        duplicate = copies[id(value)] = fields
    elif _is_plain(kind):  # `copy.copy` would ask the class's own hooks, which may recurse or hand back the original.
        duplicate = copies[id(value)] = object.__new__(kind)
    else:
        duplicate = copies[id(value)] = copy.copy(value)
    for key, item in fields.items():
        copied = _copy(item, copies)
        if copied is not item or not isinstance(duplicate, dict):
            _put(duplicate, key, copied)
    return duplicate


def _holder(parent: Any, key: Any) -> Any:
    """What keeps `key` as an item, or None if it is an attribute."""
    if isinstance(parent, (dict, *_SEQUENCES)):
        return parent
    if hasattr(type(parent), "model_extra") and key not in vars(parent):
        return parent.model_extra
    return None


def _put(parent: Any, key: Any, value: Any) -> None:
    if (holder := _holder(parent, key)) is None:
        object.__setattr__(parent, key, value)
    else:
        holder[key] = value


def _get(parent: Any, key: Any) -> Any:
    holder = _holder(parent, key)
    return getattr(parent, key) if holder is None else holder[key]


def _apply(parent: Any, change: ContextChange) -> None:
    action, (*steps, key), value = change
    for step in steps:
        parent = _get(parent, step)
    if action == "set":
        _put(parent, key, _copy(value, {}))
    elif action == "extend":
        _get(parent, key).extend(_copy(value, {}))
    elif (holder := _holder(parent, key)) is None:
        object.__delattr__(parent, key)
    else:
        del holder[key]
