"""Following one turn from a client: its feed, shown as the agent itself would show it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from functools import cache
from typing import Any

from temporalio.api.enums.v1 import EventType

from toolbind.agent.core.loop import Loop
from toolbind.agent.core.pauses import interrupts_of
from toolbind.agent.core.records import decode
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import Plan
from toolbind.agent.core.stored_context import load_value
from toolbind.agent.drivers.presenter import TASK_MODES, Presenter
from toolbind.errors import ConfigurationError, RunCancelledError
from toolbind.events import logger
from toolbind.integrations.temporal.connection import ThreadHandle, read_feed
from toolbind.integrations.temporal.history import CLOSING, events, final_feed, turn_ended, turn_sent
from toolbind.integrations.temporal.protocol import load_error
from toolbind.integrations.temporal.streamed import load_streamed
from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage

_NO_WORKER_SECONDS = 10


@cache  # Once, however many runs wait.
def _warn_of_no_worker() -> None:
    logger.warning("No worker has taken a run yet, so it waits. Start one on its queue: toolbind worker app.py:agent")


class Follower:
    def __init__(self, turn_id: str, presenter: Presenter) -> None:
        for mode in {*presenter.modes} & {*TASK_MODES}:
            raise ConfigurationError(f'A run on Temporal has no stream_mode {mode!r}. Use "updates", or its history.')
        self.turn_id = turn_id
        self.ended = False
        self.loop: Loop | None = None
        """Only mirrors the workflow's, once the turn has begun."""
        self._presenter = presenter
        self._state = State()
        self._messages: dict[str | None, BaseMessage] = {}
        self._entries: list[dict[str, Any]] = []

    async def follow(self, thread: ThreadHandle) -> AsyncGenerator[Any, None]:
        """The turn's stream items. Raises what ended it."""
        read = 0
        async with aclosing(self._growth(thread)) as growth:
            async for _ in growth:
                for entry in self._entries[read:]:
                    if entry.get("end") == self.turn_id:
                        self._finish(entry["error"] and load_error(entry["error"]))
                        return
                    for item in self._take(entry):
                        yield item
                read = len(self._entries)
        self._finish(RunCancelledError("The run's workflow was cancelled or terminated in Temporal."))

    def result(self) -> Any:
        assert self.loop
        return self._presenter.result(self.loop)

    async def _growth(self, thread: ThreadHandle) -> AsyncGenerator[None, None]:
        """Reads the feed whenever the history shows that there is reason to."""
        sent, fed_at = False, 0
        warning = asyncio.get_running_loop().call_later(_NO_WORKER_SECONDS, _warn_of_no_worker)
        try:
            async for event in events(thread, wait=True):
                sent = sent or (turn_sent(event) or {}).get("id") == self.turn_id
                if stepped := sent and event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
                    warning.cancel()
                if whole := final_feed(event):
                    self._entries = whole
                elif (
                    event.event_type in CLOSING
                    or (turn_ended(event) or {}).get("turn") == self.turn_id
                    or (stepped and self._presenter.modes and event.event_id > fed_at + 1)
                ):
                    fed_at = await read_feed(thread, self._entries)
                else:
                    continue
                yield
        finally:
            warning.cancel()

    def _take(self, entry: dict[str, Any]) -> Iterator[Any]:
        if "record" in entry:
            self._apply(entry["record"])
        elif "turn" in entry and entry["turn"]["id"] == self.turn_id:
            self.loop = Loop(Plan(**entry["plan"]), self._state)
            yield from self._presenter.opening(self.loop)
        elif "streamed" in entry and self.loop:
            for stored in entry["streamed"]:
                yield from self._presenter.live(self.loop, load_streamed(stored))
        elif "updates" in entry and self.loop:
            self.loop.updates = [(node, self._resolved(node, update)) for node, update in entry["updates"]]
            yield from self._whole_replies(self.loop)
            yield from self._presenter.drain(self.loop)

    def _apply(self, stored: dict[str, Any]) -> None:
        record = decode(stored)
        self._state.apply(record)
        messages = [*record.get("replace", ()), *record.get("add", ()), *filter(None, [record.get("result")])]
        messages += [message for change in record.get("changes", ()) for message in change.get("messages", ())]
        self._messages.update((message.id, message) for message in messages)

    def _resolved(self, node: str, update: dict[str, Any] | None) -> Any:
        if node == "__interrupt__":
            return interrupts_of(self._state.run)
        if update is None:
            return None
        return {
            key: [self._messages[message_id] for message_id in value] if key == "messages" else load_value(value)
            for key, value in update.items()
        }

    def _whole_replies(self, loop: Loop) -> Iterator[Any]:
        """An activity has only a result, so a reply is one chunk."""
        for node, update in loop.updates if "messages" in self._presenter.modes else ():
            for message in update["messages"] if node == loop.plan.model_node else ():
                if isinstance(message, AIMessage):
                    yield from self._presenter.message(loop, AIMessageChunk(**vars(message)), node)

    def _finish(self, error: Exception | None) -> None:
        self.ended = True
        if error:
            error.messages = list(self._state.messages) if self.loop else []  # type: ignore[attr-defined]
            raise error
