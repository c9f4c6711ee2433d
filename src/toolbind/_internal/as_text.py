"""Any Python value as text for a model. Tools use it, and so does a `ToolMessage` that is given a raw result."""

from __future__ import annotations

import dataclasses
import enum
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from toolbind.errors import ToolException

MOST_ITEMS = 1_000_000


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    if isinstance(value, bytes | bytearray | enum.Enum):
        value = _json_value(value)
    return str.__str__(value) if isinstance(value, str) else json_text(value)


def collect(items: Iterator[Any]) -> list[Any]:
    return within_limit(list(islice(items, MOST_ITEMS + 1)))


def within_limit(items: list[Any]) -> list[Any]:
    if len(items) > MOST_ITEMS:
        raise ToolException(f"The tool yielded more than {MOST_ITEMS:,} items, and was stopped.")
    return items


def json_text(value: Any, non_finite: Callable[[str], Any] = str) -> str:
    """JSON has no NaN or Infinity, so `non_finite` is given that word and says what to write."""
    try:
        try:
            text = _ENCODER.encode(value)
        except (TypeError, ValueError):
            text = _ENCODER.encode(_with_plain_keys(value))
    except RecursionError:  # It contains itself, which `repr` can show.
        import reprlib

        return reprlib.repr(value)
    if "NaN" in text or "Infinity" in text:
        return _ENCODER.encode(json.loads(text, parse_constant=non_finite))
    return text


def _with_plain_keys(value: Any) -> Any:
    """Mend what the encoder has no hook for: keys that are not text, and integers too long for `str`."""
    if isinstance(value, dict):
        return {
            key if type(key) is str else as_text(key).strip('"'): _with_plain_keys(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_plain_keys(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 10_000:
        from decimal import Decimal

        return str(Decimal(value))
    return value if isinstance(value, str | int | float | None) else _with_plain_keys(_json_value(value))


def _json_value(value: Any) -> Any:
    """One step from an object towards JSON data."""
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"({len(value)} bytes of binary data)"
    if hasattr(type(value), "__pydantic_serializer__") and hasattr(value, "model_dump"):
        return value.model_dump(mode="json", fallback=_json_value, warnings=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "columns") and hasattr(value, "to_dict"):  # A data frame.
        return value.to_dicts() if hasattr(value, "to_dicts") else value.reset_index().to_dict("records")
    for method in ("isoformat", "model_dump", "_asdict", "to_dict", "tolist"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, Iterator | range):
        return collect(iter(value))
    return list(value) if isinstance(value, Collection) and type(value).__str__ is object.__str__ else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_json_value)
