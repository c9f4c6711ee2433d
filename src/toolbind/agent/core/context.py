"""The run's context: each step works on a copy, and what it changed is part of its outcome.

Plain dicts and lists are copied, as are the attributes of the context itself. Any other object inside it is shared,
and so is a context that is a resource, such as a connection.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from toolbind.agent.core.state import ContextChange
from toolbind.errors import ConfigurationError
from toolbind.schema.nodes import copy_json

_RESOURCE_METHODS = ("close", "aclose", "__enter__", "__aenter__", "__del__")


def make_context(given: Any, schema: type | None) -> Any:
    takes_no_fields = getattr(schema, "__init__", None) is object.__init__  # It only annotates the keys.
    if schema is None or not isinstance(given, dict | None) or issubclass(schema, dict) or (given and takes_no_fields):
        return {} if given is None else changed_copy(given, ())
    try:
        return changed_copy(schema(**(given or {})), ())
    except (TypeError, ValueError) as error:
        if given is None:
            return {}
        raise ConfigurationError(f"The context does not fit {schema.__name__}: {error}") from error


def changed_copy(context: Any, changes: Iterable[ContextChange]) -> Any:
    fields = fields_of(context)
    if fields is None:
        return context
    fields = copy_json(fields)
    for change in changes:
        with suppress(LookupError, TypeError, AttributeError):  # An earlier call removed what this one changed.
            _apply(fields, change)
    if type(context) is dict:
        return fields
    # `copy.copy` would ask a plain class's own hooks, which may recurse or hand back the same object.
    context = object.__new__(type(context)) if _is_plain(context) else copy.copy(context)
    if isinstance(context, dict):
        context.clear()
        context.update(fields)
    else:
        extra = context.model_extra if hasattr(type(context), "model_extra") else None
        for name, value in fields.items():
            if extra is None or name in vars(context):
                object.__setattr__(context, name, value)
            else:
                extra[name] = value
    return context


def changes_between(before: Any, after: Any) -> list[ContextChange]:
    return list(_differences(fields_of(before) or {}, fields_of(after) or {}, []))


def fields_of(context: Any) -> dict[Any, Any] | None:
    if isinstance(context, dict):
        return dict(context)
    if hasattr(type(context), "model_extra"):
        return {**vars(context), **(context.model_extra or {})}
    if isinstance(context, SimpleNamespace):
        return dict(vars(context))
    if not (dataclasses.is_dataclass(type(context)) or _is_plain(context)):
        return None
    state: Any = object.__getstate__(context)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return {**(attributes or {}), **slots}


def _is_plain(context: Any) -> bool:
    """An object that is nothing but its attributes. A copy of a resource could close what the original holds."""
    kind: Any = type(context)
    is_special = kind is object or kind.__new__ is not object.__new__ or hasattr(kind, "model_extra")
    return not is_special and not any(hasattr(kind, name) for name in _RESOURCE_METHODS)


def _same(old: Any, new: Any) -> bool:
    """Like `==`, but it never asks an object of the user's, whose answer may be costly or not a bool."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if type(old) is dict:
        return old.keys() == new.keys() and all(_same(item, new[key]) for key, item in old.items())
    if type(old) is list:
        return len(old) == len(new) and all(map(_same, old, new))
    return type(old) in (str, int, float) and bool(old == new)


def _differences(before: dict[Any, Any], after: dict[Any, Any], path: list[Any]) -> Iterator[ContextChange]:
    for key in before:
        if key not in after:
            yield "delete", [*path, key], None
    for key, new in after.items():
        old = before.get(key)
        if key in before and _same(old, new):
            continue
        if type(old) is dict and type(new) is dict:
            yield from _differences(old, new, [*path, key])
        elif type(old) is list and type(new) is list and _same(old, new[: len(old)]):
            yield "extend", [*path, key], copy_json(new[len(old) :])
        else:
            yield "set", [*path, key], copy_json(new)


def _apply(fields: Any, change: ContextChange) -> None:
    action, (*parents, key), value = change
    for parent in parents:
        fields = fields[parent]
    if action == "set":
        fields[key] = copy_json(value)
    elif action == "extend":
        fields[key].extend(copy_json(value))
    else:
        del fields[key]
