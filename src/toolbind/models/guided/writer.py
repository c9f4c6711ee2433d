"""What guidance needs from a model: each piece of a step, held to its form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from toolbind.models.transcript import Call, Notation, PlainTurn

Spec = Mapping[str, Any]

WANTS = "wants:"
"""What a plan follows, in a thought."""
LONGEST_THOUGHT = 700  # In characters.
MOST_CALLS = 12  # Of one step.


class Choices(NamedTuple):
    """What the next step may be."""

    tools: Sequence[str]
    may_answer: bool = True
    several: bool = True
    lead: str = ""
    """The words that the thought begins with. If they end a sentence, they are all of it."""

    @property
    def is_thought_out(self) -> bool:
        return self.lead.endswith(".")

    @property
    def opens_a_plan(self) -> bool:
        return self.lead.endswith(WANTS)


class Decision(NamedTuple):
    thought: str
    tools: Sequence[str]
    """One name for each call. With none, the model answers."""


class Objection(NamedTuple):
    thought: str
    """Said in the model's own voice, as the start of its next thought."""
    barred: frozenset[str] = frozenset()
    must_call: bool = False


class CutOff(Exception):
    """The reply's tokens ran out inside a call's arguments."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text


class Writer(Protocol):
    notation: Notation

    def decide(self, passages: Sequence[PlainTurn], choices: Choices) -> Decision:
        """Begin a step of this conversation. `arguments` and `answer` go on with it."""

    def arguments(self, tool: Spec, earlier: Sequence[Call]) -> dict[str, Any]:
        """The arguments of the step's next call. Raises `CutOff`."""

    def answer(self, language: str, on_text: Callable[[str], None]) -> bool:
        """Write the answer to `on_text`, whose exception stops it. Returns whether it is whole."""

    def aside(self, passages: Sequence[PlainTurn], pattern: str) -> str:
        """The model's short reply to a question on the side, held to a regular expression."""
