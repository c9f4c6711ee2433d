"""What the page shows of a thread that the agent does not store. The format is in docs/serve.md.

Notes go to the thread's own checkpointer, under an id beside the thread's, so that they last exactly as long.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from toolbind.agent.core.records import json_text
from toolbind.errors import StoreError

if TYPE_CHECKING:
    from toolbind.agent.checkpoint import Checkpointer

VERSION = 1
SUFFIX = ".notes"


class GivenAnswer(TypedDict):
    """A person's decision on one call of a pause, or their answer to its question."""

    pause: str
    index: int
    answer: Any


class PartialReply(TypedDict):
    """What has been streamed of a reply that is not stored."""

    after: str | None
    """The id of the message that it follows."""
    text: str
    reasoning: str


class Ending(TypedDict):
    """A turn that was stopped, or that failed with `error`."""

    run: str
    error: dict[str, str] | None
    reply: PartialReply


class InnerCallNotes(TypedDict):
    """The calls that a turn's calls made themselves, by the key of each in the transcript."""

    turn: str
    calls: dict[str, list[dict[str, Any]]]


class Notes:
    def __init__(self, records: Iterable[dict[str, Any]] = ()) -> None:
        self.answers: dict[tuple[str, int], Any] = {}
        self.endings: list[Ending] = []
        self.inner: list[InnerCallNotes] = []
        for record in records:
            if record["v"] != VERSION:
                raise StoreError("A newer toolbind wrote notes on this thread. Upgrade toolbind to open it.")
            if answer := record.get("answer"):
                self.answers[answer["pause"], answer["index"]] = answer["answer"]
            if ending := record.get("ending"):
                self.endings.append(ending)
            if inner := record.get("inner"):
                self.inner.append(inner)


def read_notes(checkpointer: Checkpointer, thread_id: str) -> Notes:
    return Notes(checkpointer.read(thread_id + SUFFIX))


def add_note(
    checkpointer: Checkpointer,
    thread_id: str,
    kind: Literal["answer", "ending", "inner"],
    note: GivenAnswer | Ending | InnerCallNotes,
) -> None:
    with checkpointer.lock(thread_id + SUFFIX):
        checkpointer.append(thread_id + SUFFIX, json_text({"v": VERSION, kind: note}))
