"""What the toolkit's tool classes share: their defaults, and the checks on their options."""

import inspect
import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from toolbind.errors import ConfigurationError, ToolArgumentError
from toolbind.tools import Tool


class ReadyTool(Tool):
    """A tool whose failures are messages for the model, and which is safe to repeat unless it says otherwise."""

    handle_tool_error = True
    idempotent = True
    other_spellings: ClassVar[Mapping[str, str]] = {}
    """Argument names that tutorials use, each with the one name that the model sees."""

    def __init__(self, **options: Any) -> None:
        refuse_unknown(type(self), [name for name in options if not self._is_option(name)])
        super().__init__(**options)

    def checked_kwargs(self, args: Any) -> dict[str, Any]:
        if isinstance(args, Mapping):
            args = dict(args)
            for other, name in self.other_spellings.items():
                if other in args and name in self.parameters["properties"]:
                    value = args.pop(other)
                    if args.setdefault(name, value) != value:
                        raise ToolArgumentError(f"Invalid arguments for {self.name}: give {name} or {other}, not both.")
        return super().checked_kwargs(args)

    @classmethod
    def _is_option(cls, name: str) -> bool:
        return hasattr(cls, name) or any(name in inspect.get_annotations(owner) for owner in cls.__mro__)


def refuse_unknown(cls: type, unknown: Collection[str]) -> None:
    """Name the options of the class's own constructors, which `Tool` knows nothing of."""
    if not unknown:
        return
    own = [
        parameter.name
        for owner in cls.__mro__
        if owner not in Tool.__mro__ and "__init__" in vars(owner)
        for parameter in list(inspect.signature(vars(owner)["__init__"]).parameters.values())[1:]
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    shared = ["and those of any tool, such as name and description"] if issubclass(cls, Tool) else []
    valid = ", ".join([*dict.fromkeys(own), *shared])
    raise ConfigurationError(f"{cls.__name__} has no option {', '.join(map(repr, unknown))}. Its options: {valid}.")


def either(**spellings: Any) -> Any:
    """The value of an option that has several names, or None."""
    given = {name: value for name, value in spellings.items() if value is not None}
    first = next(iter(given.values()), None)
    if any(value != first for value in given.values()):
        raise ConfigurationError(f"{' and '.join(given)} are the same option. Give only one.")
    return first


def check_count(name: str, value: int, *, most: int | None = None) -> int:
    if type(value) is not int or value < 1 or (most is not None and value > most):
        allowed = "1 or more" if most is None else f"from 1 to {most}"
        raise ConfigurationError(f"{name} must be a whole number, {allowed}, not {value!r}.")
    return value


def check_timeout(seconds: float) -> float:
    if type(seconds) not in (int, float) or not 0 < seconds <= 86_400:
        raise ConfigurationError(f"timeout must be a number of seconds, above 0 and at most a day, not {seconds!r}.")
    return seconds


def is_chinese(text: str) -> bool:
    return bool(re.search("[\u3400-\u9fff]", text))


def shorten(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"
