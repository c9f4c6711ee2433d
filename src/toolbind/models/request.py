"""What a model class is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from toolbind.messages import BaseMessage
from toolbind.recovery import RawCall


class Request(NamedTuple):
    """Read-only. `messages` is a valid history: each call, invalid ones too, is followed by exactly one result."""

    messages: list[BaseMessage]
    tools: list[dict[str, Any]]
    """{name, description, parameters}; the same list object until tools are bound again."""
    tool_choice: str | None
    """None (the model decides), "none", "required" or the name of one of `tools`."""
    options: Mapping[str, Any]
    stream: bool
    memo: dict[Any, Any] | None = None
    """For notes on `messages`. The conversation's next request gets it again if that only adds a reply and more."""


class Reply(NamedTuple):
    """A whole reply, before recovery."""

    text: str = ""
    calls: tuple[RawCall, ...] | list[RawCall] = ()
    finish_reason: str = "stop"
    """As in Chat Completions; "length" when the reply was cut off."""
    usage: dict[str, Any] | None = None
    reasoning: str = ""
    metadata: dict[str, Any] | None = None
    """Added to the message's `response_metadata`."""
    replay: dict[str, Any] | None = None
    """What the provider must get back with this message; kept as `additional_kwargs["replay"]`."""
    raw: Any = None
    """The reply in the provider's own shape, for traces. By default it is made from the fields above."""
    id: str | None = None
    """The message's id, which must be unique: in a thread, a message replaces an earlier one with its id."""
    rejection: str = ""
    """Why the provider refused the reply's calls. The model is told, and tries again."""


class OnDelta(Protocol):
    def __call__(self, text: str, reasoning: str = "", /) -> None:
        """Take the next piece of a reply. It raises when nobody wants the rest; let that through."""


def token_usage(
    input_tokens: int, output_tokens: int, *, cached: int = 0, cache_written: int = 0, reasoning: int = 0
) -> dict[str, Any]:
    """A message's `usage_metadata`. The input count includes cached tokens, and the output count reasoning."""
    usage: dict[str, Any] = {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
        "input_token_details": {"cache_read": cached},
        "output_token_details": {"reasoning": reasoning},
    }
    if cache_written:
        usage["input_token_details"]["cache_creation"] = cache_written
    return usage
