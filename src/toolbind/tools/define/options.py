"""The values that each of a tool's options may have."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from toolbind.errors import ToolDefinitionError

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
    **dict.fromkeys(("return_direct", "idempotent", "needs_approval", "polling"), _FLAG),
}


def check_option(name: str, value: Any) -> None:
    if name in _RULES and not _RULES[name][1](value):
        raise ToolDefinitionError(f"A tool's {name} must be {_RULES[name][0]}, not {value!r:.80}.")
    if name == "callbacks" and value:
        warn("toolbind does not call LangChain callbacks. Use middleware or a trace to watch a tool.")


def warn(text: str) -> None:
    """Warn at the first line outside this package, which is where the tool is defined."""
    import inspect

    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("toolbind."):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, stacklevel=level)
