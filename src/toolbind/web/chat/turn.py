"""A turn under way. It belongs to the server, and any number of clients may watch it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from toolbind.agent.core.state import last_reply
from toolbind.events import Event
from toolbind.messages import AIMessage
from toolbind.web.chat.activity import EVENTS, CallActivity
from toolbind.web.chat.notes import PartialReply
from toolbind.web.failures import RequestError
from toolbind.web.turn_parts import TurnPart


class LiveTurn:
    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.id = os.urandom(8).hex()
        self.activity = CallActivity()
        self.has_begun = False
        """Whether its input is stored."""
        self.is_over = False
        self.is_stopped = False
        self.error: RequestError | None = None
        self.stored_changes = 0
        """Goes up whenever the stored thread may have changed."""
        self.changed = asyncio.Event()
        """Is set at the next change, and then replaced."""
        self._loop = asyncio.get_running_loop()
        self._listeners: list[asyncio.Queue[TurnPart | None]] = []
        self._after: str | None = None
        self._reply_id: str | None = None
        self._pieces: dict[str, list[str]] = {"text": [], "reasoning": []}

    @property
    def reply(self) -> PartialReply:
        text, reasoning = self._pieces["text"], self._pieces["reasoning"]
        return {"after": self._after, "text": "".join(text), "reasoning": "".join(reasoning)}

    async def take(self, steps: AsyncGenerator[TurnPart]) -> None:
        async with aclosing(steps):
            async for kind, value in steps:
                self.has_begun, self.activity.progress = True, None
                if kind in self._pieces:
                    self._pieces[kind].append(value)
                    self._announce()
                else:
                    self._take_stored(kind, value)
                for listener in self._listeners:
                    listener.put_nowait((kind, value))

    def on_event(self, event: Event) -> None:
        """A sink, called on any thread."""
        if event.type in EVENTS:
            with suppress(RuntimeError):  # The loop has closed, and a tool's thread has not.
                self._loop.call_soon_threadsafe(self._take_event, event)

    async def begun(self) -> None:
        """Wait until the input is stored, or raise why it was not."""
        while not (self.has_begun or self.is_over):
            await self.changed.wait()
        if self.error and not self.has_begun:
            raise self.error

    async def stop(self) -> None:
        if not self.is_stopped:
            self.is_stopped = True
            self.task.cancel()
        await asyncio.wait([self.task])

    def finish(self) -> None:
        self.is_over = True
        self._announce_stored()
        for listener in self._listeners:
            listener.put_nowait(None)

    @contextmanager
    def listening(self) -> Iterator[asyncio.Queue[TurnPart | None]]:
        """The steps from now on, and None at the end."""
        listener: asyncio.Queue[TurnPart | None] = asyncio.Queue()
        self._listeners.append(listener)
        try:
            yield listener
        finally:
            self._listeners.remove(listener)

    def _take_event(self, event: Event) -> None:
        self.activity.take(event, self._reply_id)
        if event.type == "tool_start":  # The thread says so too, and the stream does not.
            self.stored_changes += 1
        self._announce()

    def _take_stored(self, kind: str, value: Any) -> None:
        if kind == "history" and value:
            self._after = value[-1].id
            self._reply_id = getattr(last_reply(value)[0], "id", None)
        if kind == "history" or isinstance(value, AIMessage):
            self._pieces = {"text": [], "reasoning": []}
        self._announce_stored()

    def _announce_stored(self) -> None:
        self.stored_changes += 1
        self._announce()

    def _announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
