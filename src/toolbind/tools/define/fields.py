"""The attributes of a Tool subclass, which LangChain's users declare as they would a Pydantic model's fields."""

from __future__ import annotations

import copy
import inspect
import sys
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from toolbind.errors import ToolDefinitionError
from toolbind.tools.define.signatures import EMPTY, is_field, resolved


def declared_fields(cls: type, base: type) -> dict[str, Any]:
    """The fields that `cls` adds to `base` or redefines, each with its default or EMPTY."""
    fields: dict[str, Any] = {}
    for owner in reversed([owner for owner in cls.__mro__ if owner not in base.__mro__]):
        annotations = inspect.get_annotations(owner)
        for name in annotations:
            if "ClassVar" not in str(annotations[name]):
                fields.setdefault(name, EMPTY)
        for name, value in vars(owner).items():
            is_declared = name in fields or name in inspect.get_annotations(base)
            is_pydantic = is_field(value) or _is_private_attribute(value)
            if isinstance(value, property | cached_property) or _is_method_of(owner, value):
                fields.pop(name, None)
            elif is_declared or is_pydantic or (name not in annotations and _is_data(name, value)):
                fields[name] = value
    return fields


def required_fields(cls: type, base: type) -> list[str]:
    """The fields that the constructor must be given."""
    return [
        name
        for name, default in declared_fields(cls, base).items()
        if name[0] != "_"
        and not hasattr(base, name)
        and (default is EMPTY or (is_field(default) and default.is_required()))
    ]


def field_values(cls: type, fields: dict[str, Any], given: dict[str, Any], options: list[str]) -> dict[str, Any]:
    """An instance's attributes: what its constructor was given, and the defaults for the rest."""
    aliases = {default.alias: name for name, default in fields.items() if is_field(default) and default.alias}
    given = _before_validators(cls, given)
    values = {aliases.get(key, key): value for key, value in given.items()}
    valid = [name for name in dict.fromkeys([*fields, *options]) if not name.startswith("_")]
    if (unknown := [name for name in values if name not in valid]) and not _allows_extra(cls):
        raise ToolDefinitionError(
            f"{cls.__name__} has no option {', '.join(map(repr, unknown))}. Its options are: {', '.join(valid)}."
        )
    _validate_fields(cls, fields, values)
    for name, default in fields.items():
        if name not in values and (value := _default(default, values)) is not EMPTY:
            values[name] = value
    return values


def finish(instance: Any) -> None:
    """Run the hooks that Pydantic would run on a finished model."""
    if hasattr(instance, "model_post_init"):
        instance.model_post_init(None)
    for validator in _validators(type(instance), "ModelValidatorDecoratorInfo").values():
        if validator.decorator_info.mode == "after":
            validator.wrapped(instance)


def _default(default: Any, values: dict[str, Any]) -> Any:
    if is_field(default):
        return EMPTY if default.is_required() else default.get_default(call_default_factory=True, validated_data=values)
    if _is_private_attribute(default):
        if default.default_factory:
            return default.default_factory()
        default = EMPTY if type(default.default).__name__ == "PydanticUndefinedType" else default.default
    return copy.deepcopy(default) if type(default) in (list, dict, set) else default


def _before_validators(cls: type, given: dict[str, Any]) -> dict[str, Any]:
    for validator in _validators(cls, "ModelValidatorDecoratorInfo", "RootValidatorDecoratorInfo").values():
        if validator.decorator_info.mode == "before":
            given = validator.wrapped.__get__(None, cls)(given)
    return given


def _validate_fields(cls: type, fields: dict[str, Any], values: dict[str, Any]) -> None:
    """Apply a subclass's types, constraints and validators. Pydantic is loaded only if it has something to do."""
    if not fields:
        return
    hints = _hints(cls, [name for name in values if name in fields])
    validators = _validators(cls, "FieldValidatorDecoratorInfo", "ValidatorDecoratorInfo")
    watched = {name for validator in validators.values() for name in validator.decorator_info.fields}
    watched |= {name for name, default in fields.items() if is_field(default) and default.metadata}
    watched |= {name for name, hint in hints.items() if _needs_converting(values[name], hint)}
    if not watched & values.keys():
        return
    import pydantic

    declared: dict[str, Any] = {
        name: (hints.get(name, Any), None if fields.get(name, EMPTY) is EMPTY else fields[name]) for name in watched
    }
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, validate_by_name=True, hide_input_in_errors=True)
    model = pydantic.create_model(
        cls.__name__, __config__=config, __module__=cls.__module__, __validators__=validators, **declared
    )
    try:
        checked = model.model_validate({name: values[name] for name in watched & values.keys()})
    except pydantic.ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise ToolDefinitionError(f"Invalid options for {cls.__name__}: {problems}.") from None
    values.update({name: getattr(checked, name) for name in watched & values.keys()})


def _hints(cls: type, names: list[str]) -> dict[str, Any]:
    hints = {}
    for owner in reversed(cls.__mro__):
        module_names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        for name, hint in inspect.get_annotations(owner).items():
            if name in names and not owner.__module__.startswith("toolbind.tools."):
                with suppress(Exception):  # A type imported under TYPE_CHECKING is not checked.
                    hints[name] = resolved(hint, module_names, {})
    return hints


def _needs_converting(value: Any, hint: Any) -> bool:
    """As for `"5"` from the environment, or text for a SecretStr. A client or a connection may be any stand-in."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    for member in members:
        if get_origin(member) is Literal:
            fits = value in get_args(member)
        elif member in (str, int, float, bool, NoneType) or _is_read_from_data(member):
            fits = isinstance(value, int | float if member is float else member)
        else:
            fits = True
        if fits:
            return False
    return value is not None


def _is_read_from_data(hint: Any) -> bool:
    is_class = isinstance(hint, type) and get_origin(hint) is None
    return is_class and (issubclass(hint, Enum | PurePath) or hasattr(hint, "__get_pydantic_core_schema__"))


def _allows_extra(cls: type) -> bool:
    config = {**vars(getattr(cls, "Config", object)), **getattr(cls, "model_config", {})}
    return config.get("extra") == "allow"


def _validators(cls: type, *kinds: str) -> dict[str, Any]:
    members = {name: value for owner in reversed(cls.__mro__) for name, value in vars(owner).items()}
    proxies = {name: value for name, value in members.items() if type(value).__name__ == "PydanticDescriptorProxy"}
    return {name: proxy for name, proxy in proxies.items() if type(proxy.decorator_info).__name__ in kinds}


def _is_private_attribute(value: object) -> bool:
    return type(value).__name__ == "ModelPrivateAttr"


def _is_method_of(owner: type, value: object) -> bool:
    """`def handle_tool_error(self, error)` is a method; `handle_tool_error = explain` is a value."""
    if isinstance(value, staticmethod | classmethod):
        return True
    return (
        inspect.isfunction(value)
        and value.__qualname__ == f"{owner.__qualname__}.{value.__name__}"
        and value.__name__ != "<lambda>"
    )


def _is_data(name: str, value: object) -> bool:
    """An attribute with no annotation, which Pydantic 1 also took for a field."""
    is_setting = name == "model_config" or name.startswith("_") or name.isupper()
    return not (is_setting or callable(value) or hasattr(value, "__get__"))
