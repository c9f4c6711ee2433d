"""A refusal that `except pydantic.ValidationError` catches, as code written for LangChain expects.

Import this only to refuse arguments that Pydantic has looked at, so that it is loaded already.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import PydanticCustomError, ValidationError

from toolbind import errors
from toolbind.schema.leniency import Path
from toolbind.schema.refusals import Problem


class _PydanticArgumentError(errors.ToolArgumentError, ValidationError):
    __str__ = BaseException.__str__
    __repr__ = BaseException.__repr__

    def __reduce__(self) -> tuple[Any, ...]:
        return errors.ToolArgumentError, self.args


# Logs and traces show the name.
_PydanticArgumentError.__name__ = _PydanticArgumentError.__qualname__ = errors.ToolArgumentError.__name__


def validation_error(message: str, tool_name: str, problems: Mapping[Path, Problem]) -> errors.ToolArgumentError:
    error = _PydanticArgumentError.from_exception_data(
        _encodable(tool_name),
        [
            {
                "type": PydanticCustomError(problem.kind, _encodable(problem.text)),
                "loc": tuple(step if type(step) is int else _encodable(str(step)) for step in path),
                "input": problem.value,
            }
            for path, problem in problems.items()
        ],
    )
    error.args = (message,)
    return error


def _encodable(text: str) -> str:
    """Pydantic cannot hold half a surrogate pair."""
    return text.encode(errors="replace").decode()
