"""What a served tool gives its stream writer, as the client's progress and log messages."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp import types

from toolbind._internal.as_text import as_text

_MOST_WAITING = 1000
_END = object()


@asynccontextmanager
async def reporting(request: Any, *, wants_log: bool) -> AsyncIterator[Callable[[Any], None]]:
    """Gives the writer, which any thread may call. What was written is sent before the block ends."""
    loop = asyncio.get_running_loop()
    written: asyncio.Queue[Any] = asyncio.Queue()

    def write(value: Any) -> None:
        if written.qsize() < _MOST_WAITING and not sending.done():
            with suppress(RuntimeError):  # The server has stopped, and the tool's thread goes on.
                loop.call_soon_threadsafe(written.put_nowait, value)

    async def send() -> None:
        last = -math.inf
        while (value := await written.get()) is not _END:
            progress, total, message = _read(value)
            if progress is None and wants_log:
                params = types.LoggingMessageNotificationParams(level="info", data=message)
                await request.session.send_notification(
                    types.LoggingMessageNotification(params=params), request.request_id
                )
                continue
            progress = max(last, 0) + 1 if progress is None else progress
            if progress > last:  # The protocol wants it to grow.
                last = progress
                await request.session.report_progress(progress, total, message)

    sending = asyncio.create_task(send())
    try:
        yield write
        loop.call_soon(written.put_nowait, _END)
        with suppress(Exception):  # The call's result matters more than the news of its progress.
            await sending
    finally:
        sending.cancel()


def _read(value: Any) -> tuple[float | None, float | None, str | None]:
    if not isinstance(value, Mapping) or not _is_number(value.get("progress")):
        return None, None, as_text(value)
    total, message = value.get("total"), value.get("message")
    return value["progress"], total if _is_number(total) else None, None if message is None else as_text(message)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
