"""State keys declared as `Annotated[list, operator.add]`: an update is added to the value, and does not replace it.

The loop runs none of the user's code, so this is the one reducer that it can apply.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from toolbind.agent.core.state import Record
from toolbind.agent.protocol import AgentState
from toolbind.errors import ConfigurationError


def accumulated_keys(schemas: Iterable[type]) -> list[str]:
    keys = set()
    for schema in set(schemas) - {AgentState}:
        for key, hint in _hints(schema).items():
            for reducer in _reducers(hint) if key != "messages" else ():
                if reducer not in (operator.add, operator.concat):
                    raise ConfigurationError(
                        f"{schema.__name__}.{key} has the reducer {reducer!r:.80}, and only operator.add is supported. "
                        f"Take it out, and let your hooks return the whole new value of {key!r}."
                    )
                keys.add(key)
    return sorted(keys)


def record_update(keys: Collection[str], old: Mapping[str, Any], update: Mapping[str, Any]) -> Record:
    """What is added to a list or a text is recorded by itself, so that a thread grows in step with its turns."""
    record: Record = {}
    for key, value in update.items():
        if key in keys and key in old:
            if type(old[key]) in (list, str) and type(value) is type(old[key]):
                record.setdefault("extend", {})[key] = value
                continue
            try:
                value = old[key] + value
            except TypeError as error:
                raise ConfigurationError(f"{value!r:.80} cannot be added to the state's {key!r}: {error}") from None
        record.setdefault("values", {})[key] = value
    return record


def _hints(schema: type, unknown: tuple[str, ...] = ()) -> dict[str, Any]:
    """A postponed annotation may name a class that is out of reach here. Any stand-in will do for that."""
    try:
        return get_type_hints(schema, localns=dict.fromkeys(unknown, list) or None, include_extras=True)
    except NameError as error:
        if error.name and error.name not in unknown:
            return _hints(schema, (*unknown, error.name))
    except (AttributeError, TypeError):
        pass
    return dict(schema.__annotations__)


def _reducers(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Annotated, NotRequired, Required):
        inner, *notes = get_args(hint)
        yield from _reducers(inner)
        yield from (note for note in notes if callable(note) and not isinstance(note, type))
