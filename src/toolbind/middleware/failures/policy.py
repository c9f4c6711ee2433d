"""Which errors are tried again, how often, and after how long."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from toolbind import errors
from toolbind.errors import ConfigurationError, ModelError, ToolbindError, ToolException

ErrorFilter = type[Exception] | tuple[type[Exception], ...] | Callable[[Exception], bool]
OnFailure = Literal["continue", "error"] | Callable[[Exception], str]

_PASSING = (errors.RateLimitError, errors.ModelConnectionError, errors.ModelTimeoutError)
_LASTING = (errors.AuthenticationError, errors.QuotaError, errors.ContextLengthError, errors.ModelRefusalError)
_OLDER_WORDS = {"return_message": "continue", "raise": "error"}
_JITTER = 0.25


def may_pass(error: Exception) -> bool:
    """False for what is known to fail again, such as a wrong key or a refused request."""
    if isinstance(error, _PASSING):
        return True
    if isinstance(error, ModelError):
        status = error.status_code or 500
        return not isinstance(error, _LASTING) and (status in (408, 409) or status >= 500)
    return isinstance(error, ToolException) or not isinstance(error, ToolbindError)


def read_filter(option: str, given: Any) -> Callable[[Exception], bool]:
    kinds = tuple(given) if isinstance(given, tuple | list | set) else (given,)
    if all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in kinds):
        return lambda error: isinstance(error, kinds)
    if callable(given) and not isinstance(given, type):
        return lambda error: bool(given(error))
    raise ConfigurationError(
        f"{option} is a tuple of exception classes, or a function of the error, not {given!r:.80}."
    )


def read_on_failure(given: OnFailure) -> Any:
    if callable(given):
        return given
    word = _OLDER_WORDS.get(given, given)
    if word not in ("continue", "error"):
        raise ConfigurationError(f'on_failure is "continue", "error", or a function of the error, not {given!r:.80}.')
    return word


@dataclass(frozen=True)
class Backoff:
    max_retries: int
    backoff_factor: float
    initial_delay: float
    max_delay: float
    jitter: bool

    def __post_init__(self) -> None:
        for name in ("max_retries", "backoff_factor", "initial_delay", "max_delay"):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not value >= 0:
                raise ConfigurationError(f"{name} must be >= 0, not {value!r:.80}.")

    def delay_after(self, attempts: int) -> float:
        """A factor of 0 keeps the delay constant."""
        try:
            seconds = min(self.initial_delay * (self.backoff_factor or 1) ** (attempts - 1), self.max_delay)
        except OverflowError:
            seconds = self.max_delay if self.initial_delay else 0
        return seconds * random.uniform(1 - _JITTER, 1 + _JITTER) if self.jitter else seconds


def failed_after(attempts: int, error: Exception) -> str:
    return f"failed after {attempts} attempt{'s' * (attempts > 1)} with {type(error).__name__}: {error}"
