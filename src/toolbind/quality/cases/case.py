"""A question, and the calls that it should cause."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolbind.messages import BaseMessage

_PATTERN_KEYS = {"one_of", "contains", "any"}


@dataclass(frozen=True)
class ExpectedCall:
    """`args` holds values or patterns (see `is_pattern`). A call waits for those of earlier `step`s."""

    name: str
    args: dict[str, Any] = field(default_factory=dict)
    result: str | None = None
    step: int = 0


@dataclass(frozen=True)
class Case:
    """One question, as `load_cases` gives it. With no `calls`, the right reply calls nothing."""

    id: str
    messages: list[BaseMessage]
    calls: list[ExpectedCall] = field(default_factory=list)
    answer: dict[str, Any] | None = None  # A pattern for the final answer.
    tools: list[dict[str, Any]] | None = None  # The case's own schemas, as in BFCL.
    bfcl_rules: bool = False

    @property
    def question(self) -> str:
        return next((message.text for message in reversed(self.messages) if message.type == "human"), "")

    @property
    def needs_results(self) -> bool:
        """Whether the model's first reply is too little to judge."""
        return self.answer is not None or any(call.step or call.result is not None for call in self.calls)


def is_pattern(value: Any) -> bool:
    """`{"one_of": [...]}`, `{"contains": text or texts}` or `{"any": true}`; each may add `"optional": true`."""
    return isinstance(value, Mapping) and len(keys := value.keys() - {"optional"}) == 1 and keys <= _PATTERN_KEYS


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
