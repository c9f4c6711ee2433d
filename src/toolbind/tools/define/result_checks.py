"""The `check_result` option."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_origin

from toolbind._internal.as_text import json_text
from toolbind.errors import ToolDefinitionError
from toolbind.schema.refusals import Refusal, shown
from toolbind.tools.define.signatures import is_async


def result_checker(check: Any) -> Callable[[Any], str | None]:
    """Turn a `check_result` option into a function that says what is wrong with a result, if anything."""
    if isinstance(check, type) or get_origin(check) is not None or type(check).__module__.startswith("typing"):
        return _type_checker(check)
    if not callable(check) or is_async(check):
        raise ToolDefinitionError(f"check_result is a type or a plain function of the result, not {check!r:.80}.")

    def problem(value: Any) -> str | None:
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


def _type_checker(annotation: Any) -> Callable[[Any], str | None]:
    from pydantic import PydanticUserError, ValidationError

    from toolbind.schema.python_types import type_adapter

    try:
        adapter = type_adapter(annotation)
    except (PydanticUserError, NameError) as error:
        if not isinstance(annotation, type):
            raise ToolDefinitionError(f"check_result cannot check for {annotation!r:.80}. Give a function.") from error
        name = annotation.__name__
        return lambda value: None if isinstance(value, annotation) else f"expected {name}, got {shown(value)}"

    def problem(value: Any) -> str | None:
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
