"""What became of one case or one job."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

from toolbind.messages import BaseMessage, as_messages

Failure = Literal["not_called", "wrong_tool", "wrong_arguments", "needless_call", "wrong_answer"]
JobFailure = Literal[  # The gravest first.
    "unasked_write",
    "forbidden_call",
    "did_not_finish",
    "not_called",
    "wrong_arguments",
    "failed_call",
    "wrong_state",
    "wrong_answer",
    "wrong_language",
]


@dataclass
class CaseResult:
    """What became of one case. A provider's `error` is no `failure`: such a case is left out of every score."""

    id: str
    question: str
    expected: list[dict[str, Any]]
    calls: list[dict[str, Any]] = field(default_factory=list)
    answer: str = ""
    failure: Failure | JobFailure | None = None
    detail: str = ""
    error: str | None = None
    diagnosis: list[str] = field(default_factory=list)
    pairs: list[tuple[str | None, str | None]] = field(default_factory=list)
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    cost: float | None = None
    """In US dollars, if the price is known."""

    @property
    def passed(self) -> bool:
        return self.failure is None and self.error is None

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "passed": self.passed}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        fields = {key: value for key, value in data.items() if key != "passed"}
        return cls(**{**fields, "pairs": [tuple(pair) for pair in data["pairs"]]})


Result = TypeVar("Result", bound=CaseResult)


@dataclass
class JobResult(CaseResult):
    """What became of one job. `failure` is the gravest kind among its `reasons`; `seconds` include the tools' time."""

    language: str = "any"
    tags: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    unasked_writes: list[dict[str, Any]] = field(default_factory=list)
    messages: list[BaseMessage] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        fields = CaseResult.to_dict(replace(self, messages=[]))
        return {**fields, "messages": [_stored(message) for message in self.messages]}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return super().from_dict({**data, "messages": as_messages(data["messages"])})


def _stored(message: BaseMessage) -> dict[str, Any]:
    """Without a result's artifact or a reply's metadata, which need not be JSON."""
    kept = ("name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status")
    fields = {name: value for name in kept if (value := getattr(message, name, None))}
    return {"type": message.type, "content": message.text, **fields}
