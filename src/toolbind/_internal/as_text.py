"""Any Python value as text for a model. Tools use it, and so does a `ToolMessage` that is given a raw result."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from toolbind.errors import ToolException

MOST_ITEMS = 1_000_000


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    if type(value) is str:
        return value
    if isinstance(value, bytes | bytearray | enum.Enum):
        value = _json_value(value)
    return str.__str__(value) if isinstance(value, str) else json_text(value)


def collect(items: Iterator[Any]) -> list[Any]:
    return within_limit(list(islice(items, MOST_ITEMS + 1)))


def within_limit(items: list[Any]) -> list[Any]:
    if len(items) > MOST_ITEMS:
        raise ToolException(f"The tool yielded more than {MOST_ITEMS:,} items, and was stopped.")
    return items


def json_text(value: object, non_finite: Callable[[str], Any] = str) -> str:
    """JSON has no NaN or Infinity, so `non_finite` is given that word and says what to write."""
    try:
        return _ENCODER.encode(_json_data(value, non_finite))
    except RecursionError:  # It contains itself, which `repr` can show.
        import reprlib

        return reprlib.repr(value)


def _json_data(value: object, non_finite: Callable[[str], Any]) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else non_finite(json.dumps(value))
    if isinstance(value, int) and value.bit_length() > 10_000:  # Too long for `str`.
        from decimal import Decimal

        return str(Decimal(value))
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        named = value if all(type(key) is str for key in value) else _record(value, value.values())
        return {key: item if type(item) is str else _json_data(item, non_finite) for key, item in named.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [item if type(item) is str else _json_data(item, non_finite) for item in value]
    return _json_data(_json_value(value), non_finite)


def _json_value(value: Any) -> Any:
    """One step from an object towards JSON data."""
    kind = type(value)
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"({len(value)} bytes of binary data)"
    if hasattr(kind, "__pydantic_serializer__") and hasattr(value, "model_dump"):
        return _with_field_names(value.model_dump(mode="json", fallback=_json_value, warnings=False), value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(kind, "_fields") and isinstance(value, Collection):  # A named tuple, or SQLAlchemy's row.
        return _record(value._fields, value)  # type: ignore[attr-defined]
    if hasattr(kind, "keys") and kind.__module__ == "sqlite3":
        return _record(value.keys(), value)
    if (data := _array_data(value)) is not NotImplemented:
        return data
    for method in ("isoformat", "model_dump", "_asdict", "to_dicts", "to_pylist", "to_dict", "tolist", "to_list"):
        if callable(getattr(kind, method, None)):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return _record(value.keys(), value.values())
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, Iterator | range):
        return collect(iter(value))
    return list(value) if isinstance(value, Collection) and type(value).__str__ is object.__str__ else str(value)


def _record(names: Iterable[Any], values: Iterable[Any]) -> dict[str, Any]:
    """A name that comes again, as after a join, is numbered: `name`, `name_2`."""
    keys = [name if type(name) is str else as_text(name).strip('"') for name in names]
    taken, counts = set(keys), dict.fromkeys(keys, 1)
    record: dict[str, Any] = {}
    for key, value in zip(keys, values, strict=True):
        free = key
        while free in record or (free != key and free in taken):
            counts[key] += 1
            free = f"{key}_{counts[key]}"
        record[free] = value
    return record


def _with_field_names(dumped: object, source: object) -> Any:
    """Pydantic writes a named tuple as a bare list."""
    if type(dumped) is list and isinstance(source, list | tuple) and len(dumped) == len(source):
        items = list(map(_with_field_names, dumped, source))
        return _record(source._fields, items) if hasattr(source, "_fields") else items
    if type(dumped) is dict:
        fields = source if isinstance(source, dict) else getattr(source, "__dict__", {})
        return {key: _with_field_names(item, fields.get(key)) for key, item in dumped.items()}
    return dumped


def _array_data(value: object) -> Any:
    """What the own methods of pandas and NumPy would lose. A program with such values has imported them already."""
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Series) and value.index.is_unique:
            return _record(value.index, value)
        if isinstance(value, pandas.Series):
            return _frame_rows(value.to_frame("value" if value.name is None else value.name))
        if isinstance(value, pandas.DataFrame):
            return _frame_rows(value)
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray | numpy.generic):
        if value.dtype.names:
            return list(value) if value.ndim else _record(value.dtype.names, value[()])
        if value.dtype.kind in "mM" or value.dtype.char == "g":  # `tolist` would give a count of nanoseconds.
            return list(value) if value.ndim else str(value)
    return NotImplemented


def _frame_rows(frame: Any) -> list[dict[str, Any]]:
    columns = list(frame.columns)
    names, levels = [], []
    for position, name in enumerate(frame.index.names):
        labels = list(frame.index.get_level_values(position))
        if name not in columns or as_text(labels) != as_text(list(frame.iloc[:, columns.index(name)])):
            unnamed = "index" if frame.index.nlevels == 1 else f"level_{position}"
            label = unnamed if name is None else name
            names.append(f"index_{label}" if label in columns else label)  # A column keeps its own name.
            levels.append(labels)
    keys = list(_record([*names, *columns], [*names, *columns]))
    cells = (frame.iloc[:, position] for position in range(len(columns)))
    return [dict(zip(keys, row, strict=True)) for row in zip(*levels, *cells, strict=True)]


_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
