"""What a run hands to a tool beside the model's arguments."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import GenericAlias
from typing import Any


@dataclass
class ToolRuntime:
    """A parameter of this type is filled by the run. The model can neither see nor set it.

    `conversation_id` is the thread's id, else unique to the run, and empty outside an agent. `idempotency_key` stays
    the same when one call is retried or resumed.
    """

    state: dict[str, Any] = field(default_factory=lambda: {"messages": []})
    context: Any = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    tool_call_id: str = ""
    conversation_id: str = ""
    idempotency_key: str = ""

    def __class_getitem__(cls, types: Any) -> GenericAlias:
        # Not `Generic`: people write both ToolRuntime[Context] and ToolRuntime[Context, State].
        return GenericAlias(cls, types)
