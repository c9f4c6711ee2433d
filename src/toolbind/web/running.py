"""Work that ends when the server stops or, if it has one, its client leaves; whole or as server-sent events."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from toolbind.events import Sink, listen
from toolbind.web.bodies import json_bytes
from toolbind.web.failures import describe, shutting_down

T = TypeVar("T")
KEEP_ALIVE_SECONDS = 15.0


class Running:
    """The requests and turns under way. Their events go to `sinks`."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._sinks = sinks
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        with listen(*self._sinks):
            task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def run(
        self, work: Coroutine[Any, Any, T], receive: Receive, keep_alive: Callable[[], Awaitable[None]] | None = None
    ) -> T:
        """Await `work` for a client whose request has been read to its end."""
        task = self.start(work)
        client_left = asyncio.create_task(_disconnection(receive))
        try:
            while not (task.done() or client_left.done()):
                done, _ = await asyncio.wait(
                    (task, client_left), timeout=KEEP_ALIVE_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if keep_alive and not done:
                    await keep_alive()
        finally:
            client_left.cancel()
            if task.cancel():
                await asyncio.wait((task,))  # The run stores its state and frees its thread.
        if task.cancelled():  # Only a client that is still here reads this.
            raise shutting_down()
        return task.result()

    async def wait(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()


class EventStreamResponse(Response):
    """Ends with `[DONE]`, or with an error as its last event, as OpenAI's streams do."""

    def __init__(self, events: AsyncGenerator[Any], running: Running) -> None:
        self._events = events
        self._running = running
        self.status_code = 200
        self.media_type = "text/event-stream"
        self.init_headers({"x-accel-buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(text: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": text + b"\n\n", "more_body": more})

        async def forward() -> None:
            async with aclosing(self._events):
                async for event in self._events:
                    await write(_data(event))

        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        try:
            # Proxies close a silent connection, and a slow tool or a local model can be silent for minutes.
            await self._running.run(forward(), receive, keep_alive=lambda: write(b": working"))
            last = b"data: [DONE]"
        except Exception as error:
            last = _data(describe(error)[1])
        await write(last, more=False)


def _data(event: Any) -> bytes:
    line = json_bytes(event)
    for separator in "\x85\u2028\u2029":  # Clients that use `splitlines` would end the line at these.
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return b"data: " + line


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
