"""Numbers as they were written. As floats, `3.10` is `3.1`, and `12345678901234567.89` has lost its cents."""

from __future__ import annotations

from typing import Any, Self

from toolbind.schema.nodes import Schema, options_of, types_of

DECIMAL_PATTERN = r"^-?[0-9]+(\.[0-9]+)?$"
"""Marks the text form of a `Decimal` in a schema, which would otherwise be that of `float | str`."""


class WrittenFloat(float):
    """A JSON decoder's `parse_float`. `keep_digits` then makes it plain data, which survives being stored."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float(self),)


def keep_digits(value: Any, schema: Any) -> Any:
    """Make each `WrittenFloat` its text where the schema wants text or a `Decimal`, and otherwise a plain number."""
    return _kept(value, options_of(schema, schema), schema) if _holds_written(value) else value


def is_decimal(options: list[Schema]) -> bool:
    return any(option.get("pattern") == DECIMAL_PATTERN for option in options)


def _holds_written(value: object) -> bool:
    if type(value) is dict:
        return any(map(_holds_written, value.values()))
    return any(map(_holds_written, value)) if type(value) is list else type(value) is WrittenFloat


def _kept(value: object, options: list[Schema], root: Schema) -> Any:
    if type(value) is dict:
        return {key: _kept(item, _options_at(key, options, root), root) for key, item in value.items()}
    if type(value) is list:
        return [_kept(item, _options_at(index, options, root), root) for index, item in enumerate(value)]
    return _number(value, options) if type(value) is WrittenFloat else value


def _options_at(step: str | int, options: list[Schema], root: Schema) -> list[Schema]:
    kind = "object" if isinstance(step, str) else "array"
    parts = [_part(option, step) for option in options if kind in (types_of([option]) or {kind})]
    return [inner for part in parts for inner in options_of(part, root)]


def _part(option: Schema, step: str | int) -> object:
    if isinstance(step, str):
        named = option.get("properties")
        return named[step] if isinstance(named, dict) and step in named else option.get("additionalProperties")
    first = option.get("prefixItems")
    return first[step] if isinstance(first, list) and step < len(first) else option.get("items")


def _number(number: WrittenFloat, options: list[Schema]) -> float | int | str:
    from decimal import Decimal

    types = types_of(options) or {"number"}
    if "number" in types:
        return number.text if is_decimal(options) and number.text != repr(number) else float(number)
    if "integer" in types and number.is_integer():
        exact = Decimal(number.text) if len(number.text.lower().partition("e")[2]) < 6 else Decimal("NaN")
        return int(exact) if exact == exact.to_integral_value() else number.text
    is_text = "string" in types and not any("format" in option for option in options)
    return number.text if is_text else float(number)
