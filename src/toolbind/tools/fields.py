"""The attributes of a Tool subclass, which LangChain's users declare as they would a Pydantic model's fields."""

from __future__ import annotations

import copy
import inspect
from functools import cached_property
from typing import Any

from toolbind.errors import ToolDefinitionError
from toolbind.tools.signatures import EMPTY, is_field


def declared_fields(cls: type, base: type) -> dict[str, Any]:
    """The fields that `cls` adds to `base` or redefines, each with its default or EMPTY."""
    fields: dict[str, Any] = {}
    for owner in reversed([owner for owner in cls.__mro__ if owner not in base.__mro__]):
        annotations = inspect.get_annotations(owner)
        for name in annotations:
            if "ClassVar" not in str(annotations[name]):
                fields.setdefault(name, EMPTY)
        for name, value in vars(owner).items():
            is_option = name in inspect.get_annotations(base)
            if isinstance(value, property | cached_property) or _is_method_of(owner, value):
                fields.pop(name, None)
            elif name in fields or is_option or is_field(value) or _is_private_attribute(value) or (not name.startswith("_") and name not in annotations and _is_data(name, value)):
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
    if unknown := [name for name in values if name not in valid]:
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
    """Apply the constraints and validators that a subclass declares with Pydantic. Other fields take any value."""
    validators = _validators(cls, "FieldValidatorDecoratorInfo", "ValidatorDecoratorInfo")
    watched = {name for validator in validators.values() for name in validator.decorator_info.fields}
    watched |= {name for name, default in fields.items() if is_field(default) and default.metadata}
    if not watched & values.keys():
        return
    import pydantic

    hints = {name: hint for owner in reversed(cls.__mro__) for name, hint in inspect.get_annotations(owner).items()}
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
    return name != "model_config" and not name.isupper() and not callable(value) and not hasattr(value, "__get__")
