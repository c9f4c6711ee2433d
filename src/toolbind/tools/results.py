"""What becomes of a tool's result: its check, its text for the model, and its line in the log."""

from __future__ import annotations

import dataclasses
import enum
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import Any, get_origin

from toolbind.errors import ToolDefinitionError, ToolException
from toolbind.events import logger
from toolbind.messages import BaseMessage, ToolMessage
from toolbind.tools.refusals import Refusal, shown
from toolbind.tools.signatures import is_async

MOST_ITEMS = 1_000_000
_BLANK = "(the tool returned no text)"


def result_text(value: Any) -> str:
    """A result as the model reads it: a string as it is, anything else as JSON, and never blank."""
    if isinstance(value, BaseMessage):
        value = value.text
    elif isinstance(value, bytes | bytearray | enum.Enum):
        value = _json_value(value)
    text = str.__str__(value) if isinstance(value, str) else _json_text(value)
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


def collect(items: Iterator[Any]) -> list[Any]:
    return _within_limit(list(islice(items, MOST_ITEMS + 1)))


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
        _within_limit(items)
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

    from toolbind.tools.pydantic_types import type_adapter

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
                adapter.validate_json(_json_text(value), strict=True)
            except ValidationError as error:
                refusal = Refusal({})
                refusal.add_pydantic(error, {"result": value}, ("result",))
                return str(refusal)
        return None

    return problem


def _within_limit(items: list[Any]) -> list[Any]:
    if len(items) > MOST_ITEMS:
        raise ToolException(f"The tool yielded more than {MOST_ITEMS:,} items, and was stopped.")
    return items


def _json_text(value: Any) -> str:
    try:
        try:
            return _ENCODER.encode(value)
        except (TypeError, ValueError):
            return _ENCODER.encode(_with_plain_keys(value))
    except RecursionError:  # It contains itself, which `repr` can show.
        import reprlib

        return reprlib.repr(value)


def _with_plain_keys(value: Any) -> Any:
    """Mend what the encoder has no hook for: keys that are not text, and integers too long for `str`."""
    if isinstance(value, dict):
        return {result_text(key).strip('"') if key != "" else "": _with_plain_keys(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_plain_keys(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 10_000:
        from decimal import Decimal

        return str(Decimal(value))
    return value if isinstance(value, str | int | float | None) else _with_plain_keys(_json_value(value))


def _json_value(value: Any) -> Any:
    """One step from an object towards JSON data."""
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"({len(value)} bytes of binary data)"
    if hasattr(type(value), "__pydantic_serializer__") and hasattr(value, "model_dump"):
        return value.model_dump(mode="json", fallback=_json_value, warnings=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "columns") and hasattr(value, "to_dict"):  # A data frame.
        return value.to_dicts() if hasattr(value, "to_dicts") else value.reset_index().to_dict("records")
    for method in ("isoformat", "model_dump", "_asdict", "to_dict", "tolist"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, Iterator | range):
        return collect(iter(value))
    return list(value) if isinstance(value, Collection) and type(value).__str__ is object.__str__ else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_json_value)
