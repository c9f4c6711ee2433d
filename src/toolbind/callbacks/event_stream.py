"""`astream_events`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import Any

from toolbind.callbacks.activities import ActivityWatcher, WatchedActivity
from toolbind.errors import ConfigurationError
from toolbind.events import listen

StreamEvent = dict[str, Any]
_FILTERS = [f"{side}_{what}" for side in ("include", "exclude") for what in ("names", "types", "tags")]


async def event_stream(
    stream: Callable[..., AsyncGenerator[Any, None]], version: str, options: dict[str, Any]
) -> AsyncGenerator[StreamEvent, None]:
    """The events of `stream(**options)`, less the options that choose among events."""
    if version not in ("v1", "v2"):
        raise ConfigurationError(f'astream_events has no version {version!r}. Use "v2", or stream(version="v2").')
    filters = {name: options.pop(name) for name in _FILTERS if name in options}
    watcher = _EventWatcher({name: set(given) for name, given in filters.items() if given is not None})

    async def produce() -> None:
        with listen(watcher):
            async with aclosing(stream(**options)) as items:
                async for item in items:
                    watcher.pass_on(item)

    task = asyncio.create_task(produce())
    task.add_done_callback(lambda _: watcher.close())
    try:
        while (event := await watcher.events.get()) is not None:
            yield event
        task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class _EventWatcher(ActivityWatcher):
    makes_models_stream = True

    def __init__(self, filters: dict[str, set[str]]) -> None:
        super().__init__()
        self.events: asyncio.Queue[StreamEvent | None] = asyncio.Queue()
        self._filters = filters
        self._loop = asyncio.get_running_loop()
        self._outermost: WatchedActivity | None = None
        self._last_words: dict[str, Any] | None = None
        """The outermost run ends before its stream's last items, and its end must come after them."""

    def pass_on(self, item: Any) -> None:
        if self._outermost and self._outermost.kind == "chain":
            self.streamed(self._outermost, item)

    def close(self) -> None:
        if self._outermost and self._last_words:
            self._put("end", self._outermost, self._last_words)
        self._loop.call_soon(self.events.put_nowait, None)

    def started(self, activity: WatchedActivity) -> None:
        self._outermost = self._outermost or activity
        self._put("start", activity, {"input": activity.input})

    def streamed(self, activity: WatchedActivity, chunk: Any) -> None:
        self._put("stream", activity, {"chunk": chunk})

    def dispatched(self, activity: WatchedActivity, name: str, value: Any) -> None:
        self._send("on_custom_event", name, "custom", activity, value)

    def ended(self, activity: WatchedActivity, output: Any, error: BaseException | None) -> None:
        """A tool's failure is its result, since the run goes on. Any other is raised by the stream."""
        if error and (activity.kind != "tool" or output is None):
            return
        if activity is self._outermost:
            self._last_words = {"output": output}
            return
        if "node" in activity.facts and output is not None:
            self.streamed(activity, output)
        self._put("end", activity, {"output": output, "input": activity.input})

    def _put(self, phase: str, activity: WatchedActivity, data: dict[str, Any]) -> None:
        self._send(f"on_{activity.kind}_{phase}", activity.name, activity.kind, activity, data)

    def _send(self, event: str, name: str, kind: str, activity: WatchedActivity, data: Any) -> None:
        if not self._is_wanted({"names": [name], "types": [kind], "tags": activity.tags}):
            return
        ids = {"run_id": str(activity.run_id), "parent_ids": list(map(str, activity.parent_ids))}
        made = {"event": event, "name": name, **ids, "tags": activity.tags, "metadata": activity.metadata, "data": data}
        with suppress(RuntimeError):  # The reader has left, and its loop has closed.
            self._loop.call_soon_threadsafe(self.events.put_nowait, made)

    def _is_wanted(self, labels: dict[str, list[str]]) -> bool:
        matches = {name: not given.isdisjoint(labels[name.partition("_")[2]]) for name, given in self._filters.items()}
        included = [found for name, found in matches.items() if name.startswith("include")]
        excluded = [found for name, found in matches.items() if name.startswith("exclude")]
        return (any(included) or not included) and not any(excluded)
