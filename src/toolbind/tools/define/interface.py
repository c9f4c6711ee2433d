"""Works out once, when a tool is defined, what its arguments are and how they reach its function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolbind.errors import ToolArgumentError, ToolDefinitionError
from toolbind.schema.nodes import Schema, is_property_map
from toolbind.tools.define.arguments import Arguments, InferredArguments, RecordArguments, SchemaArguments
from toolbind.tools.define.docstrings import parse_docstring
from toolbind.tools.define.injection import FromContext, whole_runtime
from toolbind.tools.define.options import warn
from toolbind.tools.define.signatures import EMPTY, Parameter, Signature, is_field, is_method, read_signature
from toolbind.tools.runtime import ToolRuntime

_RUNNER_METHODS = ("run", "arun", "invoke", "ainvoke")


class Interface:
    """A tool's description, its arguments, and a `Binding` for each of its bodies.

    `single_input` allows what LangChain's `Tool(name, func, description)` does: the function gets one value, by
    position, whatever it is called.
    """

    def __init__(
        self, body: Callable[..., Any], name: str, schema: object, *, unbound: bool, single_input: bool, doc: str | None
    ) -> None:
        self.body = body
        self.single_input = single_input
        self.signature = signature = read_signature(body, unbound=unbound)
        self.name = name or signature.name
        self.any_key: str | None = None
        """The one parameter, if a value under any key is meant for it."""
        declared = None if schema is None else _declared_arguments(schema, signature)
        properties = declared.schema["properties"] if declared else {}
        names = {*signature.parameters, *signature.reserved, *properties}
        own, inherited = parse_docstring(signature.doc, names), parse_docstring(doc, names)
        of_schema = parse_docstring(declared.doc if declared else None, names)
        self.description = inherited.description or own.description or of_schema.description
        self.documented = {**of_schema.parameters, **inherited.parameters, **own.parameters}
        self.arguments = declared or self._infer(body)
        describe_properties(self.arguments.schema, self.documented)
        if clash := signature.reserved & {*properties, *self.arguments.names}:
            raise ToolDefinitionError(
                f"args_schema offers the model {sorted(clash)}, which the model must not set. Remove that from it."
            )

    def __deepcopy__(self, memo: object) -> Interface:
        return self  # It never changes, and its validators cannot be copied.

    def bind(self, body: Callable[..., Any]) -> Binding:
        signature = self.signature if body == self.body else read_signature(body, unbound=is_method(body))
        return Binding(signature, self.arguments, self.single_input)

    def renamed(self, args: dict[str, Any]) -> dict[str, Any]:
        """LangChain calls a single input `__arg1`, and takes it under any other key too."""
        properties = self.arguments.schema["properties"]
        if properties and (self.any_key or "__arg1" in args):
            return dict(zip(properties, args.values(), strict=False))
        return args

    def _infer(self, body: Callable[..., Any]) -> Arguments:
        signature = self.signature
        parameters = [
            replace(parameter, description=parameter.description or self.documented.get(parameter.name))
            for parameter in signature.parameters.values()
        ]
        is_runner = hasattr(body, "__self__") and (signature.name in _RUNNER_METHODS or inspect.isbuiltin(body))
        if self.single_input and is_runner and parameters:
            # The other parameters of `chain.invoke`, `tool.run` or a built-in are not for a model to set.
            if all(parameter.default is not EMPTY for parameter in parameters[1:]):
                parameters = [Parameter(parameters[0].name, description=parameters[0].description)]
        elif self.single_input and not parameters and signature.takes_args:
            parameters = [Parameter("input", default="")]
        elif not parameters and signature.takes_args and not signature.takes_kwargs:
            warn(f"A model gives only named arguments, so {self.name!r} will get none. Take a list in place of *args.")
        if self.single_input and len(parameters) == 1 and not parameters[0].name.strip("_"):
            parameters = [Parameter("input", default="")]  # `lambda _: now()` has no use for it.
        arguments = InferredArguments(self.name, self.description, parameters, signature.namespace)
        if not parameters and signature.takes_kwargs:
            arguments.is_open = arguments.schema["additionalProperties"] = True
        if self.single_input and len(parameters) == 1 and parameters[0].annotation is Any:
            self.any_key = parameters[0].name
        return arguments


class Binding:
    """Turns validated keyword arguments into one function's actual call."""

    def __init__(self, signature: Signature, arguments: Arguments, single_input: bool) -> None:
        taken = (name for name in arguments.injected if name in signature.parameters or signature.takes_kwargs)
        self.injected = {name: arguments.injected[name] for name in taken} | signature.injected
        self.from_context = [name for name, injector in self.injected.items() if isinstance(injector, FromContext)]
        self.runtime_names = [name for name, injector in self.injected.items() if injector is whole_runtime]
        self.reserved = signature.reserved if arguments.is_open else set()
        self.positional = dict(signature.positional_only)
        self.field_defaults = {
            name: parameter.default for name, parameter in signature.parameters.items() if is_field(parameter.default)
        }
        # An open schema lets through names that a function without **kwargs cannot take.
        self.only = set(signature.parameters) if arguments.is_open and not signature.takes_kwargs else None
        strangers = [name for name in arguments.names if name not in signature.parameters]
        unmet = [name for name in needed_parameters(signature) if name not in (*arguments.names, *self.injected)]
        if single_input and strangers and _takes_one_value(signature, arguments, unmet):
            default = arguments.schema["properties"].get(strangers[0], {}).get("default")
            self.positional, strangers, unmet = {strangers[0]: default}, [], []
        if strangers and not signature.takes_kwargs:
            raise ToolDefinitionError(
                f"The schema has {strangers}, which {signature.name}() does not take. "
                f"It takes {list(signature.parameters)}: use the same names in both."
            )
        if unmet and not arguments.is_open:
            raise ToolDefinitionError(
                f"{signature.name}() needs {unmet}, which the schema lacks. Add it there, or give it a default."
            )
        self.is_direct = not (self.injected or self.reserved or self.positional or self.field_defaults or self.only)

    def call(self, function: Callable[..., Any], kwargs: dict[str, Any], runtime: ToolRuntime) -> Any:
        if self.is_direct:
            return function(**kwargs)
        for name in kwargs:
            if name in self.reserved or (self.only and name not in self.only and name not in self.positional):
                raise ToolArgumentError(f"Invalid arguments: unknown argument {name!r:.60}.")
        for name, field in self.field_defaults.items():
            if name not in kwargs and not self.positional and not field.is_required():
                kwargs[name] = field.get_default(call_default_factory=True, validated_data=kwargs)
        for name, injector in self.injected.items():
            kwargs[name] = injector(runtime)
        args = [kwargs.pop(name, default) for name, default in self.positional.items()]
        return function(*args, **kwargs)


