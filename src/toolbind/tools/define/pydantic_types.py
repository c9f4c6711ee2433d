"""Pydantic models of a tool's arguments. Import this module inside a function: it costs a tenth of a second."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import SkipJsonSchema

from toolbind.schema.python_types import TypeRewriter
from toolbind.tools.define.injection import Injector, injector_for
from toolbind.tools.define.signatures import EMPTY, Parameter, is_field

_Unlisted = Annotated[Any, SkipJsonSchema()]


def field_name(name: str) -> str:
    """What a parameter is called inside a model. Pydantic keeps some names to itself; those become aliases."""
    taken = (
        name.startswith(("_", "model_")) or name == "Config" or name in dir(BaseModel) or hasattr(type(BaseModel), name)
    )
    return f"argument {name}" if taken else name


def model_of(name: str, doc: str, parameters: Iterable[Parameter], namespace: Mapping[str, Any]) -> type[BaseModel]:
    """The Pydantic model of a function's parameters."""
    rewriter = TypeRewriter(namespace)
    fields: dict[str, Any] = {}
    for parameter in parameters:
        annotation = rewriter.rewrite(parameter.annotation)
        notes = [*getattr(annotation, "__metadata__", ()), parameter.default]
        settings: dict[str, Any] = {}
        if parameter.description and not any(is_field(note) and note.description for note in notes):
            settings["description"] = parameter.description
        if field_name(parameter.name) != parameter.name and not any(is_field(note) and note.alias for note in notes):
            settings["alias"] = parameter.name
        if settings:
            annotation = Annotated[annotation, Field(**settings)]
        has_default = parameter.default is not EMPTY
        fields[field_name(parameter.name)] = (annotation, parameter.default) if has_default else annotation
    model = create_model(name, __doc__=doc or None, __config__=ConfigDict(protected_namespaces=()), **fields)
    model.model_rebuild(_types_namespace=namespace)
    return model


def is_record(value: object) -> bool:
    """Whether this is a class whose fields can be a tool's arguments."""
    if not isinstance(value, type):
        return False
    return issubclass(value, BaseModel) or dataclasses.is_dataclass(value) or typing_extensions.is_typeddict(value)


def without_injected(record: Any) -> tuple[Any, dict[str, Injector]]:
    """A model that hides the fields which the run fills, and what fills each."""
    injected = {}
    for name, field in getattr(record, "model_fields", {}).items():
        annotation = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        default = EMPTY if field.is_required() or field.default_factory else field.default
        if injector := injector_for(name, annotation, default):
            injected[name] = injector
    hidden: dict[str, Any] = dict.fromkeys(injected, (_Unlisted, None))
    if hidden:
        record = create_model(record.__name__, __base__=record, __doc__=record.__doc__, **hidden)
    return record, injected


def field_names(record: Any) -> list[str]:
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record) if field.init]
    return list(record.model_fields if issubclass(record, BaseModel) else record.__annotations__)


def accepted_names(record: Any) -> set[str]:
    """The keys that a model takes beside those in its schema."""
    if not issubclass(record, BaseModel):
        return set()
    names: set[str] = set()
    for name, field in record.model_fields.items():
        if record.model_config.get("validate_by_name") or record.model_config.get("populate_by_name"):
            names.add(name)
        for choice in getattr(field.validation_alias, "choices", [field.validation_alias or name]):
            names.add(choice if isinstance(choice, str) else choice.path[0])
    return names


def own_docstring(record: type) -> str:
    """A class's docstring, unless it is the signature that `dataclass` writes there."""
    doc = record.__doc__ or ""
    return "" if doc.startswith(f"{record.__name__}(") else inspect.cleandoc(doc)
