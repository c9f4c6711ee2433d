"""A tool's arguments: their schema and their validation, from a signature, a class or a JSON Schema."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolbind.errors import ToolArgumentError, ToolDefinitionError
from toolbind.schema.inlining import parameters_schema
from toolbind.schema.leniency import Leniency, settled_types
from toolbind.schema.nodes import Schema, copy_json
from toolbind.schema.refusals import Refusal, shown
from toolbind.tools.define.injection import Injector
from toolbind.tools.define.plain_types import Check, NotExact, is_plain_value, plain_type
from toolbind.tools.define.signatures import EMPTY, Parameter, is_field

if TYPE_CHECKING:
    from toolbind.schema.python_types import TypeValidator

_OPENING_KEYWORDS = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "if", "dependentSchemas")


class Arguments:
    """What the three kinds share: unknown names are refused, clear slips are put right, and the rest is validated."""

    schema: Schema
    names: Collection[str]
    """The keywords that the function will get, which aliases make differ from the schema's properties."""
    accepted: Collection[str]
    injected: Mapping[str, Injector] = {}
    """Fields of a declared model that the run fills. They are in neither of those."""
    doc = ""
    is_open = False
    parses_text = False

    def validate(self, args: object, tool_name: str) -> dict[str, Any]:
        """The function's keyword arguments. They share no list or dict with `args`."""
        refusal = Refusal(self.schema)
        settled = self._settled
        if type(args) is dict and all(type(value) in settled.get(key, ()) for key, value in args.items()):
            known = args.copy()
        else:
            known = self._put_right(args, tool_name, refusal)
        kwargs = self._check(known, refusal)
        if refusal.problems:
            raise self._error(f"Invalid arguments for {tool_name}: {refusal}.", tool_name, refusal)
        return kwargs

    def _error(self, message: str, tool_name: str, refusal: Refusal) -> ToolArgumentError:
        from toolbind.tools.define.pydantic_errors import validation_error

        return validation_error(message, tool_name, refusal.problems)

    @cached_property
    def _settled(self) -> dict[str, set[type]]:
        """For each parameter, the types of value in which there is nothing to put right or to copy."""
        return {name: settled_types(inner, self.schema) for name, inner in self.schema["properties"].items()}

    def _put_right(self, args: object, tool_name: str, refusal: Refusal) -> dict[str, Any]:
        if not isinstance(args, Mapping):
            if args is None or args == "" or not (self.accepted or self.is_open):
                return {}
            raise ToolArgumentError(f"Invalid arguments for {tool_name}: expected an object, got {shown(args)}.")
        known = {key: value for key, value in args.items() if self.is_open or key in self.accepted}
        if len(known) < len(args) and self.accepted:  # Models often invent one for a tool that takes none.
            refusal.unknown([key for key in args if key not in known])
        leniency = Leniency(self.schema, parse_text=self.parses_text)
        doubtful = {key: value for key, value in known.items() if type(value) not in self._settled.get(key, ())}
        try:
            mended = leniency.apply(doubtful, self.schema)
        except (RecursionError, ValueError):
            raise ToolArgumentError(f"Invalid arguments for {tool_name}: too large or too deeply nested.") from None
        for path, value in leniency.false_numbers:
            refusal.wrong_type(path, value)
        for path, number in leniency.unquoted:
            refusal.wrong(path, "put it in quotes, so that every digit is kept", number)
        return {key: mended.get(key, value) for key, value in known.items() if key in mended or key not in doubtful}

    def _check(self, args: dict[str, Any], refusal: Refusal) -> dict[str, Any]:
        raise NotImplementedError


class RecordArguments(Arguments):
    """Arguments declared by a Pydantic model, a dataclass or a TypedDict."""

    def __init__(self, record: Any, namespace: Mapping[str, Any] | None = None) -> None:
        from toolbind.tools.define import pydantic_types

        if not pydantic_types.is_record(record):
            raise ToolDefinitionError(
                f"A schema is a Pydantic 2 model class, a dataclass, a TypedDict or a JSON Schema, not {record!r:.80}."
            )
        self.record = record
        self.model, self.injected = pydantic_types.without_injected(record)
        try:
            self._validator = _validator_of(self.model, namespace)
            self.schema = self._validator.schema()
        except Exception as error:  # Pydantic raises many kinds.
            raise ToolDefinitionError(f"{record.__name__} has no JSON Schema: {_first_line(error)}") from error
        if self.schema["type"] != "object" or getattr(record, "__pydantic_root_model__", False):
            raise ToolDefinitionError(f"{record.__name__} has no named fields, so it cannot hold a tool's arguments.")
        self.doc = pydantic_types.own_docstring(record)
        self.names = [name for name in pydantic_types.field_names(record) if name not in self.injected]
        self.accepted = {*self.schema["properties"], *pydantic_types.accepted_names(self.model)} - {*self.injected}
        self.is_open = getattr(record, "model_config", {}).get("extra") in ("allow", "ignore")

    def _check(self, args: dict[str, Any], refusal: Refusal) -> dict[str, Any]:
        value = self._validator.check(args, refusal)
        if value is None or isinstance(value, dict):
            return value or {}
        kwargs = {name: getattr(value, name) for name in self.names}
        return kwargs | (value.model_extra or {}) if self.is_open else kwargs


