"""What a client learns from a thread's history, which takes no worker."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent

from toolbind.integrations.temporal.connection import ThreadHandle, patiently
from toolbind.integrations.temporal.protocol import ENDED_MEMO, TURN_SIGNAL, unpack

CLOSING = (
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT,
)


async def events(thread: ThreadHandle, *, wait: bool) -> AsyncIterator[HistoryEvent]:
    """Each event once, from the first. With `wait`, new ones follow until the workflow closes."""
    pages = thread.fetch_history_events(wait_new_event=wait)
    while event := await patiently(lambda: anext(pages, None)):  # A failed page is asked for again.
        yield event


def turn_sent(event: HistoryEvent) -> dict[str, Any] | None:
    signal = event.workflow_execution_signaled_event_attributes
    return unpack(signal.input.payloads[0]) if signal.signal_name == TURN_SIGNAL else None


def turn_ended(event: HistoryEvent) -> dict[str, Any] | None:
    memo = event.workflow_properties_modified_event_attributes.upserted_memo.fields
    return unpack(memo[ENDED_MEMO]) if ENDED_MEMO in memo else None


def final_feed(event: HistoryEvent) -> list[dict[str, Any]] | None:
    """The whole feed, if the workflow ended here with a short one."""
    result = event.workflow_execution_completed_event_attributes.result.payloads
    return unpack(result[0]).get("entries") if result else None


async def latest_turn(thread: ThreadHandle, run_id: str) -> str | None:
    """A run is a question, and the turns that went on with it. None if the thread has no such run."""
    sent: dict[str, bool] = {}
    async for event in events(thread, wait=False):
        if (turn := turn_sent(event)) and (sent or turn["id"] == run_id):
            sent[turn["id"]] = bool(turn.get("question"))
        elif (end := turn_ended(event)) and end["refused"] and end["turn"] != run_id:
            sent.pop(end["turn"], None)
    latest = None
    for turn_id, is_question in sent.items():
        if latest and is_question:
            break
        latest = turn_id
    return latest
