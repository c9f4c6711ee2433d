"""What a callable says about itself: its name, its docstring, and which parameters are the model's to fill."""

from __future__ import annotations

import functools
import inspect
import opcode
import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import FrameType, SimpleNamespace
from typing import Any, get_origin

from toolbind.errors import ToolDefinitionError
from toolbind.schema.annotations import annotated_text
from toolbind.tools.define.injection import Injector, injector_for

EMPTY = inspect.Parameter.empty


@dataclass
class Parameter:
    name: str
    annotation: Any = Any
    default: Any = EMPTY
    description: str | None = None
    unresolved: str | None = None
    """Why the annotation cannot be evaluated. That matters only if the schema is inferred."""


@dataclass
class Signature:
    name: str = ""
    doc: str | None = None
    source: tuple[str, int] | None = None
    parameters: dict[str, Parameter] = field(default_factory=dict)
    injected: dict[str, Injector] = field(default_factory=dict)
    reserved: set[str] = field(default_factory=set)
    """Names that the model must never set: injected ones, `self`, and those that a partial has bound."""
    positional_only: dict[str, Any] = field(default_factory=dict)
    takes_args: bool = False
    takes_kwargs: bool = False
    namespace: dict[str, Any] = field(default_factory=dict)


def read_signature(function: Callable[..., Any], *, unbound: bool = False) -> Signature:
    """`unbound` marks a method that is still in its class body, whose first parameter is not an argument."""
    target, bound = _unwrap(function)
    body = target
    if not (inspect.isroutine(target) or inspect.isclass(target)):  # An object that can be called.
        body = inspect.unwrap(type(target).__call__)
    code = getattr(body, "__code__", None)
    signature = Signature(
        name=getattr(function, "__name__", None) or getattr(target, "__name__", None) or type(target).__name__,
        doc=_docstring(function, target, body),
        source=(code.co_filename, code.co_firstlineno) if code else None,
        reserved=bound,
        namespace=_local_names(body),
    )
    declared = _declared_parameters(function)
    if unbound:
        signature.reserved.add(declared.pop(0).name)
    module_names = getattr(body, "__globals__", None) or getattr(inspect.getmodule(body), "__dict__", {})
    for given in declared:
        if given.kind is given.VAR_POSITIONAL:
            signature.takes_args = True
        elif given.kind is given.VAR_KEYWORD:
            signature.takes_kwargs = True
        elif given.name not in bound:
            _add(signature, given, module_names)
    return signature


def is_method(function: object) -> bool:
    """Whether this is a function in a class body, which has yet to get its `self`."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    if not inspect.isfunction(function) or not owner or owner.endswith("<locals>"):
        return False
    return [parameter.name for parameter in _declared_parameters(function)[:1]] in (["self"], ["cls"])


def is_async(function: object) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    bodies = (function, type(function).__call__)
    return any(inspect.iscoroutinefunction(body) or inspect.isasyncgenfunction(body) for body in bodies)


def never_awaits(function: object) -> bool:
    """Whether this async function only blocks, and so has no use for the event loop that others share."""
    code = getattr(function, "__code__", None)
    return code is not None and opcode.opmap["SEND"] not in code.co_code[::2] and "asyncio" not in code.co_names


def is_placeholder(method: object) -> bool:
    """Tutorials write an `_arun` that only raises NotImplementedError. The other body should run in its place."""
    return getattr(getattr(method, "__code__", None), "co_names", None) == ("NotImplementedError",)


def is_field(value: object) -> bool:
    """Whether this came from `pydantic.Field`, found out without importing Pydantic."""
    return type(value).__name__ == "FieldInfo"


def resolved(annotation: object, module_names: dict[str, Any], local_names: dict[str, Any]) -> Any:
    """An annotation with its postponed parts evaluated."""
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return typing.get_type_hints(holder, module_names, local_names, include_extras=True)["it"]


def _add(signature: Signature, given: inspect.Parameter, module_names: dict[str, Any]) -> None:
    parameter = Parameter(given.name, Any if given.annotation is EMPTY else given.annotation, given.default)
    if not isinstance(parameter.annotation, type):
        try:
            parameter.annotation = resolved(parameter.annotation, module_names, signature.namespace)
        except Exception as error:  # An annotation is any expression.
            parameter.unresolved = str(error)
        parameter.description = annotated_text(parameter.annotation)
    if given.kind is given.POSITIONAL_ONLY:
        signature.positional_only[given.name] = given.default
    if injector := injector_for(given.name, parameter.annotation, given.default):
        signature.injected[given.name] = injector
        signature.reserved.add(given.name)
    else:
        signature.parameters[given.name] = parameter


def _unwrap(function: Any) -> tuple[Any, set[str]]:
    """What lies under the decorators and partials, and the keywords that the partials bind."""
    bound: set[str] = set()
    while True:
        function = inspect.unwrap(function, stop=lambda layer: isinstance(layer, functools.partial))
        if not isinstance(function, functools.partial):
            return function, bound
        bound.update(function.keywords)
        function = function.func


def _declared_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    if isinstance(function, functools.partial):  # After update_wrapper, inspect would overlook what it binds.
        function = functools.partial(function.func, *function.args, **function.keywords)
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.FORWARDREF
    try:
        return list(inspect.signature(function, **options).parameters.values())
    except ValueError as error:
        if isinstance(function, functools.partial):
            raise ToolDefinitionError(f"A partial binds arguments that {function.func!r} does not take.") from error
        return [inspect.Parameter("input", inspect.Parameter.POSITIONAL_ONLY)]  # Some built-ins have no signature.


def _docstring(function: object, target: object, body: object) -> str | None:
    own: str | None = getattr(function, "__dict__", {}).get("__doc__")
    if own or inspect.isfunction(function):
        return own or function.__doc__
    if inspect.ismethod(target):  # Its docstring may be a parent class's.
        return body.__doc__ or inspect.getdoc(target)
    doc: str | None = body.__doc__ or target.__doc__
    return doc


def _local_names(body: Any) -> dict[str, Any]:
    """The names around a nested function, which its postponed annotations may use."""
    names: dict[str, Any] = {}
    code = getattr(body, "__code__", None)
    if code is None or "." not in code.co_qualname:
        return names
    frame: FrameType | None = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals is body.__globals__ and code.co_qualname.startswith(frame.f_code.co_qualname + "."):
            names = {**frame.f_locals, **names}
    for name, cell in zip(code.co_freevars, body.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not assigned yet.
            names.setdefault(name, cell.cell_contents)
    if inspect.ismethod(body):
        names = {**vars(type(body.__self__)), **names}
    # Only what can be a type: a local variable called `list` or `date` must not hide the real one, or be kept alive.
    return {name: value for name, value in names.items() if isinstance(value, type) or _is_typing_object(value)}


def _is_typing_object(value: object) -> bool:
    return get_origin(value) is not None or inspect.ismodule(value) or type(value).__module__.startswith("typing")
