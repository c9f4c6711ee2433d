"""Everything that needs Pydantic. Import this module inside a function: it costs a tenth of a second."""

from __future__ import annotations

import dataclasses
import inspect
import math
import operator
import typing
from collections.abc import Iterable, Mapping
from functools import reduce
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, SkipJsonSchema

from toolbind.schema.nodes import Schema
from toolbind.tools.define.injection import Injector, injector_for
from toolbind.tools.define.signatures import EMPTY, Parameter, annotated_text, is_field

_Unlisted = Annotated[Any, SkipJsonSchema()]


class _SchemaWriter(GenerateJsonSchema):
    """A default that JSON cannot hold is left out of the schema, with no warning."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def default_schema(self, schema: Any) -> Schema:
        written = super().default_schema(schema)
        if isinstance(default := schema.get("default"), float) and not math.isfinite(default):
            written.pop("default", None)
        return written

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        """Pydantic's sorting is kept off, so that defaults stay as they were written."""
        return value


def type_adapter(annotation: Any, namespace: Mapping[str, Any] | None = None) -> TypeAdapter[Any]:
    """An adapter that also takes `typing.TypedDict` on Python 3.11, and `Annotated[str, "text"]` in one."""
    adapter: TypeAdapter[Any] = TypeAdapter(_Rewriter(namespace or {}).rewrite(annotation))
    adapter.rebuild(_types_namespace=namespace or {})
    return adapter


def json_schema(adapter: TypeAdapter[Any]) -> Schema:
    return adapter.json_schema(schema_generator=_SchemaWriter)


def extra_keys_rule(adapter: TypeAdapter[Any]) -> Literal["forbid"] | None:
    """A misspelt key in a nested object must not vanish and let a default run, unless a class asks for that."""
    waiting: list[Any] = [adapter.core_schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            may_rename_keys = node.get("type") in ("function-before", "function-wrap") and _holds_fields(node["schema"])
            if may_rename_keys or node.get("extra_fields_behavior") in ("allow", "ignore"):
                return None
            waiting += [inner for key, inner in node.items() if key not in ("serialization", "default")]
        elif isinstance(node, list | tuple):
            waiting += node
    return "forbid"


def _holds_fields(node: dict[str, Any]) -> bool:
    return str(node["type"]).startswith(("model", "dataclass", "typed-dict", "definition-ref", "function"))


def field_name(name: str) -> str:
    """What a parameter is called inside a model. Pydantic keeps some names to itself; those become aliases."""
    taken = (
        name.startswith(("_", "model_")) or name == "Config" or name in dir(BaseModel) or hasattr(type(BaseModel), name)
    )
    return f"argument {name}" if taken else name


def model_of(name: str, doc: str, parameters: Iterable[Parameter], namespace: Mapping[str, Any]) -> type[BaseModel]:
    """The Pydantic model of a function's parameters."""
    rewriter = _Rewriter(namespace)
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


class _Rewriter:
    """Replaces each TypedDict in an annotation by a twin that Pydantic understands."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.namespace = namespace
        self.twins: dict[type, Any] = {}

    def rewrite(self, annotation: Any) -> Any:
        if typing_extensions.is_typeddict(annotation) and not getattr(annotation, "__parameters__", ()):
            return self.twins.get(annotation) or self._twin(annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is None or origin is Literal:
            return annotation
        if origin is Annotated:
            return Annotated[self.rewrite(arguments[0]), *arguments[1:]]
        rewritten = tuple(map(self.rewrite, arguments))
        if rewritten == arguments:
            return annotation
        if origin is UnionType:
            return reduce(operator.or_, rewritten)
        return (
            GenericAlias(origin, rewritten) if isinstance(annotation, GenericAlias) else annotation.copy_with(rewritten)
        )

    def _twin(self, original: Any) -> Any:
        make: Any = typing_extensions.TypedDict
        twin = make(original.__name__, {})
        self.twins[original] = twin  # Before its fields, which may refer to it.
        twin.__doc__ = original.__doc__
        if config := getattr(original, "__pydantic_config__", None):
            twin.__pydantic_config__ = config
        names = {**self.namespace, original.__name__: original}
        hints = typing.get_type_hints(original, localns=names, include_extras=True)
        fields = {key: self._field(hint, key in original.__required_keys__) for key, hint in hints.items()}
        twin.__annotations__ = {key: hint for key, (hint, _) in fields.items()}
        twin.__required_keys__ = frozenset(key for key, (_, required) in fields.items() if required)
        twin.__optional_keys__ = frozenset(fields) - twin.__required_keys__
        return twin

    def _field(self, hint: Any, required: bool) -> tuple[Any, bool]:
        if get_origin(hint) in (Required, NotRequired):
            hint, required = get_args(hint)[0], get_origin(hint) is Required
        text, notes = annotated_text(hint), list(getattr(hint, "__metadata__", ()))
        if text and len(notes) == 2 and isinstance(notes[0], str | int | float | list | dict | None):
            required = False  # LangChain's Annotated[type, default, "text"]; it never fills the default in.
        hint = self.rewrite(hint)
        return Annotated[hint, Field(description=text)] if text else hint, required
