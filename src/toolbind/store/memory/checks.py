"""A store's operations, checked and in one form."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel

from toolbind.errors import ConfigurationError
from toolbind.store.memory.filters import check_filter
from toolbind.store.memory.items import (
    GetOp,
    IndexedFields,
    Labels,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    SearchOp,
)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class InvalidNamespaceError(ConfigurationError):
    """A namespace is empty, or one of its labels is empty, has a dot or is no text."""


def checked(op: object) -> Op:
    match op:
        case GetOp():
            return op._replace(namespace=_namespace(op.namespace), key=_key(op.key))
        case PutOp():
            namespace = _namespace(op.namespace)
            if not namespace and op.value is not None:
                raise InvalidNamespaceError('A namespace cannot be empty. Give one such as ("users", "ann").')
            return PutOp(namespace, _key(op.key), _value(op.value), checked_fields(op.index), checked_minutes(op.ttl))
        case SearchOp():
            _check_counts(limit=op.limit, offset=op.offset)
            check_filter(op.filter)
            query = str(op.query) if op.query else None  # A message's content may be a list of blocks.
            return op._replace(namespace_prefix=_namespace(op.namespace_prefix), query=query)
        case ListNamespacesOp():
            _check_counts(limit=op.limit, offset=op.offset, max_depth=op.max_depth or 0)
            conditions = tuple(MatchCondition(end, _namespace(path)) for end, path in op.match_conditions or ())
            return op._replace(match_conditions=conditions)
    raise ConfigurationError(f"A batch takes toolbind's GetOp, PutOp, SearchOp and ListNamespacesOp, not {op!r:.80}.")


def checked_fields(fields: object) -> IndexedFields:
    if fields is None or fields is False:
        return fields
    if not isinstance(fields, list | tuple) or not all(isinstance(path, str) for path in fields):
        raise ConfigurationError(f'The fields to index are a list such as ["text"], or False, not {fields!r:.80}.')
    return list(fields)


def checked_minutes(minutes: object) -> float | None:
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes < math.inf):
        raise ConfigurationError(f"A time to live is a number of minutes above 0, or None, not {minutes!r:.80}.")
    return minutes


def check_options(name: str, options: object, known: Collection[str]) -> None:
    if not isinstance(options, Mapping):
        raise ConfigurationError(f"{name}= takes a dict of {', '.join(known)}, not a {type(options).__name__}.")
    if unknown := [key for key in options if key not in known]:
        raise ConfigurationError(f"{name}= has no option {unknown[0]!r}. It takes {', '.join(known)}.")


def _namespace(given: object) -> Labels:
    labels = (given,) if isinstance(given, str) else given  # ("users") lacks its comma, and can mean only one thing.
    if not isinstance(labels, tuple | list):
        raise InvalidNamespaceError(f'A namespace is a tuple such as ("users", "ann"), not {given!r:.80}.')
    for label in labels:
        if not isinstance(label, str) or not label or "." in label or _UNSTORABLE.search(label):
            raise InvalidNamespaceError(
                f"The namespace {given!r:.120} has the label {label!r:.80}. "
                "Each label must be text that is not empty and has no dot, NUL or lone surrogate."
            )
    return tuple(labels)


def _key(given: object) -> str:
    if _UNSTORABLE.search(key := str(given)):
        raise ConfigurationError(f"The key {key!r:.80} has a NUL or a lone surrogate. Take it out.")
    return key


def _value(given: object) -> dict[str, Any] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping | BaseModel):
        raise ConfigurationError(f'A stored value is a dict, not a {type(given).__name__}. Wrap it: {{"text": value}}.')
    return dict(given)


def _check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 0:
            raise ConfigurationError(f"{name} is a whole number of 0 or more, not {count!r:.80}.")
