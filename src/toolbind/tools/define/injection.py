"""Which parameters the run fills in place of the model, and with what."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from toolbind.errors import ConfigurationError
from toolbind.tools.runtime import ToolRuntime, read_config

EMPTY = inspect.Parameter.empty
Injector = Callable[[ToolRuntime], Any]


def whole_runtime(runtime: ToolRuntime) -> ToolRuntime:
    return runtime


def _store(runtime: ToolRuntime) -> Any:
    if runtime.store is None:
        raise ConfigurationError("A parameter is marked InjectedStore, and there is no store: create_agent(store=...).")
    return runtime.store


# By name, so that LangChain's own classes count too, and so do annotations that cannot be resolved.
_INJECTORS: dict[str, Injector] = {
    "ToolRuntime": whole_runtime,
    "RunnableConfig": lambda runtime: read_config(runtime.config),
    "InjectedToolCallId": lambda runtime: runtime.tool_call_id,
    "InjectedState": lambda runtime: runtime.state,
    "InjectedStore": _store,
}


@dataclass(frozen=True)
class FromContext:
    """Fills a parameter marked InjectedToolArg."""

    name: str
    default: Any

    def __call__(self, runtime: ToolRuntime) -> Any:
        name, context = self.name, runtime.context
        if isinstance(context, Mapping):
            value = context.get(name, self.default)
        else:
            value = getattr(context, name, self.default)
        if value is EMPTY:
            raise ConfigurationError(
                f"The parameter {name!r} is marked InjectedToolArg, and nothing supplied it. "
                f"Pass context={{{name!r}: ...}} to invoke()."
            )
        return value


class _NoCallbacks:
    """LangChain's `run_manager`. Its manual's `_arun` calls `run_manager.get_sync()` unasked, so None will not do."""

    def __bool__(self) -> bool:
        return False

    def get_sync(self) -> Self:
        return self

    def get_child(self, tag: str | None = None) -> None:
        return None


def injector_for(name: str, annotation: object, default: object) -> Injector | None:
    """What fills this parameter, or None if the model does."""
    markers = _markers(annotation)
    for marker in markers:
        for word in _names_of(marker):
            if word == "InjectedState" and isinstance(key := getattr(marker, "field", None), str):
                return lambda runtime: runtime.state[key]
            if word in _INJECTORS:
                return _INJECTORS[word]
            if word == "InjectedToolArg":
                return FromContext(name, default)
    # Under a type of its own, as in `callbacks: list[str]`, such a name is an ordinary parameter.
    if name in ("run_manager", "callbacks") and (Any in markers or "Callback" in str(annotation)):
        if name == "run_manager":
            return lambda runtime: _NoCallbacks()
        if default is None or Any not in markers:
            return lambda runtime: None
    return None


def _names_of(marker: object) -> list[str]:
    if isinstance(marker, str):
        return [marker]
    kind = marker if isinstance(marker, type) else type(marker)
    return [base.__name__ for base in kind.__mro__]


def _markers(annotation: object) -> list[Any]:
    """The classes and notes at the top of an annotation, or the words of one that is still text."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        return re.findall(r"\w+", annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _markers(arguments[0]) + [note for note in arguments[1:] if not isinstance(note, str)]
    if origin in (Union, UnionType):
        return [marker for argument in arguments for marker in _markers(argument)]
    return [origin or annotation]
