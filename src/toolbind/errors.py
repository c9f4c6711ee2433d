"""Every error that toolbind raises.

ToolbindError
├── ConfigurationError          an option, a model name or an input is wrong
│   ├── ToolDefinitionError     a function cannot become a tool
│   ├── InvalidUpdateError      an update does not fit the state
│   └── RunStateError           there is no run, or no pause, for this to apply to
├── MissingExtraError           an optional package is not installed
├── ToolException               a tool failed, with a message meant for the model
│   ├── ToolArgumentError       the arguments do not fit the schema
│   ├── OutcomeUnknownError     the call may have taken effect, so nothing repeats it
│   └── ApprovalRequiredError   the tool needs an approval that it did not get
├── ModelError                  the model gave no usable reply
│   ├── AuthenticationError     the key is missing or refused
│   ├── QuotaError              the account is empty
│   ├── RateLimitError          still throttled after the retries
│   ├── ContextLengthError      the prompt does not fit
│   ├── ModelConnectionError    unreachable, or the reply broke off
│   ├── ModelTimeoutError       the deadline passed
│   ├── ModelRefusalError       the model or its provider declined to answer
│   └── StructuredOutputError   no answer fitted the schema
├── PIIDetectionError           a text holds personal data that is to be blocked
├── RunLimitError               a run hit its limit on steps, repeats, calls or tokens
├── RunCancelledError           someone cancelled a run that others wait for
└── StoreError                  a thread or a trace cannot be read or written
    └── ThreadBusyError         another run holds the thread
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolbind.messages import BaseMessage


class ToolbindError(Exception):
    """The root of the tree. An error that ends a run carries the run's `messages` so far."""

    messages: Sequence[BaseMessage] = ()


class ConfigurationError(ToolbindError, ValueError, TypeError):
    """An option, a model name or an input is wrong."""


class ToolDefinitionError(ConfigurationError):
    """A function cannot become a tool."""


class InvalidUpdateError(ConfigurationError):
    """An update does not fit the agent's state."""


class RunStateError(ConfigurationError, RuntimeError):
    """There is no run, or no pause, for this to apply to."""


class MissingExtraError(ToolbindError, ImportError):
    """An optional package is not installed."""


class ToolException(ToolbindError):
    """Raise this in a tool to give the model a message that it can act on."""


class ToolArgumentError(ToolException, ValueError):
    """The arguments do not fit the tool's schema."""


class OutcomeUnknownError(ToolException):
    """Raise this in a tool whose request went out and got no answer. Only an idempotent tool is then retried."""


class ApprovalRequiredError(ToolException):
    """The tool declares that it needs approval, and the call has none."""


class ModelError(ToolbindError):
    """The model gave no usable reply."""

    def __init__(self, message: str, *, provider: str | None = None, status_code: int | None = None) -> None:
        super().__init__(message)
        self.provider = provider
        self.status_code = status_code


class AuthenticationError(ModelError):
    """The key is missing or was refused."""


class QuotaError(ModelError):
    """The account has no money or quota left; retrying cannot help."""


class RateLimitError(ModelError):
    """The provider kept throttling through every retry."""


class ContextLengthError(ModelError):
    """The prompt does not fit the model's context."""


class ModelConnectionError(ModelError):
    """The server cannot be reached, or its reply broke off."""


class ModelTimeoutError(ModelError, TimeoutError):
    """The request passed its overall deadline."""


class ModelRefusalError(ModelError):
    """The model or its provider declined to answer. `raw_message` is the reply."""

    raw_message: BaseMessage | None = None


class StructuredOutputError(ModelError):
    """No answer fitted the requested schema."""


class PIIDetectionError(ToolbindError):
    """A text holds personal data that is to be blocked. The data is in `matches`, and never in the message."""

    pii_type: str = ""
    matches: Sequence[Mapping[str, object]] = ()


class RunLimitError(ToolbindError):
    """A run hit its limit on steps, repeats, calls or tokens."""


GraphRecursionError = RunLimitError
"""LangGraph's name."""


class RunCancelledError(ToolbindError):
    """Someone cancelled the run that this caller was waiting for."""


class StoreError(ToolbindError):
    """A thread or a trace cannot be read or written."""


class ThreadBusyError(StoreError):
    """Another run holds the thread."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional package, so that a missing one names the line that installs it."""
    try:
        yield
    except MissingExtraError:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the package {error.name!r}, from toolbind's {extra!r} extra. "
            f'Run: pip install "toolbind[{extra}]" (in a clone of toolbind: pip install ".[{extra}]")'
        ) from error
