"""What goes into recovery, what comes out, and the reasons for which a call is refused."""

from typing import Any, NamedTuple

from toolbind.messages import InvalidToolCall, ToolCall

MAX_CHARS = 32_000_000
MAX_DEPTH = 100
MAX_CALLS = 1_000


class RawCall(NamedTuple):
    """A call as it came off the wire. `extra` is the provider's own data, such as a signature."""

    name: str | None
    arguments: Any
    id: str | None = None
    extra: dict[str, Any] | None = None


class Recovered(NamedTuple):
    text: str
    tool_calls: list[ToolCall]
    invalid_tool_calls: list[InvalidToolCall]
    repairs: list[dict[str, Any]]
    extras: dict[str, dict[str, Any]]
    thinking: str = ""
    """What was taken out of the text as reasoning."""
    opened_in_prompt: bool = False
    """The thinking had no opening tag, so a stream could not tell it from an answer."""


class CallRefused(Exception):
    """A call must not run. The message is for the model, and `position` is where reading stopped."""

    def __init__(
        self, reason: str, position: int = 0, advice: str = "Send it again, with one complete JSON object as arguments."
    ) -> None:
        super().__init__(reason)
        self.advice = advice
        self.position = position


class Incomplete(CallRefused):
    """The text ends before the call does."""

    def __init__(self, position: int = 0) -> None:
        super().__init__("its arguments stop before their end", position)


class Unclear(CallRefused):
    """Markup is left over after the call, so what was read as calls may be the text of one value."""


class TooDeep(CallRefused):
    def __init__(self, position: int = 0) -> None:
        super().__init__(f"its arguments are nested more than {MAX_DEPTH} levels deep", position)


class TooLong(CallRefused):
    def __init__(self, position: int = 0) -> None:
        super().__init__(f"it is longer than {MAX_CHARS:,} characters", position)
