"""What becomes of a tool's result: its check, its text for the model, and its line in the log."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, get_origin

from toolbind._internal.as_text import as_text, json_text, within_limit
from toolbind.errors import ToolDefinitionError, ToolException
from toolbind.events import logger
from toolbind.messages import BaseMessage, ToolMessage
from toolbind.schema.refusals import Refusal, shown
from toolbind.tools.define.signatures import is_async

_BLANK = "(the tool returned no text)"


def result_text(value: Any) -> str:
    """A result as the model reads it: a string as it is, anything else as JSON, and never blank."""
    if isinstance(value, BaseMessage):
        value = value.text
    text = as_text(value)
    if not text or text.isspace():
        return _BLANK
    return text if text.isascii() else text.encode(errors="replace").decode()  # A lone surrogate cannot be sent.


def error_message(call: Mapping[str, Any], error: BaseException | str) -> ToolMessage:
    """The error result that tells the model why its call failed."""
    text = str(error)
    if not isinstance(error, str | ToolException) or not text:
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    content = result_text(f"Error: {text}")
    return ToolMessage(content, tool_call_id=call.get("id") or "", name=call.get("name"), status="error")


def log_call(
    call: Mapping[str, Any],
    message: ToolMessage | None,
    error: BaseException | None,
    seconds: float,
    *,
    raised: bool = False,
) -> None:
    """Log one line for a call, without its arguments or result, which may be private.

    An unexpected exception is an error with its traceback, unless it is `raised` to the caller anyway.
    """
    unexpected = isinstance(error, Exception) and not isinstance(error, ToolException) and not raised
    level = logging.ERROR if unexpected else logging.INFO
    if logger.isEnabledFor(level):
        failed = error is not None or (message is not None and message.status == "error")
        outcome = f"failed with {type(error).__name__}" if error else "failed" if failed else "succeeded"
        line = "Tool %.80r (call %.80r) %s in %.3f s"
        logger.log(
            level, line, call.get("name"), call.get("id"), outcome, seconds, exc_info=error if unexpected else None
        )


async def settle(pending: Awaitable[Any] | AsyncIterator[Any]) -> Any:
    """The value of a coroutine, or the items of an async generator."""
    value: Any = pending
    while isinstance(value, Awaitable):
        value = await value
    if not isinstance(value, AsyncIterator):
        return value
    items = []
    async for item in value:
        items.append(item)
        within_limit(items)
    return items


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
        return None

    return problem
