"""Schemas and exact checks for everyday types, so that most programs never pay for importing Pydantic.

A check here never refuses an argument. It passes a value that already has the right type, and raises `NotExact` for
any other, which Pydantic then converts or refuses. tests/tools/test_plain_types.py holds the two to the same results.
"""

from __future__ import annotations

from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from toolbind.schema.nodes import JSON_TYPES, Schema, copy_json

Check = Callable[[Any], Any]


class NotExact(Exception):
    """The value needs a closer look."""


class PlainType(NamedTuple):
    schema: Schema
    check: Check


def plain_type(annotation: object) -> PlainType | None:
    """The schema and check for an everyday type; None for one that needs Pydantic."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if annotation is Any:
        return PlainType({}, copy_json)
    if origin is float:
        return PlainType({"type": "number"}, _number)
    if origin in (str, int, bool):
        return PlainType({"type": JSON_TYPES[origin]}, _exactly(origin))
    if origin is Annotated and all(note is ... or isinstance(note, str) for note in arguments[1:]):
        return plain_type(arguments[0])
    if origin is Literal:
        return _literal(arguments)
    if origin is list and len(arguments) < 2:
        item = plain_type(arguments[0] if arguments else Any)
        return item and _list_of(item)
    if origin is dict and (not arguments or (len(arguments) == 2 and arguments[0] is str)):
        value = plain_type(arguments[1] if arguments else Any)
        return value and _dict_of(value)
    if origin in (Union, UnionType):
        return _union([argument for argument in arguments if argument is not NoneType], NoneType in arguments)
    return None


def is_plain_value(value: object) -> bool:
    """Whether a default can stand in a schema as it is."""
    if type(value) is list:
        return all(map(is_plain_value, value))
    if type(value) is dict:
        return all(type(key) is str and is_plain_value(item) for key, item in value.items())
    return type(value) in JSON_TYPES and (type(value) is not float or value - value == 0)


def _exactly(*kinds: type) -> Check:
    def check(value: object) -> Any:
        if type(value) in kinds:
            return value
        raise NotExact

    return check


def _number(value: object) -> float:
    if type(value) is float or (type(value) is int and abs(value) < 2**53):
        return float(value)
    raise NotExact


def _literal(choices: tuple[Any, ...]) -> PlainType | None:
    kind = type(choices[0])
    if kind not in (str, int) or any(type(choice) is not kind for choice in choices):
        return None

    def check(value: object) -> Any:
        if type(value) is kind and value in choices:
            return value
        raise NotExact

    allowed = {"const": choices[0]} if len(choices) == 1 else {"enum": list(choices)}
    return PlainType({"type": JSON_TYPES[kind], **allowed}, check)


def _list_of(item: PlainType) -> PlainType:
    def check(value: object) -> list[Any]:
        if type(value) is list:
            return list(map(item.check, value))
        raise NotExact

    return PlainType({"type": "array", "items": item.schema}, check)


def _dict_of(item: PlainType) -> PlainType:
    def check(value: object) -> dict[str, Any]:
        if type(value) is dict and all(type(key) is str for key in value):
            return {key: item.check(each) for key, each in value.items()}
        raise NotExact

    return PlainType({"type": "object", "additionalProperties": item.schema or True}, check)


def _union(members: list[Any], nullable: bool) -> PlainType | None:
    null = [{"type": "null"}] if nullable else []
    if len(members) > 1:
        if not all(member in (str, int, float, bool) for member in members):
            return None
        options = [{"type": JSON_TYPES[member]} for member in members]
        return PlainType({"anyOf": options + null}, _exactly(*members, *[NoneType] * nullable))
    if not (inner := plain_type(members[0])) or "anyOf" in inner.schema:
        return None
    return PlainType({"anyOf": [inner.schema, *null]}, lambda value: None if value is None else inner.check(value))
