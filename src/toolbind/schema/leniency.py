"""The slips that have one clear meaning, put right before arguments are validated, at any depth of any schema."""

from __future__ import annotations

import json
import re
from typing import Any

from toolbind.schema.dates import EXAMPLES, read_moment
from toolbind.schema.digits import is_decimal
from toolbind.schema.nodes import JSON_TYPES, Schema, copy_json, options_of, types_of

Path = tuple[str | int, ...]
_NOT_FINITE = r"(?i)\s*[+-]?(?:nan|inf|infinity)\s*"


class Leniency:
    """Copies arguments, reading `1001` as text where text is wanted and `null` as "not given" where that is allowed.

    `parse_text` also reads "3" as a number, which Pydantic does by itself and JSON Schema does not.
    """

    def __init__(self, root: Schema, *, parse_text: bool = False) -> None:
        self.root = root
        self.parse_text = parse_text
        self.false_numbers: list[tuple[Path, bool | float | str]] = []
        """Pydantic would take `true` for 1, "NaN" for a number, 2026 for Unix time, and a float that lost digits."""
        self.unquoted: list[tuple[Path, float]] = []
        """Floats for text or a `Decimal`, whose digits as written are no longer known."""

    def apply(self, value: object, schema: object, path: Path = ()) -> Any:
        options = options_of(schema, self.root)
        types = types_of(options)
        if types is None:
            return copy_json(value)
        if type(value) in (dict, list):
            fitting = [option for option in options if JSON_TYPES[type(value)] in (types_of([option]) or ())]
            if isinstance(value, dict) and len(fitting) > 1:
                fitting = [option for option in fitting if _has_tags(value, option)]
            return self._container(value, fitting[0], path) if len(fitting) == 1 else copy_json(value)
        return self._scalar(value, options, types, path)

    def _scalar(self, value: Any, options: list[Schema], types: set[str], path: Path) -> Any:
        numeric = types & {"integer", "number"}
        is_rounded = type(value) is float and numeric == {"integer"} and abs(value) >= 2**53
        is_no_number = type(value) is str and "string" not in types and numeric and re.fullmatch(_NOT_FINITE, value)
        if is_rounded or is_no_number or (type(value) is bool and numeric and "boolean" not in types):
            self.false_numbers.append((path, value))
        elif type(value) in (str, int, float) and (formats := _moment_formats(options, types)):
            if (moment := read_moment(value, formats)) is not None:
                return moment
            self.false_numbers.append((path, value))
        elif type(value) is float and is_decimal(options) and float(f"{value:.15g}") != value:
            self.unquoted.append((path, value))
        elif type(value) in (int, float) and "string" in types and not numeric:
            if any("format" in option for option in options):
                return value  # A number for a duration has a meaning of its own.
            if type(value) is float:
                self.unquoted.append((path, value))
            return str(value)
        elif type(value) is float and "number" not in types and numeric and self.parse_text and value.is_integer():
            return int(value)
        elif type(value) is str and "string" not in types:
            # Pydantic reads "3" for an int, but not for a choice among ints.
            has_choices = any("enum" in option or "const" in option for option in options)
            return _parsed(value, types) if self.parse_text or has_choices else value
        return value

    def _container(self, value: Any, schema: Schema, path: Path) -> Any:
        if isinstance(value, list):
            first = schema.get("prefixItems", ())
            return [
                self.apply(item, first[index] if index < len(first) else schema.get("items"), (*path, index))
                for index, item in enumerate(value)
            ]
        properties, required = schema.get("properties", {}), schema.get("required", ())
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        return {
            key: self.apply(item, properties.get(key, others), (*path, key))
            for key, item in value.items()
            if item is not None or key in required or key not in properties or self._allows_null(properties[key])
        }

    def _allows_null(self, schema: object) -> bool:
        return "null" in (types_of(options_of(schema, self.root)) or {"null"})


def settled_types(schema: object, root: Schema) -> set[type]:
    """The scalar types that `Leniency` leaves alone under this schema."""
    options = options_of(schema, root)
    types = types_of(options) or set()
    if is_decimal(options) or _moment_formats(options, types):
        return set()
    if "number" in types:
        types.add("integer")
    return {kind for kind in (str, int, float, bool) if JSON_TYPES[kind] in types}


def _moment_formats(options: list[Schema], types: set[str]) -> set[str]:
    """The formats of a value that can only be a date or a time."""
    if types - {"null"} != {"string"}:
        return set()
    formats = {str(option.get("format")) for option in options if option.get("type") != "null"}
    return formats if formats <= EXAMPLES.keys() else set()


def _has_tags(value: dict[str, Any], option: Schema) -> bool:
    properties = option.get("properties", {}).items()
    tags = {name: inner["const"] for name, inner in properties if isinstance(inner, dict) and "const" in inner}
    return all(value.get(name) == tag for name, tag in tags.items())


def _parsed(text: str, types: set[str]) -> Any:
    word = text.strip().lower()
    if "boolean" in types and word in ("true", "false"):
        return word == "true"
    number = re.fullmatch(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?", word)
    if number and ("number" in types or ("integer" in types and not number[1])):
        return json.loads(word)
    return text
