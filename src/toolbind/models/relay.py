"""Carrying the pieces of a reply from the code that pushes them to a caller that pulls, or to an event loop."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from toolbind._internal.threads import in_thread, next_item, start_thread
from toolbind.models.request import OnDelta

T = TypeVar("T")


class Abandoned(BaseException):
    """Raised in the producer once nobody listens. It is no `Exception`, so that nothing retries it."""


class _End(NamedTuple):
    error: BaseException | None


def pulled(produce: Callable[[Callable[[T], None]], object]) -> Generator[T]:
    """Yield what `produce` pushes from a thread. Closing the generator stops it at its next piece."""
    pieces: SimpleQueue[Any] = SimpleQueue()
    listening = True

    def push(piece: T) -> None:
        if not listening:
            raise Abandoned
        pieces.put(piece)

    start_thread(lambda: produce(push), lambda _, error: pieces.put(_End(error)))
    try:
        while type(piece := next_item(pieces) if pieces.empty() else pieces.get()) is not _End:
            yield piece
    finally:
        listening = False
    if piece.error:
        raise piece.error


async def apulled(produce: Callable[[Callable[[T], None]], Awaitable[object]]) -> AsyncGenerator[T]:
    """Yield what `produce` pushes from a task. Closing the generator cancels it."""
    import asyncio

    pieces: asyncio.Queue[Any] = asyncio.Queue()
    task = asyncio.ensure_future(produce(pieces.put_nowait))
    task.add_done_callback(pieces.put_nowait)
    try:
        while (piece := await pieces.get()) is not task:
            yield piece
        task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def generated_in_thread(generate: Callable[[OnDelta], T], on_delta: OnDelta) -> T:
    """Await a blocking `generate`, with `on_delta` called on this loop. Cancelling stops it at its next piece."""
    import asyncio

    loop = asyncio.get_running_loop()
    stops: list[BaseException] = []

    def deliver(text: str, reasoning: str) -> None:
        try:
            if not stops:
                on_delta(text, reasoning)
        except BaseException as error:
            stops.append(error)

    def push(text: str, reasoning: str = "", /) -> None:
        if stops:
            raise stops[0]
        loop.call_soon_threadsafe(deliver, text, reasoning)

    try:
        result = await in_thread(lambda: generate(push))
        if stops:
            raise stops[0]
        return result
    finally:
        stops.append(Abandoned())