def _takes_one_value(signature: Signature, arguments: Arguments, unmet: list[str]) -> bool:
    """Whether the schema's only property can go to the function by position, whatever each calls it."""
    first = next(iter(signature.parameters), None)
    if len(arguments.names) != 1 or unmet not in ([], [first]):
        return False
    wants_keywords = signature.takes_kwargs and not isinstance(arguments, InferredArguments)
    return first is not None or (signature.takes_args and not wants_keywords)


def needed_parameters(signature: Signature) -> list[str]:
    return [
        name
        for name, parameter in signature.parameters.items()
        if parameter.default is EMPTY or (is_field(parameter.default) and parameter.default.is_required())
    ]


def describe_properties(schema: Schema, descriptions: dict[str, str]) -> None:
    """Fill in, from a docstring, the descriptions that a schema lacks."""
    for name, inner in schema["properties"].items():
        if descriptions.get(name) and isinstance(inner, dict):
            inner.setdefault("description", descriptions[name])


def _declared_arguments(schema: object, signature: Signature) -> Arguments:
    if not isinstance(schema, dict):
        return RecordArguments(schema, signature.namespace)
    needed = needed_parameters(signature)
    if is_property_map(schema):
        required = [name for name in schema if name in needed and "default" not in schema[name]]
        schema = {"type": "object", "properties": schema, "required": required}
    return SchemaArguments(schema, needed)
