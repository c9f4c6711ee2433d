"""A tool's options: their types, the values that each may have, and the check of a result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict, get_origin

from toolbind._internal.as_text import json_text
from toolbind.errors import ToolDefinitionError
from toolbind.schema.refusals import Refusal, shown
from toolbind.tools.define.signatures import is_async


class ToolOptions(TypedDict, total=False):
    """The keywords of `@tool`. docs/tools.md explains each."""

    name: str | None
    description: str | None
    coroutine: Callable[..., Any] | None
    args_schema: type | dict[str, Any] | None
    return_direct: bool
    response_format: Literal["content", "content_and_artifact"]
    handle_tool_error: bool | str | Callable[[Any], Any] | None
    handle_validation_error: bool | str | Callable[[Any], Any] | None
    timeout: float | None
    retries: int
    idempotent: bool
    needs_approval: bool | Callable[..., Any]
    polling: bool
    shares: str | Sequence[str] | None
    check_result: Any
    max_result_chars: int | None
    tags: list[str] | None
    metadata: dict[str, Any] | None
    extras: dict[str, Any] | None
    verbose: bool
    callbacks: Any
    infer_schema: bool
    parse_docstring: bool
    error_on_invalid_docstring: bool


_Rule = tuple[str, Callable[[Any], bool]]


def _is_names(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(name, str) for name in value)
    return isinstance(value, str | None)


_FLAG: _Rule = ("True or False", lambda value: isinstance(value, bool))
_FUNCTION: _Rule = ("a function", lambda value: value is None or callable(value) or isinstance(value, classmethod))
_HANDLER: _Rule = (
    "True, False, a text or a function",
    lambda value: isinstance(value, bool | str | None) or callable(value),
)
_RULES: dict[str, _Rule] = {
    "name": ("a text that is not blank", lambda value: isinstance(value, str) and bool(value.strip())),
    "description": ("a text", lambda value: isinstance(value, str)),
    "func": _FUNCTION,
    "coroutine": _FUNCTION,
    "response_format": (
        '"content" or "content_and_artifact"',
        lambda value: value in ("content", "content_and_artifact"),
    ),
    "handle_tool_error": _HANDLER,
    "handle_validation_error": _HANDLER,
    "timeout": (
        "a positive number of seconds",
        lambda value: value is None or (type(value) in (int, float) and value > 0),
    ),
    "retries": ("a whole number, 0 or more", lambda value: type(value) is int and value >= 0),
    "max_result_chars": ("a positive whole number", lambda value: value is None or (type(value) is int and value > 0)),
    "shares": ("a name or a list of names", _is_names),
    "needs_approval": ("True, False or a function", lambda value: isinstance(value, bool) or callable(value)),
    **dict.fromkeys(("return_direct", "idempotent", "polling"), _FLAG),
}


def check_option(name: str, value: object) -> None:
    if name in _RULES and not _RULES[name][1](value):
        raise ToolDefinitionError(f"A tool's {name} must be {_RULES[name][0]}, not {value!r:.80}.")


def warn(text: str) -> None:
    """Warn at the first line outside this package, which is where the tool is defined."""
    import inspect

    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("toolbind."):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, stacklevel=level)


def result_checker(check: object) -> Callable[[Any], str | None]:
    """Turn a `check_result` option into a function that says what is wrong with a result, if anything."""
    if isinstance(check, type) or get_origin(check) is not None or type(check).__module__.startswith("typing"):
        return _type_checker(check)
    if not callable(check) or is_async(check):
        raise ToolDefinitionError(f"check_result is a type or a plain function of the result, not {check!r:.80}.")

    def problem(value: object) -> str | None:
        try:
            verdict = check(value)
        except Exception as error:  # A check that trips over a result has not passed it.
            return f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(verdict, str) and verdict:
            return verdict
        # A `def` that only asserts returns None. From a lambda, None is a failed `re.match` or `.get`.
        name = getattr(check, "__name__", "<lambda>")
        if verdict or (verdict is None and name != "<lambda>"):
            return None
        return f"{'the check' if name == '<lambda>' else name} refused {shown(value)}"

    return problem


def _type_checker(annotation: object) -> Callable[[Any], str | None]:
    from pydantic import PydanticUserError, ValidationError

    from toolbind.schema.python_types import type_adapter

    try:
        adapter = type_adapter(annotation)
    except (PydanticUserError, NameError) as error:
        if not isinstance(annotation, type):
            raise ToolDefinitionError(f"check_result cannot check for {annotation!r:.80}. Give a function.") from error
        name = annotation.__name__
        return lambda value: None if isinstance(value, annotation) else f"expected {name}, got {shown(value)}"

    def problem(value: object) -> str | None:
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError:
            try:  # As the model would read it: a dict may stand for a dataclass, but "3" not for a number.
                adapter.validate_json(json_text(value), strict=True)
            except ValidationError as error:
                refusal = Refusal({})
                refusal.add_pydantic(error, {"result": value}, ("result",))
                return str(refusal)
            except Exception as error:  # It cannot be written as JSON.
                return f"{type(error).__name__}: {error}"
        return None

    return problem