class InferredArguments(Arguments):
    """Arguments read from a function's signature. Pydantic is loaded only for a type or a value that needs it."""

    def __init__(self, name: str, doc: str, parameters: list[Parameter], namespace: Mapping[str, Any]) -> None:
        self._model_parts = name, doc, parameters, namespace
        self._checks: dict[str, Check] | None = None
        self.names = [parameter.name for parameter in parameters]
        for parameter in parameters:
            if parameter.unresolved:
                raise ToolDefinitionError(
                    f"The type of the parameter {parameter.name!r} cannot be resolved: {parameter.unresolved}. "
                    "Define or import it before the tool, and not under TYPE_CHECKING."
                )
        self.schema = self._plain_schema(parameters) or self._pydantic_schema()
        self.accepted = self.schema["properties"]
        self._required = frozenset(self.schema.get("required", ()))

    @cached_property
    def model(self) -> Any:
        from toolbind.tools.define.pydantic_types import model_of

        return model_of(*self._model_parts)

    @cached_property
    def _validator(self) -> TypeValidator:
        return _validator_of(self.model)

    def validate(self, args: object, tool_name: str) -> dict[str, Any]:
        checks = self._checks
        if checks and type(args) is dict and args.keys() >= self._required:
            try:
                return {name: checks[name](value) for name, value in args.items()}
            except (NotExact, KeyError, RecursionError):
                pass
        return super().validate(args, tool_name)

    def _check(self, args: dict[str, Any], refusal: Refusal) -> dict[str, Any]:
        if self.is_open or not self.names:
            return args
        value = self._validator.check(args, refusal)
        if value is None:
            return {}
        # What was not given is left to the function's own default, unless that is a Field.
        given = value.model_fields_set
        return {
            parameter.name: item
            for parameter, (field, item) in zip(self._model_parts[2], value, strict=True)
            if field in given or parameter.default is EMPTY or is_field(parameter.default)
        }

    def _plain_schema(self, parameters: list[Parameter]) -> Schema | None:
        properties, checks = {}, {}
        for parameter in parameters:
            plain = plain_type(parameter.annotation)
            if plain is None or not (parameter.default is EMPTY or is_plain_value(parameter.default)):
                return None
            checks[parameter.name] = plain.check
            properties[parameter.name] = schema = dict(plain.schema)
            if parameter.description:
                schema["description"] = parameter.description
            if parameter.default is not EMPTY:
                schema["default"] = copy_json(parameter.default)
        self._checks = checks
        whole: Schema = {"type": "object", "properties": properties}
        if required := [parameter.name for parameter in parameters if parameter.default is EMPTY]:
            whole["required"] = required
        return whole

    def _pydantic_schema(self) -> Schema:
        from toolbind.tools.define.pydantic_types import model_of

        name, doc, parameters, namespace = self._model_parts
        try:
            return self._validator.schema()
        except Exception as error:  # Pydantic raises many kinds, and none names the parameter.
            for parameter in parameters:
                try:
                    _validator_of(model_of(name, doc, [parameter], namespace)).schema()
                except Exception as cause:
                    raise ToolDefinitionError(
                        f"A model cannot send the parameter {parameter.name!r}: {_first_line(cause)} Give it a type "
                        "that JSON can carry, or pass the object through ToolRuntime's context or functools.partial."
                    ) from cause
            raise ToolDefinitionError(f"The parameters have no JSON Schema: {_first_line(error)}") from error


class SchemaArguments(Arguments):
    """Arguments declared by a JSON Schema, which may come from a stranger."""

    parses_text = True

    def __init__(self, schema: Schema, needed: Collection[str] = ()) -> None:
        """`needed` names what the function cannot do without: the schema's default fills it, or it must be given."""
        from toolbind.schema.validation import SchemaValidator

        try:
            self._validator = SchemaValidator(schema)
            self.schema = parameters_schema(schema)
        except (ValueError, RecursionError) as error:
            raise ToolDefinitionError(
                f"args_schema is not a valid, self-contained JSON Schema: {_first_line(error)}"
            ) from error
        if self.schema["type"] != "object":
            raise ToolDefinitionError(f'args_schema must have the type "object", not {shown(self.schema["type"])}.')
        self.doc = str(schema.get("description", ""))
        self.names = self.accepted = {**self.schema["properties"], **dict.fromkeys(self.schema.get("required", ()))}
        is_free_form = not self.names and not {"properties", "additionalProperties", "$ref"} & schema.keys()
        self.is_open = is_free_form or any(self.schema.get(key, False) is not False for key in _OPENING_KEYWORDS)
        self._needed = {name: inner for name, inner in self.schema["properties"].items() if name in needed}

    def _error(self, message: str, tool_name: str, refusal: Refusal) -> ToolArgumentError:
        return ToolArgumentError(message)

    def _check(self, args: dict[str, Any], refusal: Refusal) -> dict[str, Any]:
        self._validator.check(args, refusal)
        for name, inner in self._needed.items():
            if name not in args and isinstance(inner, dict) and "default" in inner:
                args[name] = copy_json(inner["default"])
            elif name not in args:
                refusal.missing((name,))
        return args


def _validator_of(record: object, namespace: Mapping[str, Any] | None = None) -> TypeValidator:
    from toolbind.schema.python_types import TypeValidator

    return TypeValidator(record, namespace)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(" Set `arbitrary_types_allowed")[0][:300]
