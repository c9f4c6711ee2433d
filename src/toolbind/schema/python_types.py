"""A Python type's schema and validation, by Pydantic. Import this inside a function: it takes a tenth of a second."""

from __future__ import annotations

import json
import math
import operator
import typing
from collections.abc import Mapping
from functools import reduce
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin

import typing_extensions
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from toolbind.schema.annotations import annotated_text
from toolbind.schema.digits import DECIMAL_PATTERN
from toolbind.schema.inlining import parameters_schema
from toolbind.schema.nodes import Schema
from toolbind.schema.refusals import Refusal


def type_adapter(annotation: object, namespace: Mapping[str, Any] | None = None) -> TypeAdapter[Any]:
    """An adapter that also takes `typing.TypedDict` on Python 3.11, and `Annotated[str, "text"]` in one."""
    adapter: TypeAdapter[Any] = TypeAdapter(TypeRewriter(namespace or {}).rewrite(annotation))
    adapter.rebuild(_types_namespace=namespace or {})
    return adapter


class TypeValidator:
    """Pydantic's check of one class."""

    def __init__(self, record: object, namespace: Mapping[str, Any] | None = None) -> None:
        self.adapter = type_adapter(record, namespace)
        self._extra = _extra_keys_rule(self.adapter)

    def schema(self) -> Schema:
        return parameters_schema(self.adapter.json_schema(schema_generator=_SchemaWriter))

    def check(self, args: dict[str, Any], refusal: Refusal, *, as_json: bool = False) -> Any:
        """The value, or None with the problems in `refusal`. With `as_json`, a strict class reads a date from text."""
        try:
            if as_json:
                return self.adapter.validator.validate_json(json.dumps(args), extra=self._extra)
            return self.adapter.validator.validate_python(args, extra=self._extra)
        except ValidationError as error:
            refusal.add_pydantic(error, args)
            return None


class _SchemaWriter(GenerateJsonSchema):
    """A default that JSON cannot hold is left out of the schema, with no warning."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def default_schema(self, schema: Any) -> Schema:
        written = super().default_schema(schema)
        if isinstance(default := schema.get("default"), float) and not math.isfinite(default):
            written.pop("default", None)
        return written

    def decimal_schema(self, schema: Any) -> Schema:
        written = super().decimal_schema(schema)
        for option in written.get("anyOf", ()):
            if option.get("type") == "string":
                option["pattern"] = DECIMAL_PATTERN
        return written

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        """Pydantic's sorting is kept off, so that defaults stay as they were written."""
        return value


def _extra_keys_rule(adapter: TypeAdapter[Any]) -> Literal["forbid"] | None:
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


class TypeRewriter:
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
        if isinstance(annotation, GenericAlias):
            return GenericAlias(origin, rewritten)
        return annotation.copy_with(rewritten)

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

    def _field(self, hint: object, required: bool) -> tuple[Any, bool]:
        if get_origin(hint) in (Required, NotRequired):
            hint, required = get_args(hint)[0], get_origin(hint) is Required
        text, notes = annotated_text(hint), list(getattr(hint, "__metadata__", ()))
        if text and len(notes) == 2 and isinstance(notes[0], str | int | float | list | dict | None):
            required = False  # LangChain's Annotated[type, default, "text"]; it never fills the default in.
        hint = self.rewrite(hint)
        return Annotated[hint, Field(description=text)] if text else hint, required
